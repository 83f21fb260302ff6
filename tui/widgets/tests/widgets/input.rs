//! From bytes to keys.

use pinion_widgets::keys::Key;
use pinion_widgets::{Decoder, Input};
use proptest::prelude::*;

use crate::seeded;

const KEYS: [(&str, &str); 15] = [
    ("a", "a"),
    ("L", "Shift+L"),
    ("世", "世"),
    ("\r", "enter"),
    ("\n", "ctrl+j"),
    ("\x7f", "backspace"),
    ("\x1f", "ctrl+-"),
    ("\x1b\r", "alt+return"),
    ("\x1bb", "alt+b"),
    ("\x1b[Z", "shift+tab"),
    ("\x1b[1;3A", "alt+up"),
    ("\x1b\x1b[A", "alt+up"),
    ("\x1b[27;2;13~", "shift+enter"),
    ("\x1b[112;6u", "shift+ctrl+p"),
    ("\x1b[27u", "esc"),
];

fn described(input: Input) -> String {
    match input {
        Input::Key(key) => key.name,
        other => format!("{other:?}"),
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn keys_and_pastes_are_the_same_however_they_are_cut(
        chosen in proptest::collection::vec(proptest::option::weighted(0.9, proptest::sample::select(&KEYS[..])), 0..20),
        cut in 1usize..8,
    ) {
        let paste = ("\x1b[200~a\r\n\x1b[Ab\x1b[201~", described(Input::Paste("a\n\x1b[Ab".into())));
        let meant = |key: Option<(_, &str)>| key.map_or(paste.clone(), |(bytes, name)| (bytes, Key::named(name).unwrap().name));
        let ((bytes, wanted), mut decoder): ((String, Vec<_>), _) = (chosen.into_iter().map(meant).unzip(), Decoder::default());
        bytes.as_bytes().chunks(cut).for_each(|chunk| decoder.feed(chunk));
        prop_assert_eq!(std::iter::from_fn(|| decoder.pop()).map(described).collect::<Vec<_>>(), wanted);
    }

    #[test]
    fn after_any_bytes_and_a_pause_a_key_is_a_key(noise in proptest::collection::vec(prop_oneof![any::<u8>(), proptest::sample::select(&b"\x1b\x1b[[;;]0M<~uO"[..])], 0..24)) {
        let mut decoder = Decoder::default();
        decoder.feed(&noise);
        decoder.flush();
        decoder.feed(b"x");
        prop_assert_eq!(std::iter::from_fn(|| decoder.pop()).last().map(described), Some("x".into()));
    }
}

#[test]
fn a_lone_escape_is_a_key_only_after_a_pause() {
    let mut decoder = Decoder::default();
    decoder.feed(b"\x1b");
    assert!(decoder.pop().is_none() && decoder.timeout().is_some());
    decoder.flush();
    assert_eq!(decoder.pop().map(described).as_deref(), Some("escape"));
}

#[test]
fn no_escape_is_lost_in_a_run_of_them() {
    let mut decoder = Decoder::default();
    decoder.feed(b"\x1b\x1b\x1b");
    decoder.flush();
    assert_eq!(std::iter::from_fn(|| decoder.pop()).map(described).collect::<Vec<_>>(), ["escape"; 3]);
}

#[test]
fn ctrl_c_ends_a_paste_that_has_lost_its_end() {
    let mut decoder = Decoder::default();
    decoder.feed(b"\x1b[200~half");
    decoder.feed(b"\x03");
    assert_eq!(decoder.pop(), Some(Input::Paste("half".into())));
}
