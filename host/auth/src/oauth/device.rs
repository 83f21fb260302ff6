//! Signing in with a code that the user enters on any device.

use std::time::Duration;

use pinion_runtime::HttpClient;
use tokio::time::{sleep, timeout};

use super::{OAuth, SignInUi, Tokens, protected, seconds, text};

const GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const USUAL_INTERVAL: u64 = 5;
const USUAL_LIFETIME: u64 = 900;

pub(super) async fn sign_in(oauth: &OAuth, url: &str, http: &HttpClient, ui: &dyn SignInUi) -> Result<Tokens, String> {
    let client = oauth.client_id.as_deref().unwrap_or_default();
    let scope = Vec::from_iter(oauth.scope.as_deref().map(|scope| ("scope", scope)));
    let offer = oauth.post(http, url, client, &scope).await.map_err(|refusal| refusal.reason)?;
    let page = text(&offer, "verification_uri_complete").or_else(|_| text(&offer, "verification_uri"))?;
    ui.visit(protected(page)?.as_str(), Some(text(&offer, "user_code")?));

    let form = [("grant_type", GRANT), ("device_code", text(&offer, "device_code")?)];
    let polling = async {
        let mut interval = seconds(&offer["interval"]).unwrap_or(USUAL_INTERVAL).max(1);
        loop {
            sleep(Duration::from_secs(interval)).await;
            match oauth.post(http, &oauth.token_url, client, &form).await {
                Ok(answer) => return oauth.first_tokens(&answer, client),
                Err(refusal) if refusal.code == "authorization_pending" => {}
                Err(refusal) if refusal.code == "slow_down" || refusal.is_passing => interval += USUAL_INTERVAL,
                Err(refusal) => return Err(refusal.reason),
            }
        }
    };
    let lifetime = Duration::from_secs(seconds(&offer["expires_in"]).unwrap_or(USUAL_LIFETIME));
    timeout(lifetime, polling).await.map_err(|_| "the code ran out before it was entered")?
}
