//! SSO's address for tokens cannot be changed, so this stands in for the network and the files.

use bytes::Bytes;
use reqsign_core::{Context, FileRead, HttpSend, Result, StaticEnv};
use serde_json::{Value, json};

use super::*;
use crate::cloud::crypto::Ring;

const CONFIG: &str = "[default]\nsso_session = s\nsso_account_id = 1\nsso_role_name = r\n\
                      [sso-session s]\nsso_region = us-east-1\nsso_start_url = https://example.com\n";

/// Takes each refresh token once, and hands out role keys that have run out already.
#[derive(Debug, Default)]
struct Sso(std::sync::Mutex<Vec<Value>>);

impl HttpSend for Sso {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let (mut used, body) = (self.0.lock().unwrap(), serde_json::from_slice::<Value>(request.body()).ok());
        let answer = match body.map(|body| body["refreshToken"].clone()) {
            Some(token) if used.contains(&token) => json!({"error": "invalid_grant"}),
            Some(token) => {
                used.push(token);
                json!({"accessToken": "renewed", "expiresIn": 3600, "refreshToken": "second"})
            }
            None => {
                let keys = json!({"accessKeyId": "K", "secretAccessKey": "s", "sessionToken": "t", "expiration": 1});
                json!({"roleCredentials": keys})
            }
        };
        Ok(http::Response::new(answer.to_string().into()))
    }
}

impl FileRead for Sso {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        let cache = json!({
            "accessToken": "old", "expiresAt": "2020-01-01T00:00:00Z", "refreshToken": "first",
            "clientId": "c", "clientSecret": "s", "registrationExpiresAt": "2999-01-01T00:00:00Z",
        });
        Ok(match path.rsplit('/').next() {
            Some("config") => CONFIG.into(),
            Some("credentials") => Vec::new(),
            _ => cache.to_string().into(),
        })
    }
}

#[tokio::test]
async fn a_renewed_sso_token_outlives_the_keys_that_it_bought() {
    let env = StaticEnv { home_dir: Some("/home".into()), envs: Default::default() };
    let context = Context::new().with_env(env).with_crypto(Ring);
    let (context, aws) = (context.with_file_read(Sso::default()).with_http_send(Sso::default()), Aws::default());
    for _ in 0..2 {
        let key = aws.credential(&context).await.map(|credential| credential.access_key_id);
        assert_eq!(key.map_err(|refusal| refusal.reason), Ok("K".into()));
    }
}
