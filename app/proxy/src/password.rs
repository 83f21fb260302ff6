//! Keeps the machine's other users from a proxy whose port they can reach, since it adds the user's credentials.

use std::io;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::{PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use http::{HeaderMap, HeaderValue, StatusCode};
use ring::digest::{SHA256, digest};
use ring::rand::{SystemRandom, generate};

use crate::messages::{Refusal, Response};

pub(crate) const USER: &str = "pinion";

pub(crate) struct Password(pub String);

impl Password {
    pub fn random() -> io::Result<Self> {
        let bytes = generate::<[u8; 18]>(&SystemRandom::new()).map_err(|_| io::Error::other("no random numbers"))?;
        Ok(Self(BASE64_URL_SAFE_NO_PAD.encode(bytes.expose())))
    }

    /// The value of the header `Proxy-Authorization`.
    pub fn authorization(&self) -> String {
        format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{}", self.0)))
    }

    /// Returns the answer for a client that has not sent the password.
    pub fn challenge(&self, headers: &HeaderMap) -> Option<Response> {
        // Hashes are compared, so that the time taken tells nothing of the password.
        let expected = digest(&SHA256, self.authorization().as_bytes());
        let is_right = |sent: &HeaderValue| digest(&SHA256, sent.as_bytes()).as_ref() == expected.as_ref();
        if headers.get(PROXY_AUTHORIZATION).is_some_and(is_right) {
            return None;
        }
        let text = "The sandbox's proxy requires the password in HTTPS_PROXY.".into();
        let mut response = Refusal { status: StatusCode::PROXY_AUTHENTICATION_REQUIRED, text }.into_response();
        response.headers_mut().insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"pinion\""));
        Some(response)
    }
}
