//! `auth.json`: keys and sign-ins, by provider.
//!
//! The account in use is under the provider's id, where pi looks for it. Any other is under `PROVIDER:ACCOUNT`.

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
const ACCOUNT_FIELD: &str = "account";
const DEFAULT_ACCOUNT: &str = "default";

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object such as {\"type\": \"api_key\", \"key\": \"…\"}")]
pub(crate) struct Stored {
    pub key: Option<Secret>,
    pub env: BTreeMap<String, String>,
    #[serde(flatten)]
    rest: Object,
}

impl Stored {
    fn account(&self) -> &str {
        self.rest.get(ACCOUNT_FIELD).and_then(Value::as_str).unwrap_or(DEFAULT_ACCOUNT)
    }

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

    /// The names of a provider's accounts: the one in use, if there is one, and the others.
    pub fn accounts(&self, provider: &str) -> Result<(Option<String>, Vec<String>)> {
        let stored = self.read()?;
        let others = stored.keys().filter_map(|key| key.strip_prefix(provider)?.strip_prefix(':')).map(Into::into);
        Ok((stored.get(provider).map(|entry| entry.account().into()), others.collect()))
    }

    /// Makes an account the one in use, and gives it `grant` if there is one. The default is the account in use.
    pub async fn activate(&self, provider: &str, account: Option<&str>, grant: Option<Grant>) -> Result<()> {
        let _lock = edit::lock_secret(&self.0).await?;
        self.write(provider, account, grant)
    }

    /// Removes an account, and returns whether it was there. No other takes its place, since that would change who pays.
    pub async fn remove(&self, provider: &str, account: Option<&str>) -> Result<bool> {
        let _lock = edit::lock_secret(&self.0).await?;
        let (current, _) = self.accounts(provider)?;
        let other = account.filter(|name| current.as_deref() != Some(name));
        let key = other.map_or(provider.into(), |name| format!("{provider}:{name}"));
        let is_stored = self.read()?.contains_key(&key);
        edit::set_secrets(&self.0, [(&*key, None)]).map(|()| is_stored)
    }

    /// An account's `env` outlasts a new grant.
    fn write(&self, provider: &str, account: Option<&str>, grant: Option<Grant>) -> Result<()> {
        let (mut entries, (current, _)) = (read_json::<Object>(&self.0)?, self.accounts(provider)?);
        let wanted = account.or(current.as_deref()).unwrap_or(DEFAULT_ACCOUNT);
        let [wanted_key, current_key] =
            [wanted, current.as_deref().unwrap_or(wanted)].map(|it| format!("{provider}:{it}"));
        entries.remove(provider).into_iter().for_each(|entry| _ = entries.insert(current_key.clone(), entry));
        let old = entries.remove(&wanted_key);
        let mut entry = match (grant, old) {
            (Some(grant), old) => entry_of(grant, old.and_then(|old| old.get("env").cloned())),
            (None, Some(old)) => old,
            (None, None) => {
                let remedy = format!("Add it with `pinion auth login {wanted_key}`.");
                return Err(Error::Invalid(format!("There is no account {wanted_key}. {remedy}")));
            }
        };
        if wanted != DEFAULT_ACCOUNT {
            entry[ACCOUNT_FIELD] = wanted.into();
        }
        let set_aside = entries.remove(&current_key);
        edit::set_secrets(&self.0, [(provider, Some(entry)), (&*wanted_key, None), (&*current_key, set_aside)])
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
        self.write(provider, None, Some(Grant::Tokens(new.clone()))).map_err(Error::clause)?;
        Ok(new.access)
    }

    fn tokens(&self, provider: &str) -> Result<Tokens, String> {
        let stored = self.read().map_err(Error::clause)?.remove(provider).filter(Stored::is_own_sign_in);
        let tokens = stored.and_then(|stored| Tokens::deserialize(stored.rest).ok());
        tokens.ok_or_else(|| format!("its sign-in is gone. Run `pinion auth login {provider}`"))
    }
}

fn entry_of(grant: Grant, env: Option<Value>) -> Value {
    let (mut entry, tokens) = match grant {
        Grant::Key(key) => (json!({"type": "api_key", "key": key}), Value::Null),
        Grant::Tokens(tokens) => (json!({"type": "oauth", OWNER.0: OWNER.1}), json!(tokens)),
    };
    tokens.as_object().into_iter().flatten().for_each(|(name, value)| entry[name] = value.clone());
    env.into_iter().for_each(|env| entry["env"] = env);
    entry
}
