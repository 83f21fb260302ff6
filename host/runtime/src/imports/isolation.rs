//! The `isolation` import.

use std::path::Path;
use std::sync::Arc;

use wasmtime::component::{Accessor, Resource};

use super::{Answer, Host, caller, error, hold, process, wait_for_user};
use crate::bindings::additions::isolation;
use crate::bindings::wit::process::{Child, Command};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::{Environment, ScriptSandbox, backend};

impl Caller {
    fn script_sandbox(&self) -> Result<&dyn ScriptSandbox, Error> {
        let sandbox = self.environment.script_sandbox.as_deref();
        sandbox.ok_or_else(|| error(ErrorKind::NotFound, "Extensions have no private folder or sandbox here."))
    }

    /// The caller that serves a path. The session's backend cannot reach a script's private folder.
    pub(super) fn at(&self, path: &str) -> Result<Self, Error> {
        let is_private = |folder: &Path| {
            let is_inside = |real: &Path| real.starts_with(folder);
            is_inside(path.as_ref()) && self.environment.policy.resolve(path).is_ok_and(|real| is_inside(&real))
        };
        let Some(script) = self.plugin.script().filter(|script| is_private(&script.places.private)) else {
            return Ok(self.clone());
        };
        let sandbox = self.script_sandbox()?;
        sandbox.note_lookup(&self.plugin, path.as_ref());
        let backend = script.private_files.get_or_init(|| sandbox.private_files(&self.plugin)).clone();
        let backend = backend.map_err(|reason| error(ErrorKind::Other, reason))?;
        let environment = Environment { backend, folder: None, ..Environment::clone(&self.environment) };
        Ok(Self { environment: Arc::new(environment), ..self.clone() })
    }
}

impl isolation::Host for Instance {
    fn private_folder(&mut self) -> Answer<String> {
        Ok(self.caller.script()?.places.private.to_string_lossy().into())
    }
}

impl<T> isolation::HostWithStore<T> for Host {
    async fn spawn(store: &Accessor<T, Self>, command: Command) -> Answer<Resource<Child>> {
        let (caller, Command { program, args, env, cwd, pipe_stdin, merge_stderr }) = (caller(store), command);
        let (script, environment) = (caller.script()?, &caller.environment);
        let env = caller.readable_variables().chain(env).collect();
        let cwd = Some(environment.policy.workspace().join(cwd.unwrap_or_default()));
        let command = backend::Command { program, args, env, cwd, pipe_stdin, merge_stderr };
        // Setting up a sandbox on a large project is not the script hanging.
        let child = wait_for_user(store, caller.script_sandbox()?.spawn(&caller.plugin, command)).await?;
        _ = script.has_process.set(());
        hold(store, process::handle(child, [None, None], None))
    }
}
