//! Rewrites call ids that the API would refuse.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

const ALPHABET: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";
const HASH_CHARS: usize = 8;
const ID_HASH_CHARS: usize = 16;

/// The ids that an API accepts. A length must be 8 or more, to leave room for a hash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IdForm {
    /// Any text of up to this many bytes.
    Any(usize),
    /// An id has up to this many letters, digits, `_` and `-`.
    Plain(usize),
    /// Exactly this many letters and digits.
    Alphanumeric(usize),
}

impl IdForm {
    /// Whether `id` has this form.
    pub fn accepts(self, id: &str) -> bool {
        match self {
            Self::Any(max) => (1..=max).contains(&id.len()),
            Self::Plain(max) => (1..=max).contains(&id.len()) && id.chars().all(is_plain),
            Self::Alphanumeric(length) => id.len() == length && id.chars().all(|c| c.is_ascii_alphanumeric()),
        }
    }

    /// `text` if it has this form, and else a stand-in that is always the same.
    pub fn fit(self, text: &str) -> Cow<'_, str> {
        if self.accepts(text) { text.into() } else { self.rewrite(text, 0).into() }
    }

    /// Returns as much of `id` as fits, followed by a hash of it all.
    fn rewrite(self, id: &str, salt: u64) -> String {
        let (mut new, hash_chars) = match self {
            Self::Any(max) | Self::Plain(max) => {
                let plain = id.chars().map(|c| if is_plain(c) { c } else { '_' });
                (plain.take(max.saturating_sub(HASH_CHARS)).collect(), HASH_CHARS)
            }
            Self::Alphanumeric(length) => (String::new(), length),
        };
        let mut hasher = DefaultHasher::new();
        (id, salt).hash(&mut hasher);
        for _ in 0..hash_chars {
            hasher.write_u8(0);
            new.push(ALPHABET[(hasher.finish() % ALPHABET.len() as u64) as usize].into());
        }
        new
    }
}

fn hash_of(id: &str) -> String {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    format!("{:0ID_HASH_CHARS$x}", hasher.finish())
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Gives each call of a history an id of its own, and its result the same one. Go through the history
/// in order. An id depends only on what came before it, so a longer history keeps the provider's cache.
#[derive(Default)]
pub struct CallIds<'a> {
    used: HashSet<Cow<'a, str>>,
    /// The hashes of the ids in the messages that the request leaves out, one after the other in hexadecimal.
    earlier: String,
    /// Calls that have no result yet, each with its new id.
    waiting: VecDeque<(&'a str, Cow<'a, str>)>,
}

impl<'a> CallIds<'a> {
    pub(super) fn after(earlier: String) -> Self {
        Self { earlier, ..Self::default() }
    }

    /// Returns what [`after`](Self::after) takes to go on from here.
    pub(super) fn hashes(&self) -> String {
        self.used.iter().fold(self.earlier.clone(), |all, id| all + &hash_of(id))
    }

    fn was_used(&self, id: &str) -> bool {
        let hash = || <[u8; ID_HASH_CHARS]>::try_from(hash_of(id).as_bytes()).unwrap_or_default();
        !self.earlier.is_empty() && self.earlier.as_bytes().as_chunks().0.contains(&hash())
    }

    /// The id to send for a call: its own, if that has the form and no earlier call took it.
    pub fn call(&mut self, id: &'a str, form: IdForm) -> Cow<'a, str> {
        let mut new = Cow::Borrowed(id);
        // Some servers name every call `call_0`. Salts that start from the count do not collide again.
        let mut salt = (self.used.len() + self.earlier.len() / ID_HASH_CHARS) as u64;
        let mut fits = form.accepts(id);
        while !(fits && !self.was_used(&new) && self.used.insert(new.clone())) {
            (new, fits) = (form.rewrite(id, salt).into(), true);
            salt += 1;
        }
        self.waiting.push_back((id, new.clone()));
        new
    }

    /// The id to send for a result.
    pub fn result(&mut self, id: &'a str) -> Cow<'a, str> {
        let position = self.waiting.iter().position(|(old, _)| *old == id);
        position.and_then(|position| self.waiting.remove(position)).map_or(Cow::Borrowed(id), |(_, new)| new)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::provider::seeded;

    fn any_form() -> impl Strategy<Value = IdForm> {
        prop::sample::select(&[IdForm::Any(40), IdForm::Plain(40), IdForm::Plain(64), IdForm::Alphanumeric(9)][..])
    }

    /// Turns of calls. The ids repeat, differ only in a refused character, or differ only past the limit.
    fn any_history() -> impl Strategy<Value = Vec<Vec<String>>> {
        let id = prop_oneof!["call_[01]", "[a|.:é]{0,3}", "x{70}[ab]", "[a-z0-9]{9}", "\\PC{0,80}"];
        prop::collection::vec(prop::collection::vec(id, 1..5), 1..8)
    }

    /// The ids sent for the calls, and for their results.
    fn sent(history: &[Vec<String>], form: IdForm) -> (Vec<String>, Vec<String>) {
        let (mut ids, mut calls, mut results) = (CallIds::default(), Vec::new(), Vec::new());
        for turn in history {
            calls.extend(turn.iter().map(|id| ids.call(id, form).into_owned()));
            results.extend(turn.iter().map(|id| ids.result(id).into_owned()));
        }
        (calls, results)
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn ids_fit_and_are_unique_and_pair_up(history in any_history(), form in any_form()) {
            let (calls, results) = sent(&history, form);
            prop_assert!(calls.iter().all(|id| form.accepts(id)), "{calls:?}");
            prop_assert_eq!(calls.iter().collect::<HashSet<_>>().len(), calls.len());
            prop_assert_eq!(calls, results);
        }

        #[test]
        fn a_longer_history_keeps_the_earlier_ids(history in any_history(), form in any_form()) {
            let shorter = sent(&history[..history.len() / 2], form).0;
            prop_assert!(sent(&history, form).0.starts_with(&shorter));
        }

        #[test]
        fn a_history_in_parts_gets_the_ids_of_the_whole(history in any_history(), form in any_form()) {
            let (mut calls, mut hashes) = (Vec::new(), String::new());
            for turn in &history {
                let mut ids = CallIds::after(hashes);
                calls.extend(turn.iter().map(|id| ids.call(id, form).into_owned()));
                hashes = ids.hashes();
            }
            prop_assert_eq!(calls, sent(&history, form).0);
        }

        #[test]
        fn an_id_that_fits_is_kept_the_first_time(history in any_history(), form in any_form()) {
            let mut seen = HashSet::new();
            for (old, new) in history.iter().flatten().zip(sent(&history, form).0) {
                prop_assert_eq!(*old == new, seen.insert(old) && form.accepts(old));
            }
        }
    }
}
