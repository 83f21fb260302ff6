//! Whether a provider can be asked, and what to tell the user if not.

use pinion_types::Model;

use super::Registry;
use super::access::{Cloud, Credential};
use super::provider::Provider;
use super::secret::Secret;
use crate::Variables;

impl Provider {
    /// `base_url` with its variables put in. A plugin could learn any variable that way, so its own stays as it is.
    pub fn address(&self, base_url: &str, variables: &Variables) -> Result<String, String> {
        let expanded = if self.is_plugins { None } else { Secret::from(base_url.to_owned()).expand(variables)? };
        let url = expanded.as_deref().unwrap_or(base_url).trim_end_matches('/');
        let path = url.splitn(4, '/').nth(3).map_or("", |path| &url[url.len() - path.len() - 1..]);
        let missing = self.access.base_path.as_ref().and_then(|usual| usual.strip_prefix(path));
        Ok(url.to_owned() + missing.filter(|rest| rest.starts_with('/')).unwrap_or_default())
    }
}

impl Registry {
    /// Whether the user has set it up. Only then are its models listed, or chosen without its name.
    pub(super) fn is_ready(&self, provider: &Provider) -> bool {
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
            let other = if access.stored.is_others_sign_in() { " Its sign-in in auth.json is another program's." } else { "" };
            format!("The provider {name} has no key: {cause}. Set it, {cloud}run `pinion auth login {name}`, or give it an apiKey in {file}.{other}")
        })?;
        let missing =
            |cause| format!("The provider {name} has no address: {cause}. Set it, or give it a baseUrl in {file}.");
        provider.address(&model.base_url, &variables).map(drop).map_err(missing)
    }

    /// Where the provider's credential comes from, in words that hold no secret.
    pub(super) fn source(&self, provider: &Provider) -> Option<String> {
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
}
