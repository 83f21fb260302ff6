//! The `rights` import, and the dialog in which a script gets its rights.

use wasmtime::component::Accessor;

use super::fs::cannot;
use super::{Answer, Host, caller, error, invalid, wait_for_user};
use crate::access::{Dialog, Form, HOST_NAME};
use crate::backend::Access;
use crate::backend::Error::Refused;
use crate::bindings::additions::rights;
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::{Capabilities, Capability, Notice, Right};

/// Nobody can judge a longer value, or more rights, in one dialog.
const MAX_VALUE_BYTES: usize = 500;
const MAX_EXPECTED: usize = 60;

impl Caller {
    /// Returns what to ask the user for, unless the script can do without.
    fn lacking(&self, Capability { right, value }: Capability) -> Result<Option<Capability>, Error> {
        let value = match right {
            Right::Read | Right::Write => match self.at(&value)?.place_to_ask_for(right, &value)? {
                Some(place) => place,
                None => return Ok(None),
            },
            Right::Http if value != "*" => {
                let url = reqwest::Url::parse(&value).map_err(|cause| invalid(format!("{value:?}: {cause}.")))?;
                if self.plugin.may_reach(&value) {
                    return Ok(None);
                }
                url.origin().ascii_serialization()
            }
            _ if self.plugin.may(right, &value) => return Ok(None),
            Right::Rewrite | Right::Prompt | Right::Model | Right::Input => String::new(),
            Right::Env | Right::Replace if value == "*" => return Err(invalid("Request one name at a time.")),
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

    fn place_to_ask_for(&self, right: Right, path: &str) -> Result<Option<String>, Error> {
        let access = if right == Right::Read { Access::Read } else { Access::Write };
        let anchored = self.environment.anchored(path);
        // What the sandbox hides only for where it is can be granted to a script by its name.
        let (real, is_open) = match (self.backend().admit(&anchored, access), access) {
            (Err(Refused(_)), Access::Read) if let Some(real) = self.hidden_by_place(&anchored) => (real, false),
            (admitted, _) => (admitted.map_err(cannot(right.name(), path))?, true),
        };
        if self.holds_by_name(right, &real) || (is_open && self.holds_path(right, &real)) {
            return Ok(None);
        }
        if right == Right::Read && self.backend().stat(&real).is_err() {
            return Err(error(ErrorKind::NotFound, format!("Cannot read {path}: No such file or directory.")));
        }
        let place = ["workspace", "temp"].into_iter().find(|place| self.place_covers(place, &real));
        Ok(Some(place.map_or_else(|| real.to_string_lossy().into(), Into::into)))
    }

    /// Returns an expected right as the user is to read it, unless it is of no use.
    fn expectable(&self, wanted: Capability) -> Option<Capability> {
        match wanted.right {
            Right::Read | Right::Write => ["workspace", "temp"].contains(&&*wanted.value).then_some(wanted),
            Right::Env if self.is_variable_free(&wanted.value) => None,
            Right::Env if !self.environment.variables.contains_key(&wanted.value) => None,
            _ => self.lacking(wanted).ok()?,
        }
    }
}

impl rights::Host for Instance {
    fn expect(&mut self, capabilities: Vec<String>) -> Answer<()> {
        let (caller, script) = (&self.caller, self.caller.script()?);
        let expected = capabilities.iter().filter_map(|text| caller.expectable(text.parse().ok()?));
        *script.consent.expected.lock().unwrap() = expected.take(MAX_EXPECTED).collect();
        Ok(())
    }

    fn holds(&mut self, capability: String) -> wasmtime::Result<bool> {
        Ok(capability.parse().is_ok_and(|wanted| matches!(self.caller.lacking(wanted), Ok(None))))
    }
}

impl<T> rights::HostWithStore<T> for Host {
    async fn request_expected(store: &Accessor<T, Self>) -> Answer<()> {
        let caller = caller(store);
        let _turn = caller.script()?.consent.turn.lock().await;
        ask(store, &caller, None).await
    }
}

/// Asks the user for a right that the script lacks. With nobody to ask, the answer is no.
pub(super) async fn request<T>(store: &Accessor<T, Host>, wanted: Capability) -> Answer<()> {
    let caller = caller(store);
    let consent = &caller.script()?.consent;
    let _turn = consent.turn.lock().await;
    let Some(lacking) = caller.lacking(wanted.clone())? else { return Ok(()) };
    if !consent.refused().covers(&lacking) {
        ask(store, &caller, Some(&lacking)).await?;
    }
    if caller.lacking(wanted)?.is_none() {
        return Ok(());
    }
    consent.missed.lock().unwrap().0.insert(lacking.clone());
    let (name, words, remedy) =
        (caller.plugin.name(), lacking.in_words(), caller.remedy_for_script(&lacking.to_string()));
    Err(caller.refuse(format!("The extension {name} does not have permission to {words}. {remedy}")).into())
}

/// Asks for `needed` and for all that is expected and undecided, in one dialog.
async fn ask<T>(store: &Accessor<T, Host>, caller: &Caller, needed: Option<&Capability>) -> Answer<()> {
    let (script, name) = (caller.script()?, caller.plugin.name());
    let consent = &script.consent;
    let expected = consent.expected.lock().unwrap().beyond(&caller.plugin.held()).beyond(&consent.refused());
    let asked = expected.0.into_iter().chain(needed.cloned()).collect::<Capabilities>().widest();
    let ui = caller.environment.ui.as_ref().filter(|_| !asked.0.is_empty() && !consent.is_postponed());
    let Some(ui) = ui else { return Ok(()) };
    let lines: Vec<_> = asked.0.iter().map(|it| format!("- {} ({it})", it.in_words())).collect();
    let text = format!(
        "{:?} requests permission to:\n{}\n\nYour answer is remembered. To decide later, cancel.",
        script.places.path,
        lines.join("\n")
    );
    let title = format!("Grant this to the extension {name}?");
    let dialog = Dialog { title, form: Form::Confirm(text), timeout_ms: None };
    let answer = wait_for_user(store, ui.ask(HOST_NAME, dialog)).await;
    consent.postpone(answer.is_none());
    if let Some(Err(cause)) = answer.map(|answer| consent.note(asked, answer == "yes")) {
        (caller.environment.notices)(Notice::Warning(format!("Your answer to {name} was not saved: {cause}.")));
    }
    Ok(())
}
