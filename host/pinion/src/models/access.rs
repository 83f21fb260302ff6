//! Which credential a provider has, found without running or asking anything.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use pinion_auth::{Aws, Google, OAuth};
use pinion_types::Object;
use serde::Deserialize;

use super::secret::Secret;
use super::store::Stored;
use crate::Variables;

pub(super) type Templates = IndexMap<String, Secret>;

/// Whose credentials serve where there is no key.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cloud {
    /// With the service's name in a signature.
    Aws(String),
    Google,
}

#[derive(Default)]
pub(super) struct Access {
    /// From the command line.
    pub given_key: Option<Secret>,
    pub stored: Stored,
    pub api_key: Option<Secret>,
    pub bearer_token: Option<Secret>,
    /// Keys that a later file has replaced. Commands are still not to see them.
    pub replaced_keys: Vec<Secret>,
    pub oauth: Object,
    pub cloud: Option<Cloud>,
    /// Whether the key also goes out as a bearer token.
    pub auth_header: bool,
    /// The key goes out as a bearer token in this header, and in no other.
    pub bearer_header: Option<String>,
    /// A header for the conversation's id.
    pub session_header: Option<String>,
    pub headers: Templates,
    pub model_headers: HashMap<String, Templates>,
    /// For variables that are not set.
    pub defaults: Templates,
    /// Keys of `compat`, each left out if its variable is not set.
    pub compat: Templates,
    /// For an address that has no path.
    pub base_path: Option<String>,
    pub held: Arc<Held>,
}

/// Credentials that took a request or a command to get.
#[derive(Default)]
pub(super) struct Held {
    pub aws: Aws,
    pub google: Google,
    /// What the command for a stored key printed. It may ask for a password, so it runs once.
    pub stored_output: tokio::sync::OnceCell<String>,
}

pub(super) enum Credential<'a> {
    Given(&'a Secret),
    Stored(&'a Secret),
    SignIn,
    Configured(&'a Secret),
    Bearer(&'a Secret),
    Cloud {
        cloud: &'a Cloud,
        /// A variable asks for it. A cloud's files alone do not mean that the agent is to be paid for there.
        is_meant: bool,
    },
    NotNeeded,
}

impl Access {
    pub fn oauth(&self) -> Result<Option<OAuth>, String> {
        let parsed = (!self.oauth.is_empty()).then(|| serde_path_to_error::deserialize(&self.oauth));
        parsed.transpose().map_err(|cause| format!("oauth is wrong: {cause}"))
    }

    /// The user's environment, with what `auth.json` adds for this provider.
    pub fn own_variables<'a>(&self, all: &'a Variables) -> Cow<'a, Variables> {
        let mut variables = Cow::Borrowed(all);
        self.stored.env.iter().for_each(|(name, value)| _ = variables.to_mut().0.insert(name.into(), value.into()));
        variables
    }

    /// The same, with the defaults.
    pub fn variables<'a>(&self, all: &'a Variables) -> Cow<'a, Variables> {
        let mut variables = self.own_variables(all);
        for (name, default) in &self.defaults {
            if let (None, Ok(Some(value))) = (variables.get(name), default.expand(&variables)) {
                variables.to_mut().0.insert(name.into(), value.into());
            }
        }
        variables
    }

    /// An error is the end of a sentence.
    pub fn credential(&self, variables: &Variables) -> Result<Credential<'_>, String> {
        let is_set = |secret: &&Secret| secret.expand(variables).is_ok();
        if let Some(key) = &self.given_key {
            return Ok(Credential::Given(key));
        }
        if let Some(key) = &self.stored.key {
            return key.expand(variables).map(|_| Credential::Stored(key));
        }
        let found = (self.stored.is_own_sign_in() && !self.oauth.is_empty())
            .then_some(Credential::SignIn)
            .or_else(|| self.api_key.as_ref().filter(is_set).map(Credential::Configured))
            .or_else(|| self.bearer_token.as_ref().filter(is_set).map(Credential::Bearer))
            .or_else(|| self.cloud.as_ref()?.credential(variables));
        let lacking = || self.api_key.iter().try_for_each(|key| key.expand(variables).map(drop));
        found.map_or_else(|| lacking().map(|()| Credential::NotNeeded), Ok)
    }

    /// All that may hold a key.
    pub fn keys(&self) -> impl Iterator<Item = &Secret> + Clone {
        [&self.given_key, &self.stored.key, &self.api_key, &self.bearer_token]
            .into_iter()
            .flatten()
            .chain(&self.replaced_keys)
    }
}

impl Cloud {
    fn credential(&self, variables: &Variables) -> Option<Credential<'_>> {
        let is_set = |name: &str| variables.get(name).is_some();
        let (is_there, is_meant) = match self {
            Self::Aws(_) => {
                let is_meant = Aws::VARIABLES.into_iter().any(is_set);
                let is_elsewhere = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].into_iter().any(is_set)
                    || variables.text("AWS_EC2_METADATA_DISABLED") == Some("false");
                (is_meant || is_elsewhere || variables.home().is_some_and(|home| home.join(".aws").exists()), is_meant)
            }
            Self::Google => {
                let is_meant = ["GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"].into_iter().any(is_set);
                (Google::file(|name| variables.text(name)).is_some(), is_meant)
            }
        };
        is_there.then_some(Credential::Cloud { cloud: self, is_meant })
    }

    /// What else than a key would do.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Aws(_) => "set AWS_PROFILE",
            Self::Google => "run `gcloud auth application-default login` and set GOOGLE_CLOUD_PROJECT",
        }
    }
}
