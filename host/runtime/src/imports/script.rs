//! The `script` import.

use std::path::Path;

use wasmtime::component::Accessor;

use super::asking::request;
use super::fs::cannot;
use super::{Answer, Host, apart, caller, error, invalid, wait};
use crate::backend::Access;
use crate::bindings::wit::script::{self, Info, Source};
use crate::bindings::wit::types::{Error, ErrorKind, Translation};
use crate::instance::{Caller, Instance};
use crate::{Capability, Right, Script};

impl Caller {
    pub(super) fn script(&self) -> Result<&Script, Error> {
        self.plugin.script().ok_or_else(|| invalid("Only a plugin that runs a source file can do this."))
    }

    /// Modules are this machine's files, wherever the session's tools work.
    fn load(&self, path: &str) -> Result<Option<Source>, Error> {
        let (script, policy) = (self.script()?, &self.environment.policy);
        let Ok(real) = policy.resolve(path) else { return Ok(None) };
        let is_granted = || self.plugin.holds(Right::Read, |place| self.grants().covers(place, &real));
        let is_own = real.starts_with(&script.places.root) || self.grants().names(Right::Read, &real);
        if policy.is_secret(&real) || !(is_own || !policy.hides(&real) && is_granted()) {
            let outside = || error(ErrorKind::Denied, format!("{path} is hidden, or outside the extension's folder."));
            return if real.is_file() { Err(outside()) } else { Ok(None) };
        }
        let can_be_changed = self.backend().admit(path, Access::Write).is_ok() && !real.is_dir();
        let loaded = script.load(&real, can_be_changed).map_err(cannot("load", path))?;
        let path = real.to_string_lossy().into_owned();
        Ok(loaded.map(|(text, hash)| Source { hash: format!("{hash} {path}"), path, text }))
    }
}

impl script::Host for Instance {
    fn describe(&mut self) -> wasmtime::Result<Option<Info>> {
        let (text, policy) = (|path: &Path| path.to_string_lossy().into_owned(), &self.caller.environment.policy);
        Ok(self.caller.plugin.script().map(|Script { places, .. }| Info {
            name: self.caller.plugin.manifest().name.clone(),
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
        Ok(self.caller.load(&path))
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
        let Caller { plugin, environment, .. } = &self.caller;
        Ok(environment.variables.keys().filter(|name| plugin.may(Right::Env, name)).cloned().collect())
    }
}

impl<T> script::HostWithStore<T> for Host {
    async fn request(store: &Accessor<T, Self>, capability: String) -> Answer<()> {
        Ok(async { request(store, capability.parse().map_err(invalid)?).await }.await)
    }

    async fn translate(store: &Accessor<T, Self>, path: String, text: String) -> Answer<Translation> {
        let (caller, dialogs) = (caller(store), store.with(|mut access| access.get().dialogs.clone()));
        let translating = apart(async move {
            let mut translators = caller.script()?.translators.iter();
            let lower = path.to_lowercase();
            let translator = translators.rfind(|it| it.manifest().translates.iter().any(|end| lower.ends_with(end)));
            let none = || invalid(format!("No plugin translates {path}. If one is disabled, enable it."));
            translator.ok_or_else(none)?.translate(&caller.environment, path, text).await.map_err(invalid)
        });
        // The translator may have to be compiled first, which is not the script hanging.
        Ok(wait(store, dialogs.during(translating)).await?)
    }

    async fn variable(store: &Accessor<T, Self>, name: String) -> Answer<Option<String>> {
        let Some(value) = caller(store).environment.variables.get(&name).cloned() else { return Ok(Ok(None)) };
        Ok(request(store, Capability::new(Right::Env, name)).await.map(|()| Some(value)))
    }
}
