//! AWS's variables, profiles and roles, and SigV4.

use std::sync::Arc;

use pinion_agent::async_trait;
use pinion_runtime::Signer;
use reqsign_aws_v4::{Credential, DefaultCredentialProvider, PercentEncodingMode, RequestSigner, SharedConfig};
use reqsign_core::{Context, ProvideCredential, SignRequest, SigningCredential};
use ring::digest::{SHA256, digest};
use tokio::sync::Mutex;

use super::Machine;
use crate::Refusal;

const USUAL_REGION: &str = "us-east-1";

/// Holds a credential until it runs out.
#[derive(Default)]
pub struct Aws(Mutex<Option<Credential>>);

impl Aws {
    /// Any of these shows that the user means AWS's credentials to be used.
    pub const VARIABLES: [&str; 5] = [
        "AWS_PROFILE",
        "AWS_ACCESS_KEY_ID",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    ];

    /// The region in AWS's own address, else in an ARN, else the user's.
    pub async fn region(machine: &Machine, url: &str, resource: &str) -> Result<String, Refusal> {
        let is_region = |name: &&str| {
            let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
            is_plain && name.matches('-').count() >= 2 && name.ends_with(|c: char| c.is_ascii_digit())
        };
        let in_url = url.split_once(".amazonaws.com").and_then(|(host, _)| host.rsplit('.').find(is_region));
        let in_arn = resource.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2)).filter(is_region);
        let region =
            match in_url.or(in_arn).or(machine.variable("AWS_REGION")).or(machine.variable("AWS_DEFAULT_REGION")) {
                Some(region) => region.into(),
                None => SharedConfig::new().load(&machine.context()).await?.region().unwrap_or(USUAL_REGION).to_owned(),
            };
        if is_region(&&*region) { Ok(region) } else { Err(format!("{region:?} is no AWS region").into()) }
    }

    /// What signs requests to `service`, and the secrets that it uses.
    pub async fn signer(
        &self,
        machine: &Machine,
        service: &str,
        region: &str,
    ) -> Result<(Arc<dyn Signer>, Vec<String>), Refusal> {
        let (mut held, context) = (self.0.lock().await, machine.context());
        let credential = match held.clone().filter(|held| held.expires_in.is_some() && held.is_valid()) {
            Some(credential) => credential,
            None => {
                let asks_metadata = machine.variable("AWS_EC2_METADATA_DISABLED") == Some("false");
                let sources = DefaultCredentialProvider::builder();
                let sources = if asks_metadata { sources } else { sources.no_imds() };
                let found = sources.build().provide_credential(&context).await?;
                let none = "no AWS credentials were found. Check AWS_PROFILE, or run `aws sso login`";
                held.insert(found.ok_or(none.to_owned())?).clone()
            }
        };
        let secrets = credential.session_token.iter().chain([&credential.secret_access_key]).cloned().collect();
        // Every service but S3 signs a path that is encoded once more.
        let signer = RequestSigner::new(service, region).with_percent_encoding_mode(PercentEncodingMode::Double);
        Ok((Arc::new(SigV4 { context, signer, credential }), secrets))
    }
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
        let hash: String = digest(&SHA256, body).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        head.headers.insert("x-amz-content-sha256", hash.try_into().expect("it is hex"));
        let signed = self.signer.sign_request(&self.context, head, Some(&self.credential), None).await;
        signed.map_err(|cause| format!("The request cannot be signed: {cause}."))
    }
}
