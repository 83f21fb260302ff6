//! Signing in for a resource that says itself how: discovery, registration (RFC 7591), and tokens for it alone (RFC 8707).

use pinion_runtime::HttpClient;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::discovery::{Discovery, ServerMetadata};
use super::transport::{post_json, text};
use super::{ClientSecret, Grant, Issuer, OAuth, Refusal, SignInUi, Tokens, browser, protected};

/// Asks for a refresh token, where a server knows it.
const OFFLINE: &str = "offline_access";

/// What the user has set for a resource's sign-in. None of it is needed where the server lets clients register.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceOAuth {
    client_id: Option<String>,
    /// The secret as the user's file has it. The caller resolves it.
    pub client_secret: Option<String>,
    client_name: Option<String>,
    client_metadata_url: Option<String>,
    callback_port: Option<u16>,
    callback_url: Option<String>,
    scope: String,
    auth_server_metadata_url: Option<String>,
}

/// Tokens, with all that it takes to renew them.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceSignIn {
    /// The tokens.
    #[serde(flatten)]
    pub tokens: Tokens,
    token_url: String,
    resource: String,
    scope: String,
    client_secret: Option<ClientSecret>,
}

impl ResourceSignIn {
    /// The old refresh token may be spent afterwards, so save the result before anything else.
    pub async fn renewed(&self, http: &HttpClient) -> Result<Self, Refusal> {
        let oauth = OAuth {
            token_url: self.token_url.clone(),
            params: [("resource".into(), self.resource.clone())].into(),
            client_secret: self.client_secret.clone(),
            ..OAuth::default()
        };
        Ok(Self { tokens: oauth.refresh(http, &self.tokens).await?, ..self.clone() })
    }
}

impl ResourceOAuth {
    /// `challenge` is the `WWW-Authenticate` of the last refusal. The scope of an `earlier` sign-in is asked for again.
    pub async fn sign_in(
        &self,
        http: &HttpClient,
        ui: &dyn SignInUi,
        url: &str,
        challenge: &str,
        earlier: Option<&ResourceSignIn>,
    ) -> Result<ResourceSignIn, String> {
        let mut url = protected(url).map_err(|_| "tokens are only sent to https:// URLs")?;
        url.set_query(None);
        url.set_fragment(None);
        let discovery = Discovery { http, resource: &url };
        let resource = discovery.resource(parameter(challenge, "resource_metadata").as_deref()).await?;
        let server = match &self.auth_server_metadata_url {
            Some(given) => {
                discovery.first(&[protected(given)?]).await?.ok_or(format!("no OAuth metadata found at {given}"))?
            }
            None => {
                let server = discovery.server(resource.authorization_servers.first()).await?;
                let named =
                    server.registration_endpoint.iter().chain([&server.authorization_endpoint, &server.token_endpoint]);
                for address in named {
                    discovery.allowed(address)?;
                }
                server
            }
        };
        if server.code_challenge_methods_supported.as_ref().is_some_and(|known| !known.iter().any(|it| it == "S256")) {
            return Err(format!("{} does not support PKCE", server.issuer));
        }

        let advertised = self.scope.is_empty().then(|| resource.scopes_supported.join(" "));
        let needed = parameter(challenge, "scope").or(advertised).unwrap_or_default();
        let offline = server.scopes_supported.iter().any(|scope| scope == OFFLINE).then_some(OFFLINE);
        let mut scope = union([&*self.scope, earlier.map_or("", |earlier| &earlier.scope), &needed]);
        if !scope.is_empty() {
            scope = union([&*scope, offline.unwrap_or_default()]);
        }

        let callback = browser::listen(Some(&self.redirect()?)).await?;
        let (client_id, client_secret) = self.client(http, &server, callback.1.as_str()).await?;
        let resource = resource.resource.unwrap_or_else(|| url.into());
        let is_always_named = server.authorization_response_iss_parameter_supported;
        let oauth = OAuth {
            client_id: Some(client_id),
            token_url: server.token_endpoint,
            scope: Some(scope.clone()).filter(|scope| !scope.is_empty()),
            params: [("resource".into(), resource.clone())].into(),
            client_secret,
            issuer: Some(Issuer { id: server.issuer, is_always_named }),
            ..OAuth::default()
        };
        let grant = browser::sign_in(&oauth, &server.authorization_endpoint, callback, http, ui, "").await?;
        let Grant::Tokens(tokens) = grant else { unreachable!("no key was asked for") };
        Ok(ResourceSignIn { tokens, token_url: oauth.token_url, resource, scope, client_secret: oauth.client_secret })
    }

    fn redirect(&self) -> Result<String, String> {
        let mut url = protected(self.callback_url.as_deref().unwrap_or("http://127.0.0.1/callback"))?;
        _ = url.set_port(url.port().or(self.callback_port));
        Ok(url.into())
    }

    /// A client is registered for each sign-in, so none is ever shown to a server that did not issue it.
    async fn client(
        &self,
        http: &HttpClient,
        server: &ServerMetadata,
        redirect: &str,
    ) -> Result<(String, Option<ClientSecret>), String> {
        let known = &server.token_endpoint_auth_methods_supported;
        let first_known = |methods: &[&'static str]| {
            methods.iter().copied().find(|method| known.iter().any(|it| it == method)).unwrap_or(methods[0])
        };
        let sent_as = |method: &str, secret: Option<&str>| match method {
            "none" => None,
            "client_secret_post" => secret.map(|secret| ClientSecret::InForm(secret.into())),
            _ => secret.map(|secret| ClientSecret::InHeader(secret.into())),
        };
        if let Some(id) = &self.client_id {
            let method = first_known(&["client_secret_basic", "client_secret_post"]);
            return Ok((id.clone(), sent_as(method, self.client_secret.as_deref())));
        }
        if let Some(document) =
            self.client_metadata_url.as_ref().filter(|_| server.client_id_metadata_document_supported)
        {
            return Ok((document.clone(), None));
        }
        let remedy = format!("Register a client at {}, and set oauth.clientId and oauth.callbackPort", server.issuer);
        let url = server
            .registration_endpoint
            .as_ref()
            .ok_or(format!("the server does not support dynamic client registration. {remedy}"))?;
        let method = first_known(&["none", "client_secret_basic", "client_secret_post"]);
        let wanted = json!({
            "client_name": self.client_name.as_deref().unwrap_or("pinion"),
            "application_type": "native",
            "redirect_uris": [redirect],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        let given = post_json(http, url, &wanted, &[]).await;
        let given = given.map_err(|reason| format!("client registration failed because {reason}. {remedy}"))?;
        let method = given["token_endpoint_auth_method"].as_str().unwrap_or(method);
        Ok((text(&given, "client_id")?.into(), sent_as(method, text(&given, "client_secret").ok())))
    }
}

fn parameter(challenge: &str, name: &str) -> Option<String> {
    let challenges = http_auth::parse_challenges(challenge).ok()?;
    let bearer = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
    bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
}

fn union<const N: usize>(scopes: [&str; N]) -> String {
    let mut seen = std::collections::HashSet::new();
    let words = scopes.into_iter().flat_map(str::split_whitespace);
    words.filter(|word| seen.insert(*word)).collect::<Vec<_>>().join(" ")
}
