//! The `script` import.

use std::path::Path;

use wasmtime::component::Accessor;

use super::fs::cannot;
use super::rights::request;
use super::{Answer, Host, caller, error, in_own_task, invalid, wait_for_user};
use crate::bindings::wit::script::{self, Info, Source};
use crate::bindings::wit::types::{Error, ErrorKind, Translation};
use crate::instance::{Caller, Instance};
use crate::{Capability, Right, Script};

/// These variables describe the terminal, the language and the user's programs, and hold no secret.
const FREE_VARIABLES: &str = "CI COLORFGBG COLORTERM COLUMNS EDITOR FORCE_COLOR LANG LANGUAGE LINES LOGNAME NODE_ENV \
    NO_COLOR PATH PI_OFFLINE SHELL TERM TERM_PROGRAM TERM_PROGRAM_VERSION TMUX TZ USER VISUAL";

impl Caller {
    pub(super) fn script(&self) -> Result<&Script, Error> {
        self.plugin.script().ok_or_else(|| invalid("Only a plugin that runs a source file can do this."))
    }

    /// Modules are this machine's files, wherever the session's tools work.
    fn load(&self, path: &str) -> Result<Option<Source>, Error> {
        let (script, policy) = (self.script()?, &self.environment.policy);
        let Ok(real) = policy.resolve(path) else { return Ok(None) };
        let is_granted = || self.holds_path(Right::Read, &real);
        let is_own = real.starts_with(&script.places.root) || self.holds_by_name(Right::Read, &real);
        if policy.is_secret(&real) || !(is_own || !policy.hides(&real) && is_granted()) {
            let outside = || error(ErrorKind::Denied, format!("{path} is hidden, or outside the extension's folder."));
            return if real.is_file() { Err(outside()) } else { Ok(None) };
        }
        let can_be_changed = policy.writable(path).is_ok() && !real.is_dir();
        let loaded = script.load(&real, can_be_changed).map_err(cannot("load", path))?;
        let path = real.to_string_lossy().into_owned();
        Ok(loaded.map(|(text, hash)| Source { hash: format!("{hash} {path}"), path, text }))
    }

    pub(super) fn is_variable_free(&self, name: &str) -> bool {
        FREE_VARIABLES.split_whitespace().any(|free| free == name) || name.starts_with("LC_")
    }

    /// Only a grant that names it opens a variable that may be a model's key.
    fn holds_variable(&self, name: &str) -> bool {
        let is_named = || self.plugin.held().0.contains(&Capability::new(Right::Env, name));
        self.plugin.may(Right::Env, name) && (!name.ends_with("_API_KEY") || is_named())
    }

    /// The variables that are set, and that the script can read without asking.
    pub(super) fn readable_variables(&self) -> impl Iterator<Item = (String, String)> {
        let all = self.environment.variables.iter();
        let readable = all.filter(|(name, _)| self.is_variable_free(name) || self.holds_variable(name));
        readable.map(|(name, value)| (name.clone(), value.clone()))
    }
}

impl script::Host for Instance {
    fn describe(&mut self) -> wasmtime::Result<Option<Info>> {
        let (text, policy) = (|path: &Path| path.to_string_lossy().into_owned(), &self.caller.environment.policy);
        Ok(self.caller.plugin.script().map(|Script { places, .. }| Info {
            name: self.caller.plugin.name().to_owned(),
            path: text(&places.path),
            root: text(&places.root),
            home: policy.resolve("~").ok().as_deref().map(text),
            temp_dir: text(self.caller.backend().temp_dir()),
            agent_dir: text(&places.agent_dir),
            os: std::env::consts::OS.into(),
            arch: std::env::consts::ARCH.into(),
        }))
    }

    fn load(&mut self, path: String) -> Answer<Option<Source>> {
        Ok(self.caller.load(&path)?)
    }

    fn recall(&mut self, key: String) -> wasmtime::Result<Option<Vec<u8>>> {
        let plugin = &self.caller.plugin;
        Ok(plugin.script().zip(plugin.code_hash()).and_then(|(script, code)| script.cache.recall(code, &key)))
    }

    fn keep(&mut self, key: String, data: Vec<u8>) -> wasmtime::Result<()> {
        if let Some((script, code)) = self.caller.plugin.script().zip(self.caller.plugin.code_hash()) {
            script.cache.keep(code, &key, &data);
        }
        Ok(())
    }

    fn variables(&mut self) -> wasmtime::Result<Vec<String>> {
        let readable = self.caller.script().is_ok().then(|| self.caller.readable_variables());
        Ok(readable.into_iter().flatten().map(|(name, _)| name).collect())
    }
}

impl<T> script::HostWithStore<T> for Host {
    async fn request(store: &Accessor<T, Self>, capability: String) -> Answer<()> {
        request(store, capability.parse::<Capability>()?).await
    }

    async fn translate(store: &Accessor<T, Self>, path: String, text: String) -> Answer<Translation> {
        let caller = caller(store);
        let translating = in_own_task(async move {
            caller.script()?;
            let mut translators = caller.plugin.translators.iter();
            let lower = path.to_lowercase();
            let translator = translators.rfind(|it| it.manifest().translates.iter().any(|end| lower.ends_with(end)));
            let none = || invalid(format!("No plugin translates {path}. If one is disabled, enable it."));
            Caller::new(translator.ok_or_else(none)?, &caller.environment).translate(path, text).await.map_err(invalid)
        });
        // The translator may have to be compiled first, which is not the script hanging.
        Ok(wait_for_user(store, translating).await??)
    }

    async fn variable(store: &Accessor<T, Self>, name: String) -> Answer<Option<String>> {
        let caller = caller(store);
        let Some(value) = caller.environment.variables.get(&name).cloned() else { return Ok(None) };
        if caller.script().is_ok() && caller.is_variable_free(&name) {
            return Ok(Some(value));
        }
        request(store, Capability::new(Right::Env, &*name)).await?;
        Ok(caller.holds_variable(&name).then_some(value))
    }
}
