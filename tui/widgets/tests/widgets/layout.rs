//! Text, Markdown, diffs and the viewport.

use pinion_text::{inert, patch};
use pinion_widgets::keys::actions::{PAGE_UP, TOP};
use pinion_widgets::text::{plain, styled, wrap};
use pinion_widgets::{Appearance, Canvas, Document, Markdown, Row, Run, Theme, Viewport, diff};
use proptest::prelude::*;

use crate::{AWKWARD, made_of, seeded};

const MARKDOWN: &[&str] = &[
    "word ",
    "世界",
    "\n",
    "\n\n",
    "# ",
    "- ",
    "1. ",
    "> ",
    "  ",
    "    ",
    "```\n",
    "~~~\n",
    "`",
    "**",
    "*",
    "---\n",
    "===\n",
    "| a | b |\n",
    "|---|---|\n",
    "[x](https://e.org)",
    "<b>",
    "- [ ] ",
    "\r\n",
];

fn theme() -> Theme {
    Theme::builtin(Some(Appearance::Dark))
}

fn texts(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|row| row.text().trim_end().into()).collect()
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn markdown_is_the_same_however_it_arrives(pieces in made_of(MARKDOWN, 30), step in 1usize..9, width in 12usize..40) {
        let (text, theme, mut whole, mut growing) = (pieces.concat(), theme(), Markdown::default(), Markdown::default());
        whole.update(&text, width, &theme);
        for (end, _) in text.char_indices().step_by(step) {
            growing.update(&text[..end], width, &theme);
            let settled = texts(&growing.rows()[..growing.settled_rows()]);
            prop_assert!(texts(whole.rows()).starts_with(&settled), "{settled:?} changed later");
        }
        growing.update(&text, width, &theme);
        prop_assert_eq!(texts(growing.rows()), texts(whole.rows()));
        prop_assert!(whole.rows().iter().all(|row| row.width() <= width), "{:?}", texts(whole.rows()));
    }

    #[test]
    fn wrapping_fits_and_loses_only_blanks(pieces in made_of(AWKWARD, 40), width in 2usize..20) {
        let runs: Vec<_> = pieces.into_iter().map(Run::raw).collect();
        let (before, rows) = (Row::from(runs.clone()).text(), wrap(runs, width));
        prop_assert!(rows.iter().all(|row| row.width() <= width), "{:?}", texts(&rows));
        prop_assert_eq!(texts(&rows).concat().replace(' ', ""), before.replace(' ', ""));
    }

    #[test]
    fn no_control_character_survives(pieces in made_of(AWKWARD, 20)) {
        let (text, theme) = (pieces.concat(), theme());
        let rows = [Markdown::render(&text, 30, &theme), diff::rows(&patch::numbered(&format!("+1 {text}")), 30, &theme), vec![styled(&text).into()]];
        let shown = [texts(&rows.concat()).concat(), plain(&text), inert(&text).replace(['\n', '\t'], "")];
        prop_assert!(!shown.concat().contains(char::is_control), "{shown:?}");
    }
}

#[test]
fn codes_are_shown_or_dropped() {
    assert_eq!(inert("a\x1b]0;title\x07\u{9b}2J\rb\r\n\tc é"), "a␛]0;title␇\u{fffd}2J␍b\n\tc é");
    assert_eq!(plain("10%\r\x1b[1;32m100%\x1b[0m\x1b]0;title\x07 é\r"), "100% é");
}

#[test]
fn a_link_that_is_defined_later_keeps_its_address() {
    let (text, mut growing) = ("See [it][1].\n\nMore.\n\n[1]: https://e.org\n\nEnd", Markdown::default());
    (1..=text.len()).for_each(|end| growing.update(&text[..end], 40, &theme()));
    assert_eq!(texts(growing.rows()), ["See [it][1].", "", "More.", "", "[1]: https://e.org", "", "End"]);
}

#[test]
fn a_diff_marks_only_the_words_that_changed() {
    let rows = diff::rows(
        &patch::unified("--- a\n+++ a\n@@ -9,2 +9,2 @@\n same\n-let a = old.get();\n+let a = new.get();\n"),
        40,
        &theme(),
    );
    assert_eq!(texts(&rows), [" 9   same", "10 - let a = old.get();", "10 + let a = new.get();"]);
    let marked: Vec<_> =
        rows.iter().flat_map(|row| &row.runs).filter(|run| run.style().bg.is_some()).map(Run::text).collect();
    assert_eq!(marked, ["old.", "new."]);
}

#[test]
fn a_frame_looks_at_no_more_of_a_long_document_than_of_a_short_one() {
    struct Counting {
        items: usize,
        looks: usize,
    }
    impl Document for Counting {
        fn items(&self) -> usize {
            self.items
        }
        fn height(&mut self, _: usize) -> usize {
            self.looks += 1;
            3
        }
        fn row(&mut self, _: usize, _: usize) -> Row {
            self.looks += 1;
            Row::default()
        }
        fn is_jump_target(&self, _: usize) -> bool {
            false
        }
    }
    let looks = |items| {
        let (mut document, mut viewport, mut canvas) =
            (Counting { items, looks: 0 }, Viewport::default(), Canvas::new(80, 24));
        for action in [PAGE_UP, TOP, PAGE_UP] {
            let area = canvas.area();
            viewport.draw(&mut document, &mut canvas, area, &theme());
            viewport.act(&mut document, action);
        }
        document.looks
    };
    assert_eq!(looks(100), looks(1_000_000));
}
