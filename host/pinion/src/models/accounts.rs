//! Signing in and out, and what each provider has.

use pinion_auth::{Grant, SignInUi};
use serde_json::{Value, json};

use super::Models;
use super::provider::Provider;
use crate::config::edit;
use crate::files::{problem, read_text};
use crate::history::check_name;
use crate::{Error, Result};

/// Some providers tell a user's machines apart by it.
const INSTALLATION_FILE: &str = "installation-id";

/// A provider's credential. It holds no secret.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    /// The provider's id.
    pub provider: String,
    /// Where its credential comes from, if it has one.
    pub source: Option<String>,
    /// What it lacks, as a sentence.
    pub problem: Option<String>,
    /// Whether it is set up, or the user's files name it.
    #[serde(skip)]
    pub is_wanted: bool,
    /// Whether it offers a sign-in besides keys.
    pub has_sign_in: bool,
    /// Whether `auth.json` has something for it.
    #[serde(skip)]
    pub is_stored: bool,
    /// Whether it is a server that is asked for its models, and not a service of the catalog.
    #[serde(skip)]
    pub is_server: bool,
}

impl Models {
    /// One for each provider.
    pub fn accounts(&self) -> Vec<Account> {
        self.loadout.registry.providers.values().map(|provider| self.account_of(provider)).collect()
    }

    /// That of one provider.
    pub fn account(&self, provider: &str) -> Result<Account> {
        Ok(self.account_of(self.loadout.registry.provider_named(provider)?))
    }

    fn account_of(&self, provider: &Provider) -> Account {
        let (registry, access) = (&self.loadout.registry, &provider.access);
        let is_stored = access.stored.key.is_some() || access.stored.is_others_sign_in();
        let is_usable = !provider.template.base_url.is_empty() || !provider.own.is_empty();
        Account {
            provider: provider.id().into(),
            source: registry.source(provider),
            problem: registry.check_key(&provider.template).err(),
            is_wanted: is_usable && (provider.is_configured || is_stored || registry.is_ready(provider)),
            is_stored: registry.store.read().is_ok_and(|stored| stored.contains_key(provider.id())),
            is_server: provider.discovery.is_some(),
            has_sign_in: access.oauth().is_ok_and(|oauth| oauth.is_some_and(|oauth| oauth.is_complete())),
        }
    }

    /// Saves a key in `auth.json`. It can be `$NAME` or `!command`. Sessions that open or reload afterwards use it.
    pub async fn save_key(&self, provider: &str, key: &str) -> Result<()> {
        let provider = self.open_to_sign_in(provider)?;
        if key.trim().is_empty() || key.trim().contains(char::is_control) {
            return Err(Error::Invalid("A key is one line of text. Nothing was saved.".into()));
        }
        self.loadout.registry.store.set(provider.id(), Some(Grant::Key(key.trim().into()))).await
    }

    /// Gives a provider an entry in `models.json`, so that its server is asked for its models. A provider that is not
    /// built in needs a `base_url`, and is taken to speak Chat Completions.
    pub fn save_server(&self, provider: &str, base_url: Option<&str>) -> Result<()> {
        let (file, name) = (&self.loadout.registry.models_file, check_name("provider's name", provider)?);
        let set = |field: &str, value: &str| edit::set::<Value>(file, &["providers", name, field], Some(value.into()));
        match (self.loadout.registry.providers.get(name), base_url) {
            (_, Some(url)) if !url.starts_with("http://") && !url.starts_with("https://") => {
                Err(Error::Invalid(format!("{url:?} is no address. Give one like http://localhost:8000/v1.")))
            }
            (Some(_), Some(url)) => set("baseUrl", url),
            (Some(known), None) if known.is_configured => Ok(()),
            (Some(_), None) => edit::set::<Value>(file, &["providers", name], Some(json!({}))),
            (None, Some(url)) => edit::set::<Value>(
                file,
                &["providers", name],
                Some(json!({"api": super::config::USUAL_API, "baseUrl": url})),
            ),
            (None, None) => {
                Err(Error::Invalid(format!("The provider {name} is not built in, so it needs an address.")))
            }
        }
    }

    /// Signs in through a browser, or with a device code if that is preferred or the only way, and saves the result.
    pub async fn sign_in(&self, provider: &str, ui: &dyn SignInUi, prefers_device: bool) -> Result<()> {
        let provider = self.open_to_sign_in(provider)?;
        let failed = |cause: String| Error::Invalid(format!("Signing in to {} failed: {cause}.", provider.id()));
        let oauth = provider.access.oauth().map_err(failed)?.ok_or_else(|| failed("it takes only keys".into()))?;
        let grant = oauth.sign_in(&self.environment.http, ui, prefers_device, &self.installation()?).await;
        let grant = match grant.map_err(failed)? {
            // A server must not be able to name a variable or a command.
            Grant::Key(key) => Grant::Key(key.replace('$', "$$").replace('!', "$!")),
            tokens => tokens,
        };
        self.loadout.registry.store.set(provider.id(), Some(grant)).await
    }

    /// Removes the provider from `auth.json`. Returns whether it was there.
    pub async fn sign_out(&self, provider: &str) -> Result<bool> {
        let registry = &self.loadout.registry;
        let stored = registry.store.read()?;
        let name = if stored.contains_key(provider) { provider } else { registry.provider_named(provider)?.id() };
        if stored.contains_key(name) { registry.store.set(name, None).await.map(|()| true) } else { Ok(false) }
    }

    fn open_to_sign_in(&self, name: &str) -> Result<&Provider> {
        let provider = self.loadout.registry.provider_named(name)?;
        let reason = if provider.is_plugins_alone() {
            format!("{name} is a plugin's. To give it a key, first add {name:?}: {{\"plugin\": true}} to models.json.")
        } else if provider.access.stored.is_others_sign_in() {
            format!(
                "auth.json holds another program's sign-in for {name}. To replace it, run `pinion auth logout {name}` first."
            )
        } else {
            return Ok(provider);
        };
        Err(Error::Invalid(reason))
    }

    fn installation(&self) -> Result<String> {
        let agent_dir = &self.loadout.config.agent_dir;
        let file = agent_dir.join(INSTALLATION_FILE);
        if let Some(id) = read_text(&file)?.filter(|id| !id.trim().is_empty()) {
            return Ok(id.trim().into());
        }
        let id = uuid::Uuid::new_v4().to_string();
        let saved = pinion_files::replace(&file, id.as_bytes());
        saved.map(|()| id).map_err(|cause| problem(&file, format!("it cannot be written: {cause}.")))
    }
}
