//! Finds who signs users in for a resource: its own metadata (RFC 9728), and then its server's (RFC 8414).

use pinion_runtime::{HttpClient, is_loopback};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use url::Url;

use super::protected;
use crate::{MAX_ANSWER_BYTES, REQUEST_TIMEOUT};

const MAX_REDIRECTS: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ResourceMetadata {
    pub resource: Option<String>,
    pub authorization_servers: Vec<String>,
    pub scopes_supported: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ServerMetadata {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub scopes_supported: Vec<String>,
    pub token_endpoint_auth_methods_supported: Vec<String>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: bool,
    pub authorization_response_iss_parameter_supported: bool,
}

pub(super) struct Discovery<'a> {
    pub http: &'a HttpClient,
    pub resource: &'a Url,
}

impl Discovery<'_> {
    /// A server elsewhere must not be able to aim requests at this machine.
    pub fn allowed(&self, address: &str) -> Result<Url, String> {
        let url = protected(address)?;
        match is_loopback(&url) && !is_loopback(self.resource) {
            true => Err(format!("the server points to {address}, which is a local address")),
            false => Ok(url),
        }
    }

    pub async fn first<T: DeserializeOwned>(&self, addresses: &[Url]) -> Result<Option<T>, String> {
        for url in addresses {
            let response = self.follow(url).await?;
            // Many sites answer any path with a page.
            if let Some(found) = readable_fields(response.body()).filter(|_| response.status() == 200) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// A redirect that may not or cannot be followed is itself the answer, so the next address gets its turn.
    async fn follow(&self, url: &Url) -> Result<http::Response<Vec<u8>>, String> {
        let (mut url, mut response) = (url.clone(), self.get(url).await?);
        for _ in 0..MAX_REDIRECTS {
            let location = response.headers().get("location").filter(|_| response.status().is_redirection());
            let target = location.and_then(|location| url.join(location.to_str().ok()?).ok());
            let Some(target) = target.and_then(|target| self.allowed(target.as_str()).ok()) else { break };
            let Ok(next) = self.get(&target).await else { break };
            (url, response) = (target, next);
        }
        Ok(response)
    }

    async fn get(&self, url: &Url) -> Result<http::Response<Vec<u8>>, String> {
        let request = http::Request::get(url.as_str()).header("accept", "application/json").body(Vec::new());
        self.http.fetch(request.map_err(|cause| cause.to_string())?, MAX_ANSWER_BYTES, REQUEST_TIMEOUT).await
    }

    /// `named` is the address from the server's challenge.
    pub async fn resource(&self, named: Option<&str>) -> Result<ResourceMetadata, String> {
        const NAME: &str = "oauth-protected-resource";
        let mut addresses = match named {
            Some(named) => vec![self.allowed(named)?],
            None => {
                vec![well_known(self.resource, "", NAME, path(self.resource)), well_known(self.resource, "", NAME, "")]
            }
        };
        addresses.dedup();
        let found: ResourceMetadata = self.first(&addresses).await?.unwrap_or_default();
        match &found.resource {
            Some(claimed) if !Url::parse(claimed).is_ok_and(|claimed| contains(&claimed, self.resource)) => {
                Err(format!("its metadata is for {claimed}, which is a different server"))
            }
            _ => Ok(found),
        }
    }

    /// With no `issuer`, the resource's own origin signs users in, perhaps without saying so anywhere.
    pub async fn server(&self, issuer: Option<&String>) -> Result<ServerMetadata, String> {
        let origin = self.resource.origin().ascii_serialization();
        let expected = issuer.unwrap_or(&origin);
        let url = self.allowed(expected)?;
        let mut addresses = vec![
            well_known(&url, "", "oauth-authorization-server", path(&url)),
            well_known(&url, "", "openid-configuration", path(&url)),
            well_known(&url, path(&url), "openid-configuration", ""),
        ];
        addresses.dedup();
        match self.first::<ServerMetadata>(&addresses).await? {
            Some(found) if issuer.is_none() || found.issuer.trim_end_matches('/') == expected.trim_end_matches('/') => {
                Ok(found)
            }
            Some(found) => Err(format!(
                "the metadata of {expected} is for {:?}. If that is right, set oauth.authServerMetadataUrl",
                found.issuer
            )),
            None if issuer.is_some() => Err(format!("{expected} has no metadata. Set oauth.authServerMetadataUrl")),
            None => Ok(ServerMetadata {
                authorization_endpoint: format!("{origin}/authorize"),
                token_endpoint: format!("{origin}/token"),
                registration_endpoint: Some(format!("{origin}/register")),
                issuer: origin,
                ..ServerMetadata::default()
            }),
        }
    }
}

/// Servers write `null` for what they lack. That, or a value of another type, costs only its own field.
fn readable_fields<T: DeserializeOwned>(document: &[u8]) -> Option<T> {
    let mut fields: Map<String, Value> = serde_json::from_slice(document).ok()?;
    fields.retain(|name, value| serde_json::from_value::<T>(json!({name: value})).is_ok());
    serde_json::from_value(fields.into()).ok()
}

fn path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

fn well_known(base: &Url, before: &str, name: &str, after: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{before}/.well-known/{name}{after}"));
    url.set_query(None);
    url
}

fn contains(outer: &Url, inner: &Url) -> bool {
    let rest = path(inner).strip_prefix(path(outer));
    outer.origin() == inner.origin() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_server_on_this_machine_may_name_this_machine() {
        let http = &pinion_runtime::HttpClient::new(None);
        for address in ["http://localhost/a", "https://localhost:8443/a", "https://127.0.0.2/a", "https://[::1]/a"] {
            let allows = |by: &str| super::Discovery { http, resource: &by.parse().unwrap() }.allowed(address).is_ok();
            assert!(!allows("https://example.com") && allows("https://localhost"), "{address}");
        }
    }

    #[tokio::test]
    async fn metadata_is_found_behind_a_redirect_and_with_nulls_in_it() {
        use pinion_test_support::{Reply, Server};
        let (server, http) = (Server::start(), &pinion_runtime::HttpClient::new(None));
        let metadata = serde_json::json!({
            "issuer": server.url,
            "token_endpoint": "https://example.com/named",
            "scopes_supported": null,
            "token_endpoint_auth_methods_supported": "none",
            "client_id_metadata_document_supported": null,
        });
        let (unusable, found) = (Reply::redirect("file:///login"), Reply::status(200, &metadata.to_string()));
        server.script([unusable, Reply::redirect("/moved"), found]);
        let discovery = super::Discovery { http, resource: &server.url.parse().unwrap() };
        assert_eq!(discovery.server(Some(&server.url)).await.unwrap().token_endpoint, "https://example.com/named");
        let paths: Vec<_> = server.received().into_iter().map(|request| request.path).collect();
        assert_eq!(paths, ["/.well-known/oauth-authorization-server", "/.well-known/openid-configuration", "/moved"]);
    }
}
