//! Signing in with a code that the user enters on any device.

use std::time::Duration;

use oauth2::{DeviceAuthorizationUrl, Scope, StandardDeviceAuthorizationResponse};
use pinion_runtime::HttpClient;
use tokio::time::{sleep, timeout};

use super::{OAuth, Refusal, SignInUi, Tokens, Transport, protected};

const MAX_POLL_INTERVAL: Duration = Duration::from_secs(60);
/// The `oauth2` crate would end the wait only after its next sleep, and in words of its own.
const NO_DEADLINE: Option<Duration> = Some(Duration::from_secs(u32::MAX as u64));

pub(super) async fn sign_in(oauth: &OAuth, url: &str, http: &HttpClient, ui: &dyn SignInUi) -> Result<Tokens, Refusal> {
    let (id, transport) = (oauth.client_id.as_deref().unwrap_or_default(), Transport { oauth, http });
    let client = oauth.client(id)?.set_device_authorization_url(DeviceAuthorizationUrl::from_url(protected(url)?));
    let request = client.exchange_device_code().add_scopes(oauth.scope.clone().map(Scope::new));
    let code: StandardDeviceAuthorizationResponse = request.request_async(&transport).await?;
    ui.visit(code.verification_uri(), Some(code.user_code().secret()));
    let polling = async {
        sleep(code.interval()).await;
        let request = client.exchange_device_access_token(&code).set_max_backoff_interval(MAX_POLL_INTERVAL);
        request.request_async(&transport, sleep, NO_DEADLINE).await
    };
    let answer = timeout(code.expires_in(), polling).await;
    Ok(oauth.first_tokens(&answer.map_err(|_| "the code expired before it was entered".to_owned())??, id)?)
}
