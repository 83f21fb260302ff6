//! How a registry's refusal says to sign in.

use http_auth::ChallengeRef;
use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Response, StatusCode};
use url::Url;

use crate::Result;
use crate::error::fail;
use crate::fetch::http::may_lead_to;
use crate::source::Image;

pub(super) enum Challenge {
    /// The registry takes the password itself.
    Basic,
    /// It takes a token from this service.
    Bearer(TokenService),
}

pub(super) struct TokenService {
    pub realm: Url,
    pub service: Option<String>,
    /// One or more, with spaces between them.
    pub scope: String,
}

impl Challenge {
    /// Only the registry's own counts. Blob storage that it redirects to must not say where credentials go.
    pub fn of(response: &Response, image: &Image) -> Result<Option<Self>> {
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
            fail!("{image} cannot be downloaded: its registry names no token service with https. Tell its owner.");
        };
        let scope = parameter(bearer, "scope").unwrap_or_else(|| format!("repository:{}:pull", image.repository()));
        Ok(Some(Self::Bearer(TokenService { realm, service: parameter(bearer, "service"), scope })))
    }
}

fn parameter(challenge: &ChallengeRef, name: &str) -> Option<String> {
    let (_, value) = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.to_unescaped()).filter(|value| !value.is_empty())
}
