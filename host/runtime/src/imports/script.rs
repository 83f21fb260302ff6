//! The `script` import.

use std::path::Path;

use wasmtime::component::Accessor;

use super::fs::cannot;
use super::{Answer, Host, caller, error, in_own_task, invalid, wait_for_user};
use crate::access::{Dialog, Form, HOST_NAME};
use crate::backend::Access;
use crate::backend::Error::Refused;
use crate::bindings::wit::script::{self, Info, Source};
use crate::bindings::wit::types::{Error, ErrorKind, Translation};
use crate::instance::{Caller, Instance};
use crate::{Capability, Notice, Right, Script};

/// Nobody can judge more than this at a glance.
const MAX_VALUE_BYTES: usize = 500;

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
        let can_be_changed = self.backend().admit(path, Access::Write).is_ok() && !real.is_dir();
        let loaded = script.load(&real, can_be_changed).map_err(cannot("load", path))?;
        let path = real.to_string_lossy().into_owned();
        Ok(loaded.map(|(text, hash)| Source { hash: format!("{hash} {path}"), path, text }))
    }

    /// Returns what to ask the user for, unless the script can do without.
    fn lacking(&self, Capability { right, value }: Capability) -> Result<Option<Capability>, Error> {
        let value = match right {
            Right::Read | Right::Write => {
                let access = if right == Right::Read { Access::Read } else { Access::Write };
                let anchored = self.environment.anchored(&value);
                // What the sandbox hides only for where it is can be granted to a script by its name.
                let (real, is_open) = match self.backend().admit(&anchored, access) {
                    Err(Refused(_))
                        if access == Access::Read
                            && let Some(real) = self.hidden_by_place(&anchored) =>
                    {
                        (real, false)
                    }
                    admitted => (admitted.map_err(cannot(right.name(), &value))?, true),
                };
                if self.holds_by_name(right, &real) || (is_open && self.holds_path(right, &real)) {
                    return Ok(None);
                }
                if right == Right::Read && self.backend().stat(&real).is_err() {
                    return Err(error(ErrorKind::NotFound, format!("Cannot read {value}: No such file or directory.")));
                }
                let place = ["workspace", "temp"].into_iter().find(|place| self.place_covers(place, &real));
                place.map_or_else(|| real.to_string_lossy().into(), Into::into)
            }
            Right::Http => {
                let url = reqwest::Url::parse(&value).map_err(|cause| invalid(format!("{value:?}: {cause}.")))?;
                if self.plugin.may_reach(&value) {
                    return Ok(None);
                }
                url.origin().ascii_serialization()
            }
            _ if self.plugin.may(right, &value) => return Ok(None),
            Right::Rewrite | Right::Prompt | Right::Model => String::new(),
            Right::Env | Right::Replace if value == "*" => return Err(invalid("Ask for one name at a time.")),
            _ => value,
        };
        // The user decides by these words, so they have to mean what they seem to.
        let is_plain = value.len() <= MAX_VALUE_BYTES && value.chars().all(|c| c.escape_debug().len() <= 2 && c >= ' ');
        let wanted = Capability::new(right, value);
        if !is_plain || !self.plugin.asked().covers(&wanted) {
            return Err(invalid(format!("An extension cannot ask for {:?}.", wanted.to_string())));
        }
        Ok(Some(wanted))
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
        let Caller { plugin, environment, .. } = &self.caller;
        Ok(environment.variables.keys().filter(|name| plugin.may(Right::Env, name)).cloned().collect())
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
        let Some(value) = caller(store).environment.variables.get(&name).cloned() else { return Ok(None) };
        request(store, Capability::new(Right::Env, name)).await.map(|()| Some(value))
    }
}

/// Asks the user for a right that the script lacks. With nobody to ask, the answer is no.
async fn request<T>(store: &Accessor<T, Host>, wanted: Capability) -> Answer<()> {
    let caller = caller(store);
    let script = caller.script()?;
    let _turn = script.consent.turn.lock().await;
    let Some(wanted) = caller.lacking(wanted)? else { return Ok(()) };
    let (name, words) = (caller.plugin.name(), wanted.in_words());
    let answer = match caller.environment.ui.as_ref().filter(|_| !script.consent.refused().0.contains(&wanted)) {
        Some(ui) => {
            let text = format!("{:?} asks to {words} ({wanted}).\n\nYour answer is remembered.", script.places.path);
            let title = format!("Grant this to the extension {name}?");
            let dialog = Dialog { title, form: Form::Confirm(text), timeout_ms: None };
            wait_for_user(store, ui.ask(HOST_NAME, dialog)).await.map(|answer| answer == "yes")
        }
        None => None,
    };
    if let Some(Err(cause)) = answer.map(|is_granted| script.consent.note(wanted.clone(), is_granted)) {
        (caller.environment.notices)(Notice::Warning(format!("Your answer to {name} was not saved: {cause}.")));
    }
    if answer == Some(true) {
        return Ok(());
    }
    let remedy = caller.remedy_for_script(&wanted.to_string());
    let message = format!("The extension {name} was not granted the right to {words}. {remedy}");
    Err(caller.refuse(message).into())
}
