use pinion_sdk::Content;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read(file: &[u8], offset: u64, limit: Option<u64>, chunk: usize) -> Result<String> {
    let mut page = Page::new(Some(offset), limit);
    let (start, rest) = file.split_at(file.len().min(BOM.len()));
    page.start(start);
    rest.chunks(chunk).for_each(|chunk| page.push(chunk));
    assert!(page.window.len() <= WINDOW);
    match page.show("f", true)?.content() {
        [Content::Text(text)] => Ok(text.clone()),
        other => panic!("not one text: {other:?}"),
    }
}

#[test]
fn a_final_line_end_starts_no_line() {
    assert_eq!(read(b"a\nb\n", 2, Some(1), 9), Ok("b\n".into()));
    assert_eq!(read(b"a\nb\n", 3, None, 9), Err(Failure::new("Offset 3 is past the end of f, whose last line is 2.")));
}

#[test]
fn zero_is_taken_for_no_argument() {
    assert_eq!(read(b"a\nb", 0, Some(0), 9), Ok("a\nb".into()));
}

#[test]
fn a_byte_order_mark_is_not_content() {
    assert_eq!(read("\u{feff}a\r\n".as_bytes(), 1, None, 9), Ok("a\r\n".into()));
    assert_eq!(read(BOM, 1, None, 9), Ok("(empty file)".into()));
}

#[test]
fn the_hint_for_a_long_line_counts_bytes_of_the_file() {
    let file = [BOM, b"a\n", &[0xe9; MAX_BYTES], b"\nz"].concat();
    let text = read(&file, 2, None, 4096).unwrap();
    let resume = BOM.len() + 2 + MAX_BYTES / 3 + 1;
    assert!(text.ends_with(&format!("tail -c +{resume} < 'f' | head -c {MAX_BYTES}\nUse offset=3 to continue.]")));
}

#[test]
fn counting_stops_in_an_enormous_file() {
    let mut page = Page::new(None, Some(1));
    page.start(b"a\n");
    let chunk = vec![b'x'; 1 << 20];
    (0..MAX_COUNTED_BYTES >> 20).for_each(|_| page.push(&chunk));
    assert!(!page.wants_more());
    assert_eq!(page.show("f", false), Ok(Output::text("a\n\n[Lines 1-1 of at least 2. Use offset=2 to continue.]")));
}

/// No line is too long to show.
fn file() -> impl Strategy<Value = Vec<u8>> {
    let long = "é語🦀".repeat(4).into_bytes();
    let lines = vec![b"\n".to_vec(), b"crlf\r\n".to_vec(), b"caf\xe9\n".to_vec(), [&long[..], b"\n"].concat()];
    let run = (prop::sample::select(lines), 1..2500usize).prop_map(|(line, times)| line.repeat(times));
    (prop::collection::vec(run, 1..4), "x?").prop_map(|(runs, end)| [runs.concat(), end.into_bytes()].concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn following_the_hints_gives_every_line_once(
        file in file(),
        limit in prop::option::of(700..3000u64),
        chunk in prop_oneof![1..9usize, 1..100_000usize],
    ) {
        let (mut offset, mut seen) = (1, String::new());
        loop {
            let text = read(&file, offset, limit, chunk).unwrap();
            let (lines, note) = text.split_once("\n[").unwrap_or((&text, ""));
            prop_assert!(lines.len() <= MAX_BYTES);
            prop_assert!(lines.lines().count() as u64 <= limit.unwrap_or(u64::MAX).min(MAX_LINES as u64));
            seen += lines;
            let Some((_, hint)) = note.split_once("offset=") else { break };
            offset = hint.trim_end_matches(" to continue.]").parse().unwrap();
        }
        // A note adds a line end to a last line that has none.
        let whole = String::from_utf8_lossy(&file);
        prop_assert_eq!(seen.trim_end_matches("x\n").trim_end_matches('x'), whole.trim_end_matches('x'));
        prop_assert_eq!(seen.contains('x'), whole.contains('x'));
    }
}
