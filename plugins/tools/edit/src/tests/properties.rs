use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::edit;
use crate::lines::Ends;
use crate::places::{FEW_NEEDLES, find_all};
use crate::problem::MAX_PLACES;

/// Text as it is in a file, and as a model might copy it.
const SPELLINGS: &[(&[u8], &str)] = &[
    (b"word", "word"),
    ("語".as_bytes(), "語"),
    ("“q”".as_bytes(), "\"q\""),
    ("a\u{a0}–".as_bytes(), "a -"),
    ("ﬁ".as_bytes(), "fi"),
    ("e\u{301}".as_bytes(), "é"),
    (b"caf\xe9.", "caf\u{fffd}."),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn only_the_changed_line_changes(
        bom in "\u{feff}?",
        lines in vec((select(SPELLINGS), "[ \t]{0,2}", "\r?\n"), 1..9),
        picks in any::<[Index; 3]>(),
    ) {
        let mut picks = picks.map(|pick| pick.index(lines.len()));
        picks.sort();
        let [first, changed, last] = picks;
        let (mut file, mut expected) = (bom.clone().into_bytes(), bom.into_bytes());
        let (mut old, mut new) = (String::new(), String::new());
        for (index, ((written, copied), blanks, end)) in lines.iter().enumerate() {
            let line = [format!("{index}:").as_bytes(), written, blanks.as_bytes(), end.as_bytes()].concat();
            file.extend(&line);
            expected.extend(if index == changed { format!("new{end}").into_bytes() } else { line });
            if (first..=last).contains(&index) {
                old += &format!("{index}:{copied}\n");
                new += &if index == changed { "new\n".into() } else { format!("{index}:{copied}\n") };
            }
        }
        let (after, diff) = edit(file, &[(&old, &new)]).unwrap();
        prop_assert_eq!(after, expected);
        prop_assert_eq!(diff.first_changed_line, Some(changed + 1));
    }

    #[test]
    fn many_edits_at_once_do_what_they_do_one_by_one(
        bom in "\u{feff}?",
        parts in vec((select(SPELLINGS), "( ?\r?\n)?", any::<bool>()), 1..4 * FEW_NEEDLES),
    ) {
        let (mut file, mut edits) = (bom.into_bytes(), Vec::new());
        for (index, ((written, copied), end, is_kept)) in parts.iter().enumerate() {
            file.extend([format!("<{index}:").as_bytes(), written, b">", end.as_bytes()].concat());
            if index == 0 || !is_kept {
                edits.insert(index % (edits.len() + 1), (format!("<{index}:{copied}>"), format!("new {index}")));
            }
        }
        let edits: Vec<_> = edits.iter().map(|(old, new)| (old.as_str(), new.as_str())).collect();
        let one_by_one = edits.iter().fold(file.clone(), |file, one| edit(file, &[*one]).unwrap().0);
        prop_assert_eq!(edit(file, &edits).unwrap().0, one_by_one);
    }

    #[test]
    fn many_needles_are_where_a_plain_search_finds_them(
        text in "[ab]{0,150}",
        needles in vec("[ab]{1,8}", 0..4 * FEW_NEEDLES),
    ) {
        let found = find_all(text.as_bytes(), needles.iter().map(String::as_str));
        for needle in &needles {
            let places = (0..text.len()).filter(|&at| text[at..].starts_with(needle)).take(MAX_PLACES + 1);
            prop_assert_eq!(&found[needle.as_str()], &places.collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_long_line_has_its_own_end(lines in vec((1..10_000usize, "\r?\n"), 1..5), rest in 0..10_000usize, at: Index) {
        let text = lines.iter().map(|(length, end)| "x".repeat(*length) + end).collect::<String>() + &"x".repeat(rest);
        let at = at.index(text.len());
        let line = text[..at].matches('\n').count().min(lines.len() - 1);
        prop_assert_eq!(Ends::new(text.as_bytes()).near(at), lines[line].1.as_bytes());
    }

    #[test]
    fn plain_text_is_replaced_when_it_occurs_once(file in "[ab\n]{0,12}", old in "[ab\n]{1,4}", new in "[abc\n]{0,4}") {
        let places = (0..file.len()).filter(|&at| file[at..].starts_with(&old)).count();
        let expected = (places == 1 && old != new).then(|| file.replace(&old, &new).into_bytes());
        prop_assert_eq!(edit(&file, &[(&old, &new)]).ok().map(|(after, _)| after), expected);
    }

    #[test]
    fn awkward_text_is_edited_or_refused(
        file in "\u{feff}?[a \r\nﬁ“\u{a0}]{0,8}",
        old in "\u{feff}?[af \r\n\"]{0,3}",
        new in "[ab \r\n]{0,2}Z",
    ) {
        match edit(&file, &[(&old, &new)]) {
            Ok((after, _)) => {
                let after = String::from_utf8(after).unwrap();
                prop_assert_eq!(after.matches('Z').count(), 1);
                prop_assert_eq!(after.starts_with('\u{feff}'), file.starts_with('\u{feff}'));
            }
            Err(failure) => prop_assert!(failure.0.contains("edits[0]")),
        }
    }

    #[test]
    fn the_patch_turns_the_old_file_into_the_new(
        parts in vec(("(a?\n){0,11}a?", "[ab\n]{0,3}", "[ab\n]{0,5}"), 1..5),
        end in "(a\n){0,6}",
    ) {
        let olds: Vec<_> = parts.iter().enumerate().map(|(index, (_, old, _))| format!("{index}{old}")).collect();
        let file = parts.iter().zip(&olds).map(|((gap, ..), old)| format!("{gap}{old}")).collect::<String>() + &end;
        let edits: Vec<_> = parts.iter().zip(&olds).map(|((.., new), old)| (old.as_str(), new.as_str())).collect();
        let (after, diff) = edit(&file, &edits).unwrap();
        let patched = diffy::apply(&file, &diffy::Patch::from_str(&diff.patch).unwrap()).unwrap();
        prop_assert_eq!(patched.as_bytes(), after);
    }
}
