//! The profiles that `aws login` writes, which reqsign does not know.
//!
//! Each renewal replaces the refresh token in the CLI's cache. So pinion only reads that, and has the CLI renew it.

use reqsign_aws_v4::{Credential, Profile, SharedConfig};
use reqsign_core::{Context, SigningCredential};
use serde::Deserialize;
use serde_json::Value;

use super::sha256_hex;
use crate::Refusal;

const SESSION: &str = "login_session";
/// AWS's SDKs prefer each of these to a login.
const EARLIER_SOURCES: [&str; 5] =
    ["aws_access_key_id", "web_identity_token_file", "credential_process", "sso_session", "sso_start_url"];
const MAX_ROLES: usize = 8;

/// A login's keys, as the cache has them or as the CLI prints them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Keys {
    #[serde(alias = "AccessKeyId")]
    access_key_id: String,
    #[serde(alias = "SecretAccessKey")]
    secret_access_key: String,
    #[serde(alias = "SessionToken")]
    session_token: String,
    #[serde(alias = "Expiration")]
    expires_at: String,
}

/// Returns `None` if the user's credentials are of another kind.
pub(super) async fn credential(context: &Context) -> Result<Option<Credential>, Refusal> {
    let has_keys = context.env_var("AWS_ACCESS_KEY_ID").and(context.env_var("AWS_SECRET_ACCESS_KEY")).is_some();
    let Some(profile) = SharedConfig::new().load(context).await.ok().filter(|_| !has_keys) else { return Ok(None) };
    let Some(source) = login_profile(context, profile.clone()).await else { return Ok(None) };
    // The cache has the keys of the login itself, and not those of a role.
    if source.name() == profile.name()
        && let Some(credential) = cached(context, &source).await
    {
        return Ok(Some(credential));
    }
    let (name, source) = (profile.name(), source.name());
    let arguments = ["configure", "export-credentials", "--format", "process", "--profile", name];
    let output = context.command_execute("aws", &arguments).await.map_err(|_| {
        format!(
            "the AWS profile {name} needs the AWS CLI to renew its login, but `aws` failed to start. Add it to PATH, \
             or run `aws login --profile {source}`"
        )
    })?;
    let exported = serde_json::from_slice(&output.stdout).ok().filter(|_| output.status == 0).and_then(parse);
    let expired = || format!("the login of the AWS profile {name} was not renewed. Run `aws login --profile {source}`");
    Ok(Some(exported.ok_or_else(expired)?))
}

/// Returns `profile`, or the one that its chain of roles begins with, if that has a login.
async fn login_profile(context: &Context, mut profile: Profile) -> Option<Profile> {
    for _ in 0..MAX_ROLES {
        let Some(source) = profile.get("role_arn").and(profile.get("source_profile")) else { break };
        profile = SharedConfig::new().with_profile(source).load(context).await.ok()?;
    }
    let has = |key: &str| profile.get(key).is_some();
    (has(SESSION) && !EARLIER_SOURCES.into_iter().any(has)).then_some(profile)
}

async fn cached(context: &Context, profile: &Profile) -> Option<Credential> {
    let folder = context.env_var("AWS_LOGIN_CACHE_DIRECTORY").unwrap_or_else(|| "~/.aws/login/cache".into());
    let file = format!("{}/{}.json", context.expand_home_dir(&folder)?, sha256_hex(profile.get(SESSION)?.as_bytes()));
    let mut cache: Value = serde_json::from_slice(&context.file_read(&file).await.ok()?).ok()?;
    parse(cache.get_mut("accessToken")?.take()).filter(Credential::is_valid)
}

fn parse(keys: Value) -> Option<Credential> {
    let Keys { access_key_id, secret_access_key, session_token, expires_at } = serde_json::from_value(keys).ok()?;
    let expires_in = Some(expires_at.parse().ok()?);
    Some(Credential { access_key_id, secret_access_key, session_token: Some(session_token), expires_in })
}
