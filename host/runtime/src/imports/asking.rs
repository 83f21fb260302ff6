//! Asks the user for a right that a script lacks. With nobody to ask, the answer is no.

use pinion_sandbox::Error::NeedsPermission;
use wasmtime::component::Accessor;

use super::fs::cannot;
use super::{Host, caller, error, invalid, wait};
use crate::access::{Dialog, Form, HOST_NAME};
use crate::backend::Access;
use crate::backend::Error::Refused;
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::Caller;
use crate::{Capability, Notice, Permission, Right};

/// Nobody can judge more than this at a glance.
const MAX_VALUE_BYTES: usize = 500;

pub(super) async fn request<T>(store: &Accessor<T, Host>, wanted: Capability) -> Result<(), Error> {
    let (caller, dialogs) = (caller(store), store.with(|mut access| access.get().dialogs.clone()));
    let script = caller.script()?;
    let _turn = script.consent.turn.lock().await;
    let Some(wanted) = caller.lacking(wanted)? else { return Ok(()) };
    let (name, words) = (&caller.plugin.manifest().name, wanted.in_words());
    let answer = match caller.environment.ui.as_ref().filter(|_| !script.consent.refused().0.contains(&wanted)) {
        Some(ui) => {
            let text = format!("{:?} asks to {words} ({wanted}).\n\nYour answer is remembered.", script.places.path);
            let title = format!("Grant this to the extension {name}?");
            let dialog = Dialog { title, form: Form::Confirm(text), timeout_ms: None };
            wait(store, dialogs.during(ui.ask(HOST_NAME, dialog))).await.map(|answer| answer == "yes")
        }
        None => None,
    };
    if let Some(Err(cause)) = answer.map(|is_granted| script.consent.note(wanted.clone(), is_granted)) {
        (caller.environment.notices)(Notice::Warning(format!("Your answer to {name} was not saved: {cause}.")));
    }
    if answer == Some(true) {
        return Ok(());
    }
    let remedy = caller.grants().remedy_for_script(&wanted.to_string());
    Err(caller.grants().refuse(format!("The extension {name} was not granted the right to {words}. {remedy}")))
}

impl Caller {
    /// What to ask the user for, unless the script can do without.
    fn lacking(&self, Capability { right, value }: Capability) -> Result<Option<Capability>, Error> {
        let value = match right {
            Right::Read | Right::Write => {
                let (access, verb) =
                    if right == Right::Read { (Access::Read, "read") } else { (Access::Write, "write") };
                let anchored = self.environment.anchored(&value);
                // What the sandbox hides only for where it is can be granted to a script by its name.
                let (real, is_open) =
                    match (self.backend().admit(&anchored, access), self.environment.policy.readable(&anchored)) {
                        (Err(Refused(_)), Err(NeedsPermission { permission: Permission::Read { path }, .. }))
                            if right == Right::Read =>
                        {
                            (path.into(), false)
                        }
                        (admitted, _) => (admitted.map_err(cannot(verb, &value))?, true),
                    };
                if self.grants().names(right, &real)
                    || (is_open && self.plugin.holds(right, |place| self.grants().covers(place, &real)))
                {
                    return Ok(None);
                }
                if right == Right::Read && self.backend().stat(&real).is_err() {
                    return Err(error(ErrorKind::NotFound, format!("Cannot read {value}: No such file or directory.")));
                }
                let place = ["workspace", "temp"].into_iter().find(|place| self.grants().covers(place, &real));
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
