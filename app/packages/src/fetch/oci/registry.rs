//! Requests to one registry, which sign in when it asks for that.

use std::path::PathBuf;

use docker_credential::DockerCredential::{self, IdentityToken, UsernamePassword};
use http_auth::ChallengeRef;
use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use url::{Url, form_urlencoded};

use super::logins::{self, Login};
use super::{MAX_JSON_BYTES, digest_of, not_a_registry};
use crate::error::fail;
use crate::fetch::Report;
use crate::fetch::http::{Client, may_lead_to};
use crate::source::Image;
use crate::{Error, Result};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
                              application/vnd.docker.distribution.manifest.v2+json, \
                              application/vnd.docker.distribution.manifest.list.v2+json";

pub(super) struct Registry<'a> {
    image: &'a Image,
    client: Client,
    login_files: &'a [PathBuf],
    /// The login is looked up once, and only after a challenge, since a helper can ask the user to unlock a keychain.
    login: Option<std::result::Result<Option<Login>, String>>,
    authorization: Option<Authorization>,
}

enum Authorization {
    Basic(String, String),
    Bearer(String),
}

#[derive(Deserialize)]
struct Tokens {
    token: Option<String>,
    access_token: Option<String>,
}

impl<'a> Registry<'a> {
    pub fn new(image: &'a Image, login_files: &'a [PathBuf]) -> Result<Self> {
        let client = Client::new(&image.api, &image.to_string())?;
        Ok(Self { image, client, login_files, login: None, authorization: None })
    }

    /// What is asked for by digest has to have that digest.
    pub async fn pull(&mut self, kind: &str, reference: &str, max_bytes: u64, report: Report<'_>) -> Result<Vec<u8>> {
        let path = format!("{}{kind}/{reference}", self.image.api.path());
        let mut response = self.get(&path).await?;
        if let Some(challenge) = self.challenge(&response).await? {
            response = self.sign_in(&challenge, &path).await?.unwrap_or(response);
        }
        if is_denial(&response) {
            return Err(self.denied(&response));
        }
        let bytes = self.client.body(response, max_bytes, report).await?;
        if Image::is_digest(reference) && digest_of(&bytes) != reference {
            fail!("The download of {} does not match the digest {reference}. Contact its maintainer.", self.image);
        }
        Ok(bytes)
    }

    async fn get(&self, path: &str) -> Result<Response> {
        let mut url = self.image.api.clone();
        url.set_path(path);
        let request = self.client.get(url).header(ACCEPT, MANIFEST_TYPES);
        let request = match &self.authorization {
            Some(Authorization::Basic(user, password)) => request.basic_auth(user, Some(password)),
            Some(Authorization::Bearer(token)) => request.bearer_auth(token),
            None => request,
        };
        self.client.send(request).await
    }

    /// Some registries hide a private repository from strangers, and challenge them only at the API's root.
    async fn challenge(&self, response: &Response) -> Result<Option<Challenge>> {
        let may_be_hidden = is_denial(response) || response.status() == StatusCode::NOT_FOUND;
        match Challenge::of(response, self.image)? {
            None if may_be_hidden && self.authorization.is_none() => {
                Challenge::of(&self.get("/v2/").await?, self.image)
            }
            challenge => Ok(challenge),
        }
    }

    /// Asks for `path` again as the user. If that is refused it asks as nobody, so a stale login hides nothing public.
    async fn sign_in(&mut self, challenge: &Challenge, path: &str) -> Result<Option<Response>> {
        if self.login.is_none() {
            let (files, image) = (self.login_files.to_vec(), self.image.clone());
            self.login = tokio::task::spawn_blocking(move || logins::find(&files, &image)).await.ok();
        }
        let mut last = None;
        for is_anonymous in [false, true] {
            let login = self.login.iter().flatten().flatten().next().filter(|_| !is_anonymous);
            let authorization = match (challenge, login.map(|login| &login.credential)) {
                (Challenge::Basic, Some(UsernamePassword(user, password))) => {
                    Some(Authorization::Basic(user.clone(), password.clone()))
                }
                (Challenge::Bearer(service), credential) if credential.is_some() || is_anonymous => {
                    self.token(service, credential).await?.map(Authorization::Bearer)
                }
                _ => None,
            };
            if authorization.is_some() {
                self.authorization = authorization;
                if !is_denial(last.insert(self.get(path).await?)) {
                    break;
                }
            }
        }
        Ok(last)
    }

    /// Gets a token, or `None` if the service refuses.
    async fn token(&self, service: &TokenService, credential: Option<&DockerCredential>) -> Result<Option<String>> {
        let response = self.client.send(self.token_request(service, credential)).await?;
        let status = response.status();
        if status.is_redirection() || (status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS) {
            return Ok(None);
        }
        let body = self.client.body(response, MAX_JSON_BYTES, &drop).await?;
        let Tokens { token, access_token } = serde_json::from_slice(&body).map_err(|_| not_a_registry(self.image))?;
        Ok([token, access_token].into_iter().flatten().find(|token| !token.is_empty()))
    }

    /// Every service takes a GET. An identity token is OAuth's refresh token, which goes in a form.
    fn token_request(&self, service: &TokenService, credential: Option<&DockerCredential>) -> RequestBuilder {
        let (TokenService { realm, scope, .. }, name) =
            (service, service.service.iter().map(|name| ("service", &**name)));
        if let Some(IdentityToken(token)) = credential {
            let fields =
                [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "pinion"), ("scope", scope)];
            let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(name.chain(fields)).finish();
            let request = self.client.post(realm.clone());
            return request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
        }
        let mut url: Url = realm.clone();
        url.query_pairs_mut().extend_pairs(name.chain(scope.split_whitespace().map(|scope| ("scope", scope))));
        match credential {
            Some(UsernamePassword(user, password)) => self.client.get(url).basic_auth(user, Some(password)),
            _ => self.client.get(url),
        }
    }

    fn denied(&self, response: &Response) -> Error {
        let (image, status, registry) = (self.image, response.status(), &self.image.registry);
        if response.url().origin() != image.api.origin() {
            let cause = format!("its storage returned {status}");
            return Error::new(format!("Cannot download {image}: {cause}. Try again later."));
        }
        let cause = match &self.login {
            Some(Ok(Some(Login { file, .. }))) => format!("The credentials from {} were rejected", file.display()),
            Some(Err(problem)) => problem.clone(),
            Some(Ok(None)) => "No credentials are saved for it".into(),
            None => "It offers no supported authentication method".into(),
        };
        Error::new(format!(
            "Cannot download {image}: the registry returned {status}. {cause}. Check the name, or run `docker login \
             {registry}`."
        ))
    }
}

fn is_denial(response: &Response) -> bool {
    matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

/// How a registry's refusal says to sign in.
enum Challenge {
    /// The registry takes the password itself.
    Basic,
    /// The registry takes a token from this service.
    Bearer(TokenService),
}

struct TokenService {
    realm: Url,
    service: Option<String>,
    /// One scope or more, with spaces between them.
    scope: String,
}

impl Challenge {
    /// Only the registry's own challenge counts. Blob storage that it redirects to must not say where credentials go.
    fn of(response: &Response, image: &Image) -> Result<Option<Self>> {
        if response.status() != StatusCode::UNAUTHORIZED || response.url().origin() != image.api.origin() {
            return Ok(None);
        }
        let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let offered: Vec<_> =
            headers.filter_map(|header| http_auth::parse_challenges(header.to_str().ok()?).ok()).flatten().collect();
        let named = |scheme| offered.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme));
        let Some(bearer) = named("bearer") else { return Ok(named("basic").map(|_| Self::Basic)) };
        let realm = parameter(bearer, "realm").and_then(|realm| Url::parse(&realm).ok());
        let Some(realm) = realm.filter(|realm| may_lead_to(&image.api, realm)) else {
            fail!("Cannot download {image}: its registry has no HTTPS token service. Contact its maintainer.");
        };
        let scope = parameter(bearer, "scope").unwrap_or_else(|| format!("repository:{}:pull", image.repository()));
        Ok(Some(Self::Bearer(TokenService { realm, service: parameter(bearer, "service"), scope })))
    }
}

fn parameter(challenge: &ChallengeRef, name: &str) -> Option<String> {
    let (_, value) = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.to_unescaped()).filter(|value| !value.is_empty())
}
