//! What credential each provider has or lacks, and signing in and out.

use pinion_auth::{Grant, SignInUi};
use pinion_config::{Variables, check_name, edit, read_text};
use pinion_error::{Error, Result};
use pinion_runtime::HttpClient;
use pinion_types::Model;
use serde_json::{Value, json};

use super::Registry;
use crate::access::{Cloud, Credential};
use crate::models_file::DEFAULT_API;
use crate::provider::Provider;

/// Some providers tell a user's machines apart by the id in this file.
const INSTALLATION_FILE: &str = "installation-id";

/// A provider's credential. It holds no secret.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    /// The provider's id.
    pub provider: String,
    /// The source of the provider's credential, if it has one.
    pub source: Option<String>,
    /// A sentence on what the provider lacks.
    pub problem: Option<String>,
    /// The name of the saved account that is in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The names of the other saved accounts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_accounts: Vec<String>,
    /// Whether the provider is set up, or the user's files name it.
    #[serde(skip)]
    pub is_wanted: bool,
    /// Whether it offers a sign-in besides keys.
    pub has_sign_in: bool,
    /// Whether it is a server that is asked for its models, and not a service of the catalog.
    #[serde(skip)]
    pub is_server: bool,
}

impl Registry {
    /// Whether the user has set it up. Only then are its models listed, or chosen without its name.
    pub(crate) fn is_ready(&self, provider: &Provider) -> bool {
        let (access, variables) = (&provider.access, provider.access.own_variables(&self.variables));
        let has_address = |variables: &Variables| provider.address(&provider.template.base_url, variables).is_ok();
        match access.credential(&access.variables(&self.variables)) {
            Err(_) => false,
            Ok(Credential::Cloud { is_meant, .. }) => is_meant || provider.is_configured,
            // A local server's usual port may be anything else's.
            Ok(Credential::NotNeeded) if !provider.is_configured => has_address(&variables),
            Ok(_) => has_address(&access.variables(&self.variables)),
        }
    }

    /// Says why `model` cannot be asked, if its key or its address is missing.
    pub fn check_key(&self, model: &Model) -> Result<(), String> {
        let Some(provider) = self.providers.get(&model.provider) else { return Ok(()) };
        let (name, access, file) = (&model.provider, &provider.access, self.models_file.display());
        let variables = access.variables(&self.variables);
        access.credential(&variables).map_err(|cause| {
            let cloud = access.cloud.as_ref().map(Cloud::remedy).map(|remedy| format!("{remedy}, ")).unwrap_or_default();
            let other = if access.stored.is_others_sign_in() { " Its sign-in in auth.json belongs to another program." } else { "" };
            format!("The provider {name} has no key: {cause}. Set it, {cloud}run `pinion auth login {name}`, or add an apiKey to {file}.{other}")
        })?;
        let missing =
            |cause| format!("The provider {name} has no address: {cause}. Set it, or add a baseUrl to {file}.");
        provider.address(&model.base_url, &variables).map(drop).map_err(missing)
    }

    /// Names the source of the provider's credential, in words that hold no secret.
    fn source(&self, provider: &Provider) -> Option<String> {
        Some(match provider.access.credential(&provider.access.variables(&self.variables)).ok()? {
            Credential::Given(_) => "--api-key".into(),
            Credential::Stored(_) => "a key in auth.json".into(),
            Credential::SignIn => "a sign-in".into(),
            Credential::Configured(key) | Credential::Bearer(key) => {
                key.variables().next().unwrap_or("models.json").into()
            }
            Credential::Cloud { cloud: Cloud::Aws(_), .. } => "AWS credentials".into(),
            Credential::Cloud { cloud: Cloud::Google, .. } => "Google credentials".into(),
            Credential::NotNeeded => "no key needed".into(),
        })
    }

    /// The account of each provider.
    pub fn accounts(&self) -> Vec<Account> {
        self.providers.values().map(|provider| self.account_of(provider)).collect()
    }

    /// The account of one provider. Any `:ACCOUNT` after its name is ignored.
    pub fn account(&self, provider: &str) -> Result<Account> {
        Ok(self.account_of(self.provider_named(split_account(provider)?.0)?))
    }

    fn account_of(&self, provider: &Provider) -> Account {
        let access = &provider.access;
        let (account, other_accounts) = self.store.accounts(provider.id()).unwrap_or_default();
        let is_stored = access.stored.key.is_some() || access.stored.is_others_sign_in() || !other_accounts.is_empty();
        let is_usable = !provider.template.base_url.is_empty() || !provider.own.is_empty();
        Account {
            provider: provider.id().into(),
            source: self.source(provider),
            problem: self.check_key(&provider.template).err(),
            is_wanted: is_usable && (provider.is_configured || is_stored || self.is_ready(provider)),
            account,
            other_accounts,
            is_server: provider.discovery.is_some(),
            has_sign_in: access.oauth().is_ok_and(|oauth| oauth.is_some_and(|oauth| oauth.is_complete())),
        }
    }

    /// Saves a key in `auth.json`. It can be `$NAME` or `!command`. Sessions that open or reload afterwards use it.
    ///
    /// With `PROVIDER:ACCOUNT`, it becomes the account in use, and the previous one is kept.
    pub async fn save_key(&self, provider: &str, key: &str) -> Result<()> {
        let (provider, account) = self.open_to_sign_in(provider)?;
        if key.trim().is_empty() || key.trim().contains(char::is_control) {
            return Err(Error::Invalid("The key must be one line of text. Nothing was saved.".into()));
        }
        self.store.activate(provider.id(), account.as_deref(), Some(Grant::Key(key.trim().into()))).await
    }

    /// Gives a provider an entry in `models.json`, so that its server is asked for its models. A provider that is not
    /// built in needs a `base_url`, and is taken to speak Chat Completions.
    pub fn save_server(&self, provider: &str, base_url: Option<&str>) -> Result<()> {
        let (file, name) = (&self.models_file, check_name("provider's name", provider)?);
        let set = |key: &[&str], value| edit::set::<Value>(file, key, Some(value));
        let completed = base_url.and_then(completed_address);
        match (self.providers.get(name), completed.as_deref().or(base_url)) {
            (_, Some(url)) if !url.starts_with("http://") && !url.starts_with("https://") => {
                Err(Error::Invalid(format!("{url:?} is not an HTTP address. Use one like http://localhost:8000/v1.")))
            }
            (Some(_), Some(url)) => set(&["providers", name, "baseUrl"], url.into()),
            (Some(known), None) if known.is_configured => Ok(()),
            (Some(_), None) => set(&["providers", name], json!({})),
            (None, Some(url)) => set(&["providers", name], json!({"api": DEFAULT_API, "baseUrl": url})),
            (None, None) => {
                Err(Error::Invalid(format!("The provider {name} is not built in, so it needs an address.")))
            }
        }
    }

    /// Signs in through a browser, or with a device code if that is preferred or the only way, and saves the result.
    pub async fn sign_in(
        &self,
        provider: &str,
        http: &HttpClient,
        ui: &dyn SignInUi,
        prefers_device: bool,
    ) -> Result<()> {
        let (provider, account) = self.open_to_sign_in(provider)?;
        let failed = |cause: String| Error::Invalid(format!("Signing in to {} failed: {cause}.", provider.id()));
        let oauth =
            provider.access.oauth().map_err(failed)?.ok_or_else(|| failed("it only accepts API keys".into()))?;
        let grant = oauth.sign_in(http, ui, prefers_device, &self.installation()?).await;
        let grant = match grant.map_err(failed)? {
            // A server must not be able to name a variable or a command.
            Grant::Key(key) => Grant::Key(key.replace('$', "$$").replace('!', "$!")),
            tokens => tokens,
        };
        self.store.activate(provider.id(), account.as_deref(), Some(grant)).await
    }

    /// Removes `PROVIDER` or `PROVIDER:ACCOUNT` from `auth.json`. Returns whether it was there.
    pub async fn sign_out(&self, reference: &str) -> Result<bool> {
        let (stored, (provider, account)) = (self.store.read()?, split_account(reference)?);
        let is_stored = |name: &str| stored.keys().any(|key| key.split(':').next() == Some(name));
        let name = if is_stored(provider) { provider } else { self.provider_named(provider)?.id() };
        if is_stored(name) { self.store.remove(name, account.as_deref()).await } else { Ok(false) }
    }

    /// Makes the saved account `PROVIDER:ACCOUNT` the one in use. Sessions that open or reload afterwards use it.
    pub async fn switch_account(&self, reference: &str) -> Result<()> {
        let (provider, account) = split_account(reference)?;
        let Account { provider, other_accounts, .. } = self.account(provider)?;
        let only_other = other_accounts.first().filter(|_| other_accounts.len() == 1);
        let account = account.as_ref().or(only_other).ok_or_else(|| {
            Error::Invalid(match other_accounts.is_empty() {
                true => format!("{provider} has no other account. Add one with `pinion auth login {provider}:NAME`."),
                false => format!("Use {provider}:NAME, where NAME is one of: {}.", other_accounts.join(", ")),
            })
        })?;
        self.store.activate(&provider, Some(account), None).await
    }

    fn open_to_sign_in(&self, reference: &str) -> Result<(&Provider, Option<String>)> {
        let (name, account) = split_account(reference)?;
        let provider = self.provider_named(name)?;
        let reason = if provider.is_plugin_only() {
            format!(
                "The provider {name} comes from a plugin. To save a key for it, first add {name:?}: {{\"plugin\": true}} to models.json."
            )
        } else if provider.access.stored.is_others_sign_in() {
            format!(
                "auth.json contains another program's sign-in for {name}. To replace it, run `pinion auth logout {name}` first."
            )
        } else {
            return Ok((provider, account));
        };
        Err(Error::Invalid(reason))
    }

    fn installation(&self) -> Result<String> {
        let file = self.models_file.with_file_name(INSTALLATION_FILE);
        if let Some(id) = read_text(&file)?.filter(|id| !id.trim().is_empty()) {
            return Ok(id.trim().into());
        }
        let id = uuid::Uuid::new_v4().to_string();
        let saved = pinion_files::replace(&file, id.as_bytes());
        saved.map(|()| id).map_err(|cause| Error::unwritable(&file, cause))
    }
}

/// Splits `PROVIDER:ACCOUNT`. The case of an account's name does not matter.
fn split_account(reference: &str) -> Result<(&str, Option<String>)> {
    let Some((provider, account)) = reference.split_once(':') else { return Ok((reference, None)) };
    Ok((provider, Some(check_name("account name", account)?.to_lowercase())))
}

/// Makes a URL of `HOST:PORT`, which is how a local server prints its address.
fn completed_address(typed: &str) -> Option<String> {
    let (authority, path) = typed.split_once('/').unwrap_or((typed, "v1"));
    authority.rsplit_once(':')?.1.parse::<u16>().ok().map(|_| format!("http://{authority}/{path}"))
}
