//! Makes the endpoint for one request: its address, with a credential that is valid now.

use std::sync::Arc;

use pinion_agent::{Failure, FailureKind};
use pinion_auth::{Aws, Google, Machine, Refusal};
use pinion_runtime::{AuthScheme, Endpoint, HttpClient};
use pinion_types::Model;

use super::Registry;
use crate::access::{Cloud, Credential};
use crate::provider::Provider;
use crate::secret::Secret;

impl Registry {
    /// Makes the endpoint for a request. Also returns the model as its adapter is to see it.
    pub async fn connect(
        &self,
        model: &Model,
        scheme: &AuthScheme,
        http: &Arc<HttpClient>,
    ) -> Result<(Endpoint, Model), Failure> {
        if model.base_url.is_empty() && *scheme == AuthScheme::None {
            return Ok((Endpoint::default(), model.clone()));
        }
        let connected = match self.providers.get(&model.provider) {
            Some(provider) => self.try_connect(provider, model, scheme, http).await,
            None => Err(format!("it is no longer in {}", self.models_file.display()).into()),
        };
        connected.map_err(|refusal| Failure {
            kind: if refusal.is_transient { FailureKind::Transient } else { FailureKind::Fatal },
            message: format!("The provider {} cannot be used: {}.", model.provider, refusal.reason.trim_end()),
            retry_after: None,
        })
    }

    /// A provider's key or token, for a server that takes it. An error is the end of a sentence.
    pub async fn bearer_token(&self, name: &str, http: &Arc<HttpClient>) -> Result<String, String> {
        use Credential::{Bearer, Configured, Given, SignIn, Stored};
        let provider = self.providers.get(name).ok_or(format!("unknown provider {name}"))?;
        let variables = &*provider.access.variables(&self.variables);
        let no_key = |cause| format!("the provider {name} has no key, because {cause}");
        match (provider.access.credential(variables).map_err(no_key)?, provider.access.oauth()?) {
            (Given(key) | Configured(key) | Stored(key) | Bearer(key), _) => {
                key.resolve(variables).await.map_err(no_key)
            }
            (SignIn, Some(oauth)) => self.store.token(name, oauth, http).await.map_err(|it| no_key(it.reason)),
            _ => Err(format!("the provider {name} has no key that can be sent as a token")),
        }
    }

    pub(crate) fn session_header(&self, provider: &str) -> Option<&str> {
        self.providers.get(provider)?.access.session_header.as_deref()
    }

    pub(crate) async fn try_connect(
        &self,
        provider: &Provider,
        model: &Model,
        scheme: &AuthScheme,
        http: &Arc<HttpClient>,
    ) -> Result<(Endpoint, Model), Refusal> {
        let (access, mut model) = (&provider.access, model.clone());
        let variables = &*access.variables(&self.variables);
        let no_key = |cause| format!("it has no key, because {cause}");
        let credential = access.credential(variables).map_err(no_key)?;
        let machine = || Machine { variables: variables.texts(), http: http.clone() };
        let set =
            access.compat.iter().filter_map(|(key, value)| Some((key.clone(), value.expand(variables).ok()??.into())));
        model.compat.extend(set);
        model.base_url = provider.address(&model.base_url, variables)?;
        let region = match access.cloud {
            Some(Cloud::Aws(_)) => Aws::region(&machine(), &model.base_url, &model.id).await?,
            _ => String::new(),
        };
        model.base_url = model.base_url.replace("{region}", &region);
        if matches!(credential, Credential::Cloud { cloud: Cloud::Google, .. }) {
            model.base_url = Google::address(&model.base_url, |name| variables.text(name))?;
        }

        let in_file = |cause| format!("{cause}. See {}", self.models_file.display());
        let mut endpoint = Endpoint::new(&model.base_url).map_err(in_file)?;
        let resolve = async |key: &Secret| key.resolve(variables).await.map_err(no_key);
        let key = match credential {
            Credential::Given(key) | Credential::Configured(key) => Some((scheme, resolve(key).await?)),
            Credential::Stored(key) => {
                Some((scheme, access.cache.stored_output.get_or_try_init(|| resolve(key)).await?.clone()))
            }
            Credential::Bearer(token) => Some((&AuthScheme::Bearer, resolve(token).await?)),
            Credential::SignIn => {
                let oauth = access.oauth()?.expect("a sign-in counts only with that");
                model.compat.extend(oauth.compat.clone());
                Some((&AuthScheme::Bearer, self.store.token(provider.id(), oauth, http).await?))
            }
            Credential::Cloud { cloud: Cloud::Google, .. } => {
                let (token, payer) = access.cache.google.token(&machine()).await?;
                payer.iter().try_for_each(|project| endpoint.set_header(Google::PAYER_HEADER, project))?;
                Some((&AuthScheme::Bearer, token))
            }
            Credential::Cloud { cloud: Cloud::Aws(service), .. } => {
                let (signer, secrets) = access.cache.aws.signer(&machine(), service, &region).await?;
                endpoint.set_signer(signer, secrets);
                None
            }
            Credential::NotNeeded => None,
        };
        match (key, &access.bearer_header) {
            (None, _) => {}
            (Some((_, key)), Some(header)) => {
                endpoint.set_key(&AuthScheme::None, &key)?;
                endpoint.set_header(header, &format!("Bearer {key}"))?;
            }
            (Some((scheme, key)), None) => {
                let schemes = [scheme].into_iter().chain(access.auth_header.then_some(&AuthScheme::Bearer));
                schemes.into_iter().try_for_each(|scheme| endpoint.set_key(scheme, &key))?;
            }
        }
        for (name, value) in access.headers.iter().chain(access.model_headers.get(&model.id).into_iter().flatten()) {
            let value = value.resolve(variables).await;
            let value = value.map_err(|cause| format!("its header {name} has no value, because {cause}"))?;
            endpoint.set_header(name, &value).map_err(in_file)?;
        }
        Ok((endpoint, model))
    }
}
