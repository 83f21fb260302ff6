//! Keys by name, and the actions that they are bound to.

pub mod actions;

use std::collections::HashMap;

use serde_json::{Map, Value};
use termina::event::{KeyCode, KeyEvent, Modifiers};

const MODIFIERS: [(&str, Modifiers); 4] =
    [("ctrl", Modifiers::CONTROL), ("alt", Modifiers::ALT), ("shift", Modifiers::SHIFT), ("super", Modifiers::SUPER)];
const NAMED: [(&str, KeyCode); 18] = [
    ("escape", KeyCode::Escape),
    ("esc", KeyCode::Escape),
    ("enter", KeyCode::Enter),
    ("return", KeyCode::Enter),
    ("tab", KeyCode::Tab),
    ("space", KeyCode::Char(' ')),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("insert", KeyCode::Insert),
    ("clear", KeyCode::KeypadBegin),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageUp", KeyCode::PageUp),
    ("pageDown", KeyCode::PageDown),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
];

/// A key with its modifiers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// The key's name in one spelling, such as `ctrl+alt+shift+x`.
    pub name: String,
    /// The character that the key types.
    pub text: Option<char>,
}

impl Key {
    /// Reads a name as people write it, with modifiers in any order and in any case.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        let (mut rest, mut held) = (&*name, Modifiers::NONE);
        while let Some((first, after)) = rest.split_once('+').filter(|(_, after)| !after.is_empty()) {
            held |= MODIFIERS.iter().find(|(known, _)| *known == first)?.1;
            rest = after;
        }
        let named = NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(rest)).map(|(_, code)| *code);
        let function = || rest.strip_prefix('f')?.parse().ok().filter(|number| (1..=12).contains(number));
        let code =
            named.or_else(|| function().map(KeyCode::Function)).or_else(|| rest.parse().ok().map(KeyCode::Char))?;
        Self::of(KeyEvent::new(code, held), false)
    }

    pub(crate) fn of(KeyEvent { code, modifiers: mut held, .. }: KeyEvent, is_control_code: bool) -> Option<Self> {
        let types = !held.intersects(Modifiers::CONTROL | Modifiers::ALT | Modifiers::SUPER);
        let text = match code {
            KeyCode::Char(c) if types && !c.is_control() => {
                Some(if held.contains(Modifiers::SHIFT) { c.to_ascii_uppercase() } else { c })
            }
            _ => None,
        };
        let code = match code {
            KeyCode::BackTab => KeyCode::Tab,
            // The parser names these four codes by the digits that also send them.
            KeyCode::Char(c @ '4'..='7') if is_control_code => {
                KeyCode::Char(['\\', ']', '^', '-'][c as usize - '4' as usize])
            }
            KeyCode::Char(c) if c.is_ascii_uppercase() => {
                held |= Modifiers::SHIFT;
                KeyCode::Char(c.to_ascii_lowercase())
            }
            KeyCode::Char(c) if c.is_ascii_punctuation() && !held.contains(Modifiers::CONTROL) => {
                held -= Modifiers::SHIFT;
                code
            }
            other => other,
        };
        let base = match (NAMED.iter().find(|(_, known)| *known == code), code) {
            (Some((name, _)), _) => name.to_string(),
            (_, KeyCode::Char(c)) => c.into(),
            (_, KeyCode::Function(number)) => format!("f{number}"),
            _ => return None,
        };
        let held = MODIFIERS.iter().filter(|(_, flag)| held.contains(*flag)).map(|(name, _)| format!("{name}+"));
        Some(Self { name: held.chain([base]).collect(), text })
    }
}

/// Something that keys can be bound to.
#[derive(Debug, PartialEq, Eq)]
pub struct Action {
    /// The action's name in `keybindings.json`.
    pub id: &'static str,
    /// The default keys, with blanks between them.
    pub keys: &'static str,
    /// What the action does.
    pub purpose: &'static str,
}

/// Defines a constant for each action, and a list of them all.
#[macro_export]
macro_rules! actions {
    ($(#[$doc:meta])* $list:ident: $($name:ident $id:literal $keys:literal $purpose:literal;)*) => {
        $(#[doc = $purpose] pub const $name: &$crate::keys::Action = &$crate::keys::Action { id: $id, keys: $keys, purpose: $purpose };)*
        $(#[$doc])* pub const $list: &[&$crate::keys::Action] = &[$($name),*];
    };
}

/// The user's bindings, on top of the defaults.
#[derive(Clone, Debug, Default)]
pub struct Keymap(HashMap<String, String>);

impl Keymap {
    /// Reads `keybindings.json`. Each entry that cannot be used gets a sentence, and keeps its default.
    pub fn new(bindings: &Map<String, Value>, known: &[&Action]) -> (Self, Vec<String>) {
        let (mut keymap, mut problems) = (Self::default(), Vec::new());
        for (id, keys) in bindings.iter().filter(|(id, _)| *id != "$schema") {
            let Some(action) = known.iter().find(|action| action.id.eq_ignore_ascii_case(id)) else {
                problems.push(format!("Unknown action {id:?}. /hotkeys lists them."));
                continue;
            };
            let keys = keys.as_array().map_or(std::slice::from_ref(keys), Vec::as_slice);
            let names = keys.iter().map(|key| key.as_str().and_then(Key::named).map(|key| key.name).ok_or(key));
            match names.collect::<Result<Vec<_>, _>>() {
                Ok(names) => _ = keymap.0.insert(action.id.into(), names.join(" ")),
                Err(key) => {
                    problems.push(format!("{key} is not a valid key for {id}. Use a form like \"ctrl+shift+n\"."))
                }
            }
        }
        (keymap, problems)
    }

    /// Returns the names of an action's keys.
    pub fn keys(&self, action: &Action) -> impl Iterator<Item = &str> {
        self.0.get(action.id).map_or(action.keys, String::as_str).split_ascii_whitespace()
    }

    /// Returns whether `key` does `action`.
    pub fn is(&self, key: &Key, action: &Action) -> bool {
        self.keys(action).any(|name| name == key.name)
    }

    /// Returns which of `actions` a key does. A binding of the user's wins over a default.
    pub fn action(&self, key: &Key, actions: &[&'static Action]) -> Option<&'static Action> {
        let bound = actions.iter().filter(|action| self.is(key, action));
        bound.min_by_key(|action| !self.0.contains_key(action.id)).copied()
    }

    /// Returns an action's first key, for a hint.
    pub fn label(&self, action: &Action) -> &str {
        match self.keys(action).next() {
            Some("escape") => "esc",
            first => first.unwrap_or("(no key)"),
        }
    }
}
