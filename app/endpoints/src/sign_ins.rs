//! The tokens of endpoints. Each belongs to a name and a URL, and is sent nowhere else.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_agent::async_trait;
use pinion_auth::{ResourceSignIn, SignInUi};
use pinion_config::{Context, ENDPOINT_AUTH_FILE, edit, read_json};
use pinion_error::{Error, Result};
use pinion_runtime::access::{Dialog, Display, Form, Tone, UiNotice};
use pinion_runtime::{HttpClient, Ui};
use pinion_types::Object;
use serde_json::json;

/// One endpoint's place in the file.
#[derive(Clone)]
pub(crate) struct SignIn {
    file: PathBuf,
    key: String,
}

impl SignIn {
    pub fn of(agent_dir: &Path, name: &str, url: &str) -> Self {
        Self { file: agent_dir.join(ENDPOINT_AUTH_FILE), key: format!("{name} {url}") }
    }

    pub fn read(&self) -> Result<Option<ResourceSignIn>> {
        let entry = read_json::<Object>(&self.file)?.shift_remove(&self.key);
        Ok(entry.and_then(|entry| serde_json::from_value(entry).ok()))
    }

    pub async fn save(&self, signed_in: Option<&ResourceSignIn>) -> Result<()> {
        let _lock = edit::lock_secret(&self.file).await?;
        edit::set_secrets(&self.file, [(&*self.key, signed_in.map(|it| json!(it)))])
    }

    /// A token other than `spent`, if there is one to be had. An error is the end of a sentence.
    pub async fn renew(&self, spent: String, http: &Arc<HttpClient>) -> Result<Option<String>, String> {
        let (own, http) = (self.clone(), http.clone());
        // An abort must not come between spending the old token and saving the new.
        let renewing = tokio::spawn(async move {
            let _lock = edit::lock_secret(&own.file).await.map_err(Error::clause)?;
            // Another request or process may have done it meanwhile.
            let old = match own.read().map_err(Error::clause)? {
                Some(old) if old.tokens.access == spent => old,
                other => return Ok(other.map(|other| other.tokens.access)),
            };
            let new = match old.renewed(&http).await {
                Ok(new) => new,
                Err(refusal) if refusal.is_transient => {
                    return Err(format!("its sign-in could not be renewed, because {}", refusal.reason));
                }
                Err(_) => return Ok(None),
            };
            edit::set_secrets(&own.file, [(&*own.key, Some(json!(new)))]).map_err(Error::clause)?;
            Ok(Some(new.tokens.access))
        });
        renewing.await.map_err(|cause| cause.to_string())?
    }
}

/// Takes the user through a sign-in in whatever front end there is.
pub(crate) struct SignInPrompt<'a> {
    pub context: &'a Context,
    pub ui: Option<&'a dyn Ui>,
    pub plugin: &'a str,
    pub endpoint: &'a str,
}

#[async_trait]
impl SignInUi for SignInPrompt<'_> {
    fn visit(&self, url: &str, _: Option<&str>) {
        let text = format!("Sign in to {} on this page:\n{url}", self.endpoint);
        let Some(ui) = self.ui else { return self.context.inform(text) };
        ui.show(self.plugin, Display::Notice(UiNotice { text, tone: Tone::Info }));
        ui.visit(url);
    }

    async fn pasted(&self) -> Option<String> {
        let title = "Waiting for the browser. If it cannot reach this machine, paste the URL it redirects to.";
        let dialog = Dialog { title: title.into(), form: Form::Input("http://127.0.0.1:…".into()), timeout_ms: None };
        self.ui?.ask(self.plugin, dialog).await
    }
}
