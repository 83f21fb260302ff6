//! Credentials where a cloud's own tools leave them. No metadata service is asked unless the user says so.

mod aws;
mod crypto;
mod google;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

pub use aws::Aws;
use bytes::Bytes;
pub use google::Google;
use pinion_runtime::HttpClient;
use reqsign_core::{CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, StaticEnv};

use crate::{MAX_ANSWER_BYTES, REQUEST_TIMEOUT};

/// What credentials are looked for in.
#[derive(Clone)]
pub struct Machine {
    /// The environment variables that are set and not empty.
    pub variables: HashMap<String, String>,
    /// Sends the requests for tokens.
    pub http: Arc<HttpClient>,
}

impl Machine {
    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    fn context(&self) -> Context {
        let env = StaticEnv { home_dir: self.variable("HOME").map(PathBuf::from), envs: self.variables.clone() };
        let context = Context::new().with_env(env).with_crypto(crypto::Ring).with_file_read(self.clone());
        context.with_http_send(self.clone()).with_command_execute(self.clone())
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Machine")
    }
}

impl FileRead for Machine {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        let bytes = tokio::fs::read(path).await;
        let bytes = bytes.map_err(|cause| Error::unexpected(format!("cannot read {path}")).with_source(cause))?;
        Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).into())
    }
}

impl HttpSend for Machine {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign_core::Result<http::Response<Bytes>> {
        let response = self.http.fetch(request.map(Into::into), MAX_ANSWER_BYTES, REQUEST_TIMEOUT).await;
        Ok(response.map_err(|reason| Error::unexpected(reason).set_retryable(true))?.map(Into::into))
    }
}

impl CommandExecute for Machine {
    /// A profile's `credential_process` is the user's own, so it runs outside the sandbox, and not in the workspace.
    async fn command_execute(&self, program: &str, args: &[&str]) -> reqsign_core::Result<CommandOutput> {
        let mut command = tokio::process::Command::new(program);
        command.args(args).env_clear().envs(&self.variables).current_dir(self.variable("HOME").unwrap_or("/"));
        let ended =
            tokio::time::timeout(REQUEST_TIMEOUT * 2, command.stdin(Stdio::null()).kill_on_drop(true).output()).await;
        let output = ended.unwrap_or_else(|late| Err(late.into()));
        let output = output.map_err(|cause| Error::unexpected(format!("{program} failed: {cause}")))?;
        Ok(CommandOutput { status: output.status.code().unwrap_or(1), stdout: output.stdout, stderr: output.stderr })
    }
}

impl From<Error> for crate::Refusal {
    fn from(error: Error) -> Self {
        let mut refusal = Self::from(error.to_string().trim_end_matches('.').to_owned());
        refusal.is_transient = error.is_retryable();
        refusal
    }
}
