use super::edit;

#[track_caller]
fn gives(file: impl AsRef<[u8]>, edits: &[(&str, &str)], expected: impl AsRef<[u8]>) {
    let (after, _) = edit(file, edits).unwrap();
    assert_eq!(after.escape_ascii().to_string(), expected.as_ref().escape_ascii().to_string());
}

#[track_caller]
fn fails(file: impl AsRef<[u8]>, edits: &[(&str, &str)], words: &str) {
    let message = edit(file, edits).unwrap_err().0;
    assert!(message.contains(words), "{message}");
}

#[test]
fn edits_match_the_original_in_any_order() {
    gives("a b c", &[("c", "a"), ("a", "b"), (" b ", "")], "ba");
    fails("a", &[("a", "b"), ("b", "c")], "edits[1]: oldText was not found");
}

#[test]
fn a_line_is_found_anywhere_in_a_long_file() {
    let file: String = (0..1200).map(|number| format!("<{number:04}>\r\n")).collect();
    for number in [511, 512, 513, 1199] {
        let old = format!("<{number:04}>");
        gives(&file, &[(&old, "x")], file.replace(&old, "x"));
    }
}

#[test]
fn line_ends_are_the_files() {
    gives("\u{feff}one\r\ntwo\r\nend", &[("one\ntwo", "1\n2\n3")], "\u{feff}1\r\n2\r\n3\r\nend");
    gives("a\r\nb\nc\r\nd\n", &[("a\nb\nc\nd", "a\nb\nC\nd")], "a\r\nb\nC\r\nd\n");
    gives("a\r\nb", &[("b", "b\nc")], "a\r\nb\r\nc");
    gives("a\r\nb\r\n", &[("\nb", "")], "a\r\n");
    gives("a\nb\n", &[("a\r\nb", "x\r\ny")], "x\ny\n");
    gives("a\rb\rc\r", &[("a\nb", "x\ny\nz")], "x\ry\rz\rc\r");
    gives("a\rb\n", &[("a\rb", "b\ra")], "b\ra\n");
}

#[test]
fn marks_copied_from_the_file_are_not_doubled() {
    gives("\u{feff}a\r\n", &[("\u{feff}a\r", "\u{feff}b\r")], "\u{feff}b\r\n");
}

#[test]
fn a_relaxed_match_changes_only_what_the_edit_changes() {
    gives("say(“hi”)  \nnext\nkeep “these”  \n", &[("say(\"hi\")\nnext", "bye")], "bye\nkeep “these”  \n");
    gives("it’s  \nx = 1\n— end\n", &[("it's\nx = 1\n- end", "it's\nx = 2\n- end")], "it’s  \nx = 2\n— end\n");
    gives("“a” ﬁ\u{a0}ｘ “b”\n", &[("fi x", "y")], "“a” y “b”\n");
    gives("cafe\u{301}!", &[("café", "tea")], "tea!");
}

#[test]
fn blanks_at_the_end_of_old_text_are_forgiven_only_at_a_line_end() {
    gives("let a\r\nnext", &[("let a  ", "let b")], "let b\r\nnext");
    fails("let apple\n", &[("let a ", "let b ")], "not found");
    fails("a\n", &[("  ", "x")], "not found");
}

#[test]
fn a_match_never_splits_a_character() {
    fails("ﬁx", &[("ix", "y")], "not found");
    fails("café", &[("cafe", "tea")], "not found");
}

#[test]
fn an_exact_match_wins_over_relaxed_ones() {
    gives("“a” \"a\"", &[("\"a\"", "b")], "“a” b");
    fails("“a”\n„a“", &[("\"a\"", "b")], "occurs 2 times (lines 1, 2)");
}

#[test]
fn bytes_that_are_not_utf8_survive() {
    gives(b"caf\xe9 x = 1 \xff\n", &[("x = 1", "x = 2")], b"caf\xe9 x = 2 \xff\n");
    gives(b"caf\xe9\nx\n", &[("caf\u{fffd}\nx", "caf\u{fffd}\ny")], b"caf\xe9\ny\n");
    gives(b"caf\xe9\n", &[("caf\u{fffd}", "tea")], b"tea\n");
    fails(b"caf\xe9 x\n", &[("caf\u{fffd} x", "caf\u{fffd} y")], "not UTF-8");
    fails(b"caf\xe9\nx\n", &[("x", "é")], "only ASCII");
}

#[test]
fn each_failure_names_its_edit_and_cause() {
    fails("aaa", &[("aa", "b")], "edits[0]: oldText occurs 2 times (line 1)");
    fails("a\n".repeat(99), &[("a", "b")], "more than 10 times");
    fails("abc", &[("bc", "x"), ("ab", "y")], "edits[0]: oldText overlaps that of edits[1]");
    fails("a\nb\n", &[("a\n  zed", "x")], "no line of the file has `zed`");
    fails("if a:\n\tb\n", &[("if a:\n    b", "x")], "Indentation");
    fails("a", &[("", "x"), ("z", "x")], "use write.\nedits[1]:");
    fails("a", &[("a", "a")], "was not changed");
    fails("a", &[], "edits is empty");
}

#[test]
fn the_diff_shows_each_change_with_its_context() {
    let file: String = (1..=30).map(|number| format!("<{number}>\n")).collect();
    let (_, diff) = edit(file, &[("<1>\n", ""), ("<20>", "x\ny")]).unwrap();
    let rows = "- 1 <1>|  2 <2>|  3 <3>|  4 <4>|  5 <5>|    ...| 16 <16>| 17 <17>| 18 <18>| 19 <19>\
                |-20 <20>|+19 x|+20 y| 21 <21>| 22 <22>| 23 <23>| 24 <24>|    ...";
    assert_eq!(diff.diff, rows.replace('|', "\n"));
    assert_eq!(diff.first_changed_line, Some(1));
    let (_, diff) = edit("a\r\nb", &[("b", "c")]).unwrap();
    let no_end = "\\ No newline at end of file\n";
    assert_eq!(diff.patch, format!("--- f\n+++ f\n@@ -1,2 +1,2 @@\n a\r\n-b\n{no_end}+c\n{no_end}"));
}
