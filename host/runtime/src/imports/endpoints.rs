//! The `endpoints` import.

use std::sync::Arc;

use wasmtime::component::{Accessor, Resource};

use super::process::{self, ChildHandle};
use super::{Answer, Host, caller, error, hold, http, invalid, wait};
use crate::bindings::wit::endpoints::{self, Listing};
use crate::bindings::wit::http::{Request, Response};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::{Endpoints, Right};

impl Caller {
    /// With the name of the plugin's list.
    fn endpoints(&self) -> Result<(&Arc<dyn Endpoints>, &str), Error> {
        let list = self.plugin.manifest().endpoints.as_deref().unwrap_or_default();
        self.grants().named(Right::Endpoints, list, "use the user's endpoints")?;
        let endpoints = self.environment.endpoints.as_ref();
        Ok((endpoints.ok_or_else(|| error(ErrorKind::NotFound, "There are no endpoints here."))?, list))
    }
}

impl endpoints::Host for Instance {
    fn all(&mut self) -> Answer<Listing> {
        Ok(self.caller.endpoints().map(|(endpoints, list)| endpoints.listing(list)))
    }

    fn configure(&mut self, name: String, field: String, value: String, for_project: bool) -> Answer<()> {
        Ok(self.caller.endpoints().and_then(|(endpoints, list)| {
            let value =
                pinion_types::parse_storable(&value).map_err(|cause| invalid(format!("That is not JSON: {cause}.")))?;
            endpoints.configure(list, &name, &field, value, for_project).map_err(invalid)
        }))
    }
}

impl<T> endpoints::HostWithStore<T> for Host {
    async fn spawn(store: &Accessor<T, Self>, name: String) -> Answer<Resource<ChildHandle>> {
        let caller = caller(store);
        let starting = async {
            let (endpoints, list) = caller.endpoints()?;
            endpoints.spawn(list, &name).await.map(process::handle).map_err(invalid)
        };
        hold(store, starting.await)
    }

    async fn send(
        store: &Accessor<T, Self>,
        name: String,
        method: String,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    ) -> Answer<Response> {
        let (caller, mut may_renew) = (caller(store), true);
        let (endpoints, list) = match caller.endpoints() {
            Ok(granted) => granted,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let request = Request { method, url: String::new(), headers, body };
        loop {
            let endpoint = match endpoints.connect(list, &name).await {
                Ok(endpoint) => endpoint,
                Err(reason) => return Ok(Err(invalid(reason))),
            };
            let request = Request { url: endpoint.url().into(), ..request.clone() };
            let response = match wait(store, http::respond(store, request, Some(&endpoint))).await? {
                Ok(response) if matches!(response.status, 401 | 403) => response,
                other => return Ok(other),
            };
            let challenges = response.headers.iter().filter(|(name, _)| name == "www-authenticate");
            let challenge = challenges.map(|(_, value)| value.as_str()).collect::<Vec<_>>().join(", ");
            let is_renewed = endpoints.refused(list, &name, &endpoint, response.status, &challenge).await;
            if !is_renewed || !std::mem::take(&mut may_renew) {
                return Ok(Ok(response));
            }
            store.with(|mut access| access.get().release(response.body))?;
        }
    }

    async fn sign_in(store: &Accessor<T, Self>, name: String) -> Answer<()> {
        let caller = caller(store);
        let signing_in = async {
            let (endpoints, list) = caller.endpoints()?;
            endpoints.sign_in(list, &name, &caller.plugin.manifest().name).await.map_err(invalid)
        };
        Ok(wait(store, signing_in).await)
    }

    async fn sign_out(store: &Accessor<T, Self>, name: String) -> Answer<()> {
        let caller = caller(store);
        let signing_out = async {
            let (endpoints, list) = caller.endpoints()?;
            endpoints.sign_out(list, &name).await.map_err(invalid)
        };
        Ok(signing_out.await)
    }
}
