//! Keys in the editor.

use pinion_widgets::keys::{Key, Keymap};
use pinion_widgets::{Editor, Theme};
use proptest::prelude::*;

use crate::{AWKWARD, made_of, seeded};

const KEYS: &[&str] = &[
    "a",
    "世",
    "space",
    "ctrl+j",
    "left",
    "right",
    "up",
    "down",
    "alt+b",
    "alt+f",
    "ctrl+a",
    "ctrl+e",
    "backspace",
    "delete",
    "ctrl+w",
    "alt+d",
    "ctrl+u",
    "ctrl+k",
    "ctrl+y",
    "alt+y",
    "ctrl+-",
    "ctrl+]",
    "pageUp",
];

fn press(editor: &mut Editor, key: &str) {
    editor.press(&Key::named(key).unwrap(), &Keymap::default());
}

#[test]
fn emacs_keys() {
    let cases = [
        ("one two", "alt+b ctrl+k ctrl+a ctrl+y", "two|one "),
        ("one two three", "ctrl+w ctrl+w ctrl+y", "one two three|"),
        ("one two", "ctrl+w x ctrl+u ctrl+y alt+y", "two|"),
        ("a👩‍💻e\u{301}", "backspace left delete", "a|"),
        ("long line\n世界\nlong line", "up up", "long line|\n世界\nlong line"),
        ("世界\nab", "up", "世|界\nab"),
        ("a.b(c)", "ctrl+a ctrl+] ( alt+d", "a.b|c)"),
        ("kept", "space n e w ctrl+-", "kept|"),
    ];
    for (text, keys, wanted) in cases {
        let mut editor = Editor::default();
        editor.paste(text);
        keys.split(' ').for_each(|key| press(&mut editor, key));
        let before = editor.before_cursor();
        assert_eq!(format!("{before}|{}", &editor.text()[before.len()..]), wanted, "{text:?} {keys}");
    }
}

#[test]
fn a_large_paste_is_one_token_that_comes_back_whole() {
    let (mut editor, large) = (Editor::default(), "line\n".repeat(50));
    editor.paste(&large);
    assert_eq!(editor.text().lines().count(), 1);
    press(&mut editor, "backspace");
    assert_eq!(editor.text(), "");
    press(&mut editor, "ctrl+-");
    assert_eq!(editor.submit(), large);
    press(&mut editor, "up");
    assert_eq!(editor.expanded(), large);
}

#[test]
fn up_and_down_reach_every_entry_and_every_line_of_it() {
    let mut editor = Editor::default();
    ["first", "two\nlines"].iter().for_each(|entry| editor.add_to_history(entry));
    let mut shown_after = |key| {
        press(&mut editor, key);
        (editor.text().to_owned(), editor.before_cursor().len())
    };
    let wanted = [("two\nlines", 0), ("two\nlines", 4), ("two\nlines", 0), ("first", 5), ("two\nlines", 9), ("", 0)];
    assert_eq!(
        ["up", "down", "up", "up", "down", "down"].map(&mut shown_after),
        wanted.map(|(text, at)| (text.into(), at))
    );
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_cursor_stays_in_view_and_undo_leads_back(pasted in made_of(AWKWARD, 30), keys in made_of(KEYS, 40), width in 6usize..20) {
        let mut editor = Editor::default();
        editor.paste(&pasted.concat());
        for key in &keys {
            press(&mut editor, key);
            let (rows, (column, row)) = editor.rows(width, 3, &Theme::colorless());
            prop_assert!(row < rows.len() && rows.len() <= 3 && column <= width && rows.iter().all(|row| row.width() <= width));
        }
        (0..=keys.len()).for_each(|_| press(&mut editor, "ctrl+-"));
        prop_assert_eq!(editor.text(), "");
    }
}

#[test]
fn vim_commands_do_what_vims_do() {
    let cases = [
        ("one two three", "0dw", "two three"),
        ("one two three", "0w2x", "one o three"),
        ("one two three", "bD", "one two "),
        ("one two", "0cw", " two"),
        ("one two", "0ex", "on two"),
        ("a\nb", "dd", "a"),
        ("a\nb", "yyp", "a\nb\nb"),
        ("é ü", "0xp", " éü"),
        ("one two", "0dwu", "one two"),
    ];
    for (text, keys, expected) in cases {
        let mut editor = Editor::default();
        editor.set_text(text);
        editor.press_as_vim(&Key { name: "escape".into(), text: None });
        keys.chars().for_each(|key| assert!(editor.press_as_vim(&Key { name: key.into(), text: Some(key) })));
        assert_eq!(editor.text(), expected, "{keys}");
    }
}
