//! The `endpoints` import.

use std::sync::Arc;

use wasmtime::component::{Accessor, Resource};

use super::{Answer, Host, caller, error, hold, http, process, storable, wait};
use crate::bindings::wit::endpoints::{self, Listing};
use crate::bindings::wit::http::{Request, Response};
use crate::bindings::wit::process::Child;
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::{Endpoints, Right};

impl Caller {
    /// Returns the user's endpoints, with the name of the plugin's list.
    fn endpoints(&self) -> Result<(&Arc<dyn Endpoints>, &str), Error> {
        let list = self.plugin.manifest().endpoints.as_deref().unwrap_or_default();
        self.require(Right::Endpoints, list, "use the user's endpoints")?;
        let endpoints = self.environment.endpoints.as_ref();
        Ok((endpoints.ok_or_else(|| error(ErrorKind::NotFound, "There are no endpoints here."))?, list))
    }
}

impl endpoints::Host for Instance {
    fn all(&mut self) -> Answer<Listing> {
        let (endpoints, list) = self.caller.endpoints()?;
        Ok(endpoints.listing(list))
    }

    fn configure(&mut self, name: String, field: String, value: String, for_project: bool) -> Answer<()> {
        let (endpoints, list) = self.caller.endpoints()?;
        Ok(endpoints.configure(list, &name, &field, storable(&value)?, for_project)?)
    }
}

impl<T> endpoints::HostWithStore<T> for Host {
    async fn spawn(store: &Accessor<T, Self>, name: String) -> Answer<Resource<Child>> {
        let caller = caller(store);
        let (endpoints, list) = caller.endpoints()?;
        hold(store, process::handle(endpoints.spawn(list, &name).await?, [None, None], None))
    }

    async fn send(
        store: &Accessor<T, Self>,
        name: String,
        method: String,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    ) -> Answer<Response> {
        let (caller, mut may_renew) = (caller(store), true);
        let (endpoints, list) = caller.endpoints()?;
        let request = Request { method, url: String::new(), headers, body };
        loop {
            let endpoint = endpoints.connect(list, &name).await?;
            let request = Request { url: endpoint.url().into(), ..request.clone() };
            let response = wait(store, http::respond(store, request, http::Route::To(&endpoint))).await?;
            if !matches!(response.status, 401 | 403) {
                return Ok(response);
            }
            let challenges = response.headers.iter().filter(|(name, _)| name == "www-authenticate");
            let challenge = challenges.map(|(_, value)| value.as_str()).collect::<Vec<_>>().join(", ");
            let is_renewed = endpoints.refused(list, &name, &endpoint, response.status, &challenge).await;
            if !is_renewed || !std::mem::take(&mut may_renew) {
                return Ok(response);
            }
            store.with(|mut access| access.get().remove(response.body))?;
        }
    }

    async fn sign_in(store: &Accessor<T, Self>, name: String) -> Answer<()> {
        let caller = caller(store);
        let (endpoints, list) = caller.endpoints()?;
        Ok(wait(store, endpoints.sign_in(list, &name, caller.plugin.name())).await?)
    }

    async fn sign_out(store: &Accessor<T, Self>, name: String) -> Answer<()> {
        let caller = caller(store);
        let (endpoints, list) = caller.endpoints()?;
        Ok(endpoints.sign_out(list, &name).await?)
    }
}
