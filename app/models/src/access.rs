//! Which credential a provider has, found without running or asking anything.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use pinion_auth::{Aws, Google, OAuth};
use pinion_config::Variables;
use pinion_types::Object;
use serde::Deserialize;

use crate::secret::Secret;
use crate::store::Stored;

pub(crate) type Templates = IndexMap<String, Secret>;

/// A cloud whose credentials serve where there is no key.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Cloud {
    /// AWS, with the service's name for a signature.
    Aws(String),
    Google,
}

#[derive(Default)]
pub(crate) struct Access {
    /// The key from the command line.
    pub given_key: OnceLock<Secret>,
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
    /// The values of variables that are not set.
    pub defaults: Templates,
    /// Keys of `compat`, each left out if its variable is not set.
    pub compat: Templates,
    /// The path to add to an address that has none.
    pub base_path: Option<String>,
    pub cache: Arc<CredentialCache>,
}

/// Credentials that took a request or a command to get.
#[derive(Default)]
pub(crate) struct CredentialCache {
    pub aws: Aws,
    pub google: Google,
    /// The output of a stored key's command. The command may ask for a password, so it runs once.
    pub stored_output: tokio::sync::OnceCell<String>,
}

pub(crate) enum Credential<'a> {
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
        parsed.transpose().map_err(|cause| format!("oauth is invalid: {cause}"))
    }

    /// The user's environment, with what `auth.json` adds for this provider.
    pub fn own_variables<'a>(&self, all: &'a Variables) -> Cow<'a, Variables> {
        let mut variables = Cow::Borrowed(all);
        self.stored.env.iter().for_each(|(name, value)| _ = variables.to_mut().0.insert(name.into(), value.into()));
        variables
    }

    /// The provider's own variables, with its defaults.
    pub fn variables<'a>(&self, all: &'a Variables) -> Cow<'a, Variables> {
        let mut variables = self.own_variables(all);
        for (name, default) in &self.defaults {
            if let (None, Ok(Some(value))) = (variables.get(name), default.expand(&variables)) {
                variables.to_mut().0.insert(name.into(), value.into());
            }
        }
        variables
    }

    /// Finds the credential that counts. An error is the end of a sentence.
    pub fn credential(&self, variables: &Variables) -> Result<Credential<'_>, String> {
        let is_set = |secret: &&Secret| secret.expand(variables).is_ok();
        if let Some(key) = self.given_key.get() {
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

    /// All values that may hold a key.
    pub fn keys(&self) -> impl Iterator<Item = &Secret> + Clone {
        let configured = [&self.stored.key, &self.api_key, &self.bearer_token].into_iter().flatten();
        self.given_key.get().into_iter().chain(configured).chain(&self.replaced_keys)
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

    /// Says what would do in place of a key.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Aws(_) => "set AWS_PROFILE",
            Self::Google => "run `gcloud auth application-default login` and set GOOGLE_CLOUD_PROJECT",
        }
    }
}
