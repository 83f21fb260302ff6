//! `auth.json`: keys and sign-ins, by provider.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pinion_auth::{Grant, OAuth, Refusal, Tokens};
use pinion_config::{edit, read_json};
use pinion_error::{Error, Result};
use pinion_runtime::HttpClient;
use pinion_types::Object;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::secret::Secret;

/// A token that pinion did not get belongs to another client. To refresh it would also sign that one out.
const OWNER: (&str, &str) = ("app", "pinion");

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object such as {\"type\": \"api_key\", \"key\": \"…\"}")]
pub(crate) struct Stored {
    pub key: Option<Secret>,
    pub env: BTreeMap<String, String>,
    #[serde(flatten)]
    rest: Object,
}

impl Stored {
    pub fn is_own_sign_in(&self) -> bool {
        self.rest.get(OWNER.0).is_some_and(|owner| owner == OWNER.1)
    }

    pub fn is_others_sign_in(&self) -> bool {
        self.rest.contains_key("access") && !self.is_own_sign_in()
    }
}

#[derive(Clone)]
pub(crate) struct Store(pub PathBuf);

impl Store {
    pub fn read(&self) -> Result<BTreeMap<String, Stored>> {
        let entries = read_json::<Object>(&self.0)?.into_iter();
        // serde's own message would quote a key that is in the wrong place.
        let wrong =
            |name| Error::file(&self.0, format!("{name:?} must be like {{\"type\": \"api_key\", \"key\": \"…\"}}."));
        entries.map(|(name, entry)| Ok((name.clone(), Stored::deserialize(entry).map_err(|_| wrong(name))?))).collect()
    }

    /// Removes the entry if there is no grant. Its `env` outlasts a new one.
    pub async fn set(&self, provider: &str, grant: Option<Grant>) -> Result<()> {
        let _lock = edit::lock_secret(&self.0).await?;
        self.write(provider, grant)
    }

    fn write(&self, provider: &str, grant: Option<Grant>) -> Result<()> {
        let env = self.read()?.remove(provider).map(|old| old.env).filter(|env| !env.is_empty());
        let entry = grant.map(|grant| {
            let (mut entry, tokens) = match grant {
                Grant::Key(key) => (json!({"type": "api_key", "key": key}), Value::Null),
                Grant::Tokens(tokens) => (json!({"type": "oauth", OWNER.0: OWNER.1}), json!(tokens)),
            };
            tokens.as_object().into_iter().flatten().for_each(|(name, value)| entry[name] = value.clone());
            env.into_iter().for_each(|env| entry["env"] = json!(env));
            entry
        });
        edit::set_secret(&self.0, provider, entry)
    }

    /// The sign-in's bearer token, refreshed if that is due.
    pub async fn token(&self, provider: &str, oauth: OAuth, http: &Arc<HttpClient>) -> Result<String, Refusal> {
        let tokens = self.tokens(provider)?;
        if tokens.is_fresh() {
            return Ok(tokens.access);
        }
        let (store, provider, http) = (self.clone(), provider.to_owned(), http.clone());
        // An abort must not come between spending the old token and saving the new.
        let refreshing = tokio::spawn(async move { store.refresh(&provider, &oauth, &http).await });
        refreshing.await.map_err(|cause| cause.to_string())?
    }

    async fn refresh(&self, provider: &str, oauth: &OAuth, http: &HttpClient) -> Result<String, Refusal> {
        let _lock = edit::lock_secret(&self.0).await.map_err(Error::clause)?;
        // Another process may have done it meanwhile.
        let old = self.tokens(provider)?;
        if old.is_fresh() {
            return Ok(old.access);
        }
        let new = oauth.refresh(http, &old).await.map_err(|mut refusal| {
            let remedy =
                if refusal.is_transient { String::new() } else { format!(". Run `pinion auth login {provider}`") };
            refusal.reason = format!("its sign-in could not be renewed, because {}{remedy}", refusal.reason);
            refusal
        })?;
        self.write(provider, Some(Grant::Tokens(new.clone()))).map_err(Error::clause)?;
        Ok(new.access)
    }

    fn tokens(&self, provider: &str) -> Result<Tokens, String> {
        let stored = self.read().map_err(Error::clause)?.remove(provider).filter(Stored::is_own_sign_in);
        let tokens = stored.and_then(|stored| Tokens::deserialize(stored.rest).ok());
        tokens.ok_or_else(|| format!("its sign-in is gone. Run `pinion auth login {provider}`"))
    }
}
