//! Gives new content the byte order mark, the line ends and the encoding of the file that it replaces.

use std::borrow::Cow;
use std::collections::HashMap;

const BOM: &str = "\u{feff}";
/// Git looks this far for a NUL byte, too.
const SAMPLE_BYTES: usize = 8000;

/// A line of the old file. `body` is `None` if other lines look the same to the model and differ in their bytes.
struct Line<'a> {
    body: Option<&'a [u8]>,
    end: &'a [u8],
}

/// The bytes to save. An error is the end of a sentence that says why there are none.
pub fn like(old: &[u8], content: &str) -> Result<Vec<u8>, String> {
    if old[..old.len().min(SAMPLE_BYTES)].contains(&0) {
        let remedy = "Change it with a command, or delete it first if you mean to replace it with UTF-8 text";
        return Err(format!("it is binary, or text in an unknown encoding. {remedy}."));
    }
    let (mark, old) = old.split_at(if old.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 });
    let content = content.strip_prefix(BOM).filter(|_| !mark.is_empty()).unwrap_or(content);
    let (is_utf8, has_returns) = (str::from_utf8(old).is_ok(), old.contains(&b'\r'));
    if is_utf8 && !has_returns {
        return Ok([mark, content.as_bytes()].concat());
    }
    // A lone CR ends a line only in a file that has no LF.
    let separator = if has_returns && !old.contains(&b'\n') { b'\r' } else { b'\n' };
    let content = if separator == b'\r' { content.replace("\r\n", "\n").replace('\r', "\n") } else { content.into() };
    let (known, usual_end) = survey(old, separator);
    let mut bytes = mark.to_vec();
    for (index, line) in content.split_inclusive('\n').enumerate() {
        let text = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
        let same = known.get(text);
        let body = same.and_then(|line| line.body).or((is_utf8 || text.is_ascii()).then_some(text.as_bytes()));
        bytes.extend(body.ok_or_else(|| {
            format!(
                "it is not UTF-8 and its encoding is unknown, so line {} cannot be saved reliably. Lines that you \
                 change can contain only ASCII. Use edit, or a command that specifies the encoding, such as iconv.",
                index + 1
            )
        })?);
        if text.len() < line.len() {
            bytes.extend(same.map(|line| line.end).filter(|end| !end.is_empty()).unwrap_or(usual_end));
        }
    }
    Ok(bytes)
}

/// The lines by the text that `read` shows for them, and the line end that most of them have.
fn survey(file: &[u8], separator: u8) -> (HashMap<Cow<'_, str>, Line<'_>>, &'static [u8]) {
    let (mut known, mut lead_of_crlf) = (HashMap::new(), 0);
    for line in file.split_inclusive(|byte| *byte == separator) {
        let (body, end) =
            line.split_at(line.strip_suffix(b"\r\n").or(line.strip_suffix(&[separator])).unwrap_or(line).len());
        lead_of_crlf += [0, -1, 1][end.len()];
        let first = known.entry(String::from_utf8_lossy(body)).or_insert(Line { body: Some(body), end });
        first.body = first.body.filter(|first| *first == body);
        // A line that occurs with both ends, as a blank one may, takes the usual end.
        first.end = if first.end == end { end } else { &[] };
    }
    let usual_end: &[u8] = match separator {
        b'\r' => b"\r",
        _ if lead_of_crlf > 0 => b"\r\n",
        _ => b"\n",
    };
    (known, usual_end)
}

#[cfg(test)]
mod tests {
    use super::like;

    #[test]
    fn new_content_is_saved_as_the_old_was() {
        let cases: [(&[u8], &str, &[u8]); 9] = [
            (b"", "a\r\nb\n", b"a\r\nb\n"),
            (b"a\n", "a\r\n", b"a\r\n"),
            (b"a\r\nb", "a\nb\nc\r\nd", b"a\r\nb\r\nc\r\nd"),
            (b"a\r\nb\nc\r\n", "c\nb\nnew\n", b"c\r\nb\nnew\r\n"),
            (b"a\rb\r", "a\nc\r", b"a\rc\r"),
            (b"\xef\xbb\xbfa\r\n", "\u{e9}\n", b"\xef\xbb\xbf\xc3\xa9\r\n"),
            (b"\xef\xbb\xbfa\n", "\u{feff}b\n", b"\xef\xbb\xbfb\n"),
            (b"caf\xe9\nx = 1\n", "x = 2\ncaf\u{fffd}\n", b"x = 2\ncaf\xe9\n"),
            (b"caf\xe9\r\n", "tea\n", b"tea\r\n"),
        ];
        for (old, content, saved) in cases {
            assert_eq!(like(old, content).as_deref(), Ok(saved), "{content:?}");
        }
    }

    #[test]
    fn what_cannot_be_encoded_for_certain_is_refused() {
        let cases: [(&[u8], &str, &str); 4] = [
            (b"caf\xe9\n", "x\ncaf\u{e9}\n", "line 2"),
            (b"caf\xe9\n", "caf\u{fffd}!\n", "line 1"),
            (b"\xe4\xe0\n\xed\xe5\n", "\u{fffd}\u{fffd}\n", "line 1"),
            (b"a\0b\0", "ab", "binary"),
        ];
        for (old, content, words) in cases {
            assert!(like(old, content).unwrap_err().contains(words), "{content:?}");
        }
    }
}
