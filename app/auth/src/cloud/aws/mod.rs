//! AWS's variables, profiles and roles, and SigV4.

mod login;
mod region;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use pinion_agent::async_trait;
use pinion_runtime::Signer;
use reqsign_aws_v4::{Credential, DefaultCredentialProvider, PercentEncodingMode, RequestSigner};
use reqsign_core::{Context, ProvideCredential, SignRequest, SigningCredential};
use ring::digest::{SHA256, digest};
use tokio::sync::Mutex;

use super::Machine;
use crate::Refusal;

/// Holds a credential until it runs out.
#[derive(Default)]
pub struct Aws {
    held: Mutex<Option<Credential>>,
    /// It is kept, because only it has the newest refresh token of an SSO session.
    sources: OnceLock<DefaultCredentialProvider>,
}

impl Aws {
    /// Any of these shows that the user means AWS's credentials to be used.
    pub const VARIABLES: [&str; 5] = [
        "AWS_PROFILE",
        "AWS_ACCESS_KEY_ID",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    ];

    /// The region in AWS's own address, else in an ARN, else the user's if it can serve `resource`.
    pub async fn region(machine: &Machine, url: &str, resource: &str) -> Result<String, Refusal> {
        region::choose(machine, url, resource).await
    }

    /// What signs requests to `service`, and the secrets that it uses.
    pub async fn signer(
        &self,
        machine: &Machine,
        service: &str,
        region: &str,
    ) -> Result<(Arc<dyn Signer>, Vec<String>), Refusal> {
        let context = machine.context();
        let credential = self.credential(&context).await?;
        let secrets = credential.session_token.iter().chain([&credential.secret_access_key]).cloned().collect();
        // Every service but S3 signs a path that is encoded once more.
        let signer = RequestSigner::new(service, region).with_percent_encoding_mode(PercentEncodingMode::Double);
        Ok((Arc::new(SigV4 { context, signer, credential }), secrets))
    }

    async fn credential(&self, context: &Context) -> Result<Credential, Refusal> {
        let mut held = self.held.lock().await;
        if let Some(credential) = held.clone().filter(|held| held.expires_in.is_some() && held.is_valid()) {
            return Ok(credential);
        }
        let sources = self.sources.get_or_init(|| {
            let asks_metadata = context.env_var("AWS_EC2_METADATA_DISABLED").as_deref() == Some("false");
            let sources = DefaultCredentialProvider::builder();
            if asks_metadata { sources } else { sources.no_imds() }.build()
        });
        let found = match login::credential(context).await? {
            Some(credential) => Some(credential),
            None => sources.provide_credential(context).await?,
        };
        let none = "no AWS credentials were found. Check AWS_PROFILE, or run `aws login` or `aws sso login`";
        Ok(held.insert(found.ok_or(none.to_owned())?).clone())
    }
}

fn sha256_hex(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

struct SigV4 {
    context: Context,
    signer: RequestSigner,
    credential: Credential,
}

#[async_trait]
impl Signer for SigV4 {
    async fn sign(&self, head: &mut http::request::Parts, body: &[u8]) -> Result<(), String> {
        let reserved = |name: &&http::HeaderName| name.as_str().starts_with("x-amz-") || *name == "authorization";
        let names: Vec<_> = head.headers.keys().filter(reserved).cloned().collect();
        names.into_iter().for_each(|name| _ = head.headers.remove(name));
        // AWS takes a run of blanks for one, and the signer does not.
        for value in head.headers.values_mut().filter(|value| value.as_bytes().windows(2).any(|pair| pair == b"  ")) {
            let words: Vec<_> = value.as_bytes().split(|byte| *byte == b' ').filter(|word| !word.is_empty()).collect();
            *value = words.join(&b' ').try_into().expect("it has only lost blanks");
        }
        head.headers.insert("x-amz-content-sha256", sha256_hex(body).try_into().expect("it is hex"));
        let signed = self.signer.sign_request(&self.context, head, Some(&self.credential), None).await;
        signed.map_err(|cause| format!("The request cannot be signed: {cause}."))
    }
}
