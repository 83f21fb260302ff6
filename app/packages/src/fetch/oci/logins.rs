//! Finds what `docker login` or `podman login` has saved for a registry.
//!
//! `docker_credential` decodes an entry and runs a helper. It is handed only the entry that applies, since it knows
//! no namespaces, takes an empty field for a credential, and prefers a stale password to the store that replaced it.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use docker_credential::{CredentialRetrievalError as Failure, DockerCredential, get_credential_from_reader};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::source::{DOCKER_HUB, Image, registry_name};

/// What Docker and its helpers file Docker Hub under.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";
/// What a helper says if it has nothing for a registry.
const NOT_FOUND: &str = "credentials not found";

pub(super) struct Login {
    pub credential: DockerCredential,
    pub file: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Map<String, Value>>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

/// Finds the login of the first file that has one. If there is none, an error is a clause on why a file gave none.
pub(super) fn find(files: &[PathBuf], image: &Image) -> Result<Option<Login>, String> {
    let mut outcome = Ok(None);
    for file in files {
        match credential_in(file, image) {
            Ok(Some(credential)) => return Ok(Some(Login { credential, file: file.clone() })),
            Ok(None) => {}
            Err(problem) => {
                outcome = outcome.and(Err(format!("{} provided no credentials because {problem}", file.display())))
            }
        }
    }
    outcome
}

/// An error quotes nothing of the file, or of what a helper prints.
fn credential_in(file: &Path, image: &Image) -> Result<Option<DockerCredential>, String> {
    let text = match std::fs::read_to_string(file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|cause| format!("it cannot be read: {cause}"))?,
    };
    let json = Some(text.trim_start_matches('\u{feff}')).filter(|json| !json.trim().is_empty()).unwrap_or("{}");
    let config: Config =
        serde_json::from_str(json).map_err(|cause| format!("it is invalid at line {}", cause.line()))?;
    let registry = registry_name(&image.registry);
    let own_helper = config.cred_helpers.iter().flatten().find(|(key, _)| scope_of(key) == registry);
    let helper = own_helper.map(|(_, helper)| helper).or(config.creds_store.as_ref()).filter(|name| !name.is_empty());
    let stored =
        helper.map_or(Ok(None), |helper| ask(helper, if registry == DOCKER_HUB { DOCKER_HUB_KEY } else { registry }));
    if let Ok(Some(_)) = stored {
        return stored;
    }
    let repository = format!("{registry}/{}", image.repository());
    let auths = config.auths.unwrap_or_default().into_iter().filter_map(|(key, mut entry)| {
        let (scope, fields) = (scope_of(&key), ["auth", "identitytoken", "username", "password"]);
        entry.retain(|field, value| fields.contains(&&**field) && value.as_str().is_some_and(|text| !text.is_empty()));
        (!entry.is_empty() && Path::new(&repository).starts_with(&scope) && !scope.is_empty())
            .then(|| ((scope.len(), key == scope || key == DOCKER_HUB_KEY), entry))
    });
    let Some((_, entry)) = auths.max_by_key(|(closeness, _)| *closeness) else { return stored };
    let only_entry = json!({"auths": {registry: entry}}).to_string();
    get_credential_from_reader(only_entry.as_bytes(), registry).map(Some).map_err(|_| "its entry is damaged".into())
}

fn ask(helper: &str, key: &str) -> Result<Option<DockerCredential>, String> {
    let problem = match get_credential_from_reader(json!({"credsStore": helper}).to_string().as_bytes(), key) {
        Ok(DockerCredential::UsernamePassword(_, secret)) if secret.is_empty() => return Ok(None),
        Ok(credential) => return Ok(Some(credential)),
        Err(Failure::HelperFailure { stdout, .. }) if stdout.contains(NOT_FOUND) => return Ok(None),
        Err(Failure::HelperCommunicationError) => "cannot be run from PATH",
        Err(_) => "failed",
    };
    Err(format!("its helper docker-credential-{helper} {problem}"))
}

/// The registry that a key names, with podman's namespace after it. In a URL, the path means nothing.
fn scope_of(key: &str) -> String {
    let (is_url, rest) = key.split_once("://").map_or((false, key), |(_, rest)| (true, rest));
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let path = path.trim_end_matches('/');
    // Docker Desktop files tokens for its own use below Docker Hub's key.
    let namespace = if is_url && key.strip_prefix(DOCKER_HUB_KEY).is_none_or(str::is_empty) { "" } else { path };
    format!("{}{namespace}", registry_name(&host.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_entry_of_that_very_registry_is_taken() {
        let keys = [
            DOCKER_HUB_KEY,
            "https://index.docker.io/v1/access-token",
            "docker.io/me",
            "https://Old.test/v2/",
            "a.test",
            "a.test:5000",
            "a.test/team",
            "a.test/team/app",
            "",
        ];
        let auths = Value::from_iter(keys.map(|key| (key, json!({"identitytoken": format!("<{key}>")}))));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, json!({"auths": auths}).to_string()).unwrap();
        for (reference, key) in [
            ("docker.io/app", Some(DOCKER_HUB_KEY)),
            ("registry-1.docker.io/you/app", Some(DOCKER_HUB_KEY)),
            ("index.docker.io/me/app", Some("docker.io/me")),
            ("old.test/app", Some("https://Old.test/v2/")),
            ("a.test/teams/app", Some("a.test")),
            ("a.test/team/other", Some("a.test/team")),
            ("a.test/team/app:1", Some("a.test/team/app")),
            ("a.test:5000/team/app", Some("a.test:5000")),
            ("a.test:5001/app", None),
            ("a.test.b.test/app", None),
            ("b.a.test/app", None),
        ] {
            let found = credential_in(file.path(), &Image::parse(reference).unwrap()).unwrap();
            assert_eq!(found, key.map(|key| DockerCredential::IdentityToken(format!("<{key}>"))), "{reference}");
        }
    }
}
