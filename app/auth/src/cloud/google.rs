//! Google's application default credentials.

use std::path::PathBuf;

use reqsign_core::{FileRead, ProvideCredential, SigningCredential};
use reqsign_google::{
    AuthorizedUserCredentialProvider, Credential, ServiceAccountTokenCredentialProvider, StaticCredentialProvider,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::Machine;
use crate::Refusal;

const DEFAULT_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";

/// Holds a token until it runs out.
#[derive(Default)]
pub struct Google(Mutex<Option<Credential>>);

impl Google {
    /// This header names the project that pays.
    pub const PAYER_HEADER: &str = "x-goog-user-project";

    /// Google's own address names a project and a place, unless a key stands for them. A gateway's stays as it is.
    pub fn address<'a>(base_url: &str, variable: impl Fn(&str) -> Option<&'a str>) -> Result<String, String> {
        let parts = base_url.strip_prefix("https://").and_then(|url| url.split_once(".googleapis.com/"));
        let Some((service, version)) = parts.filter(|(_, version)| !version.contains('/')) else {
            return Ok(base_url.into());
        };
        let name = |name| {
            let is_plain = |value: &&str| value.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c));
            variable(name).filter(is_plain).ok_or(format!("{name} must be set to a valid name"))
        };
        let (project, place) = (name("GOOGLE_CLOUD_PROJECT")?, name("GOOGLE_CLOUD_LOCATION")?);
        let host = match place {
            "us" | "eu" => format!("{service}.{place}.rep"),
            _ if place == "global" || service.starts_with(place) => service.into(),
            _ => format!("{place}-{service}"),
        };
        Ok(format!("https://{host}.googleapis.com/{version}/projects/{project}/locations/{place}"))
    }

    /// Where the credentials are, if there are any. `variable` reads the environment.
    pub fn file<'a>(variable: impl Fn(&str) -> Option<&'a str>) -> Option<PathBuf> {
        let folder = || variable("CLOUDSDK_CONFIG").map(PathBuf::from);
        let usual = || folder().or_else(|| Some(PathBuf::from(variable("HOME")?).join(".config/gcloud")));
        let saved = || Some(usual()?.join("application_default_credentials.json")).filter(|file| file.exists());
        variable("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or_else(saved)
    }

    /// A bearer token, and the project that pays for its use if the file names one.
    pub async fn token(&self, machine: &Machine) -> Result<(String, Option<String>), Refusal> {
        let none = "no Google credentials were found. Run `gcloud auth application-default login`";
        let path = Self::file(|name| machine.variable(name)).ok_or(none.to_owned())?.to_string_lossy().into_owned();
        // serde's own message could quote a secret.
        let wrong = |_| format!("{path} is not a valid Google credentials file");
        let file: Value = serde_json::from_slice(&machine.file_read(&path).await?).map_err(wrong)?;
        let (mut held, context) = (self.0.lock().await, machine.context());
        if !held.as_ref().is_some_and(Credential::is_valid) {
            let url = file["token_uri"].as_str().unwrap_or(DEFAULT_TOKEN_URL);
            *held = match file["type"].as_str() {
                Some("service_account") => {
                    let source =
                        ServiceAccountTokenCredentialProvider::new(Deserialize::deserialize(&file).map_err(wrong)?);
                    source.with_token_uri(url)?.provide_credential(&context).await?
                }
                Some("authorized_user") => {
                    let source = AuthorizedUserCredentialProvider::new(Deserialize::deserialize(&file).map_err(wrong)?);
                    source.with_token_uri(url)?.provide_credential(&context).await?
                }
                _ => StaticCredentialProvider::new(file.to_string()).provide_credential(&context).await?,
            };
        }
        let token = held
            .as_ref()
            .and_then(|held| held.token.as_ref())
            .ok_or_else(|| format!("no token was returned for {path}"))?;
        Ok((token.access_token.clone(), file["quota_project_id"].as_str().map(Into::into)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn googles_address_gains_the_project_and_the_place() {
        for (url, place, expected) in [
            ("https://ai.googleapis.com/v1", "global", "https://ai.googleapis.com/v1/projects/p/locations/global"),
            ("https://ai.googleapis.com/v1", "us-e5", "https://us-e5-ai.googleapis.com/v1/projects/p/locations/us-e5"),
            ("https://ai.googleapis.com/v1", "eu", "https://ai.eu.rep.googleapis.com/v1/projects/p/locations/eu"),
            ("https://gateway.example.com/v1", "eu", "https://gateway.example.com/v1"),
        ] {
            let variable = |name: &str| Some(if name == "GOOGLE_CLOUD_PROJECT" { "p" } else { place });
            assert_eq!(super::Google::address(url, variable).unwrap(), expected);
        }
    }
}
