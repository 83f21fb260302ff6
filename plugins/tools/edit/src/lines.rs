//! Lines of bytes, which end in LF or CRLF.

const BOM: &str = "\u{feff}";
const BLOCK: usize = 4096;

/// Each line keeps its end. There is no empty line after a final line end.
pub fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// A line's text and its end, which may be empty.
pub fn body_and_end(line: &[u8]) -> (&[u8], &[u8]) {
    let body = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
    line.split_at(body.len())
}

pub fn count_ends(text: &[u8]) -> usize {
    bytecount::count(text, b'\n')
}

/// Tells which end the line at some place has, without a search through a very long line each time.
pub struct Ends<'a> {
    text: &'a [u8],
    /// For each block, the first line feed after it, or else the last of the text.
    beyond: Vec<Option<usize>>,
}

impl<'a> Ends<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let (mut beyond, mut next) = (Vec::new(), memchr::memrchr(b'\n', text));
        for (index, block) in text.chunks(BLOCK).enumerate().rev() {
            beyond.push(next);
            next = memchr::memchr(b'\n', block).map(|at| index * BLOCK + at).or(next);
        }
        beyond.reverse();
        Self { text, beyond }
    }

    /// The end of the line that holds `at`. The last line may have none, and takes the one before.
    pub fn near(&self, at: usize) -> &'a [u8] {
        let rest_of_block = &self.text[at..self.text.len().min((at / BLOCK + 1) * BLOCK)];
        match memchr::memchr(b'\n', rest_of_block).map(|ahead| at + ahead).or(self.beyond[at / BLOCK]) {
            Some(line_feed) => body_and_end(&self.text[..=line_feed]).1,
            None => b"\n",
        }
    }
}

/// Where the line after one or more line `ends` starts. Counting by blocks is many times faster than finding each.
pub fn start_after(text: &[u8], mut ends: usize) -> Option<usize> {
    for (index, block) in text.chunks(BLOCK).enumerate() {
        match count_ends(block) {
            count if count < ends => ends -= count,
            _ => return Some(index * BLOCK + memchr::memchr_iter(b'\n', block).nth(ends - 1)? + 1),
        }
    }
    None
}

/// Where the first line starts.
pub fn after_bom(file: &[u8]) -> usize {
    if file.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 }
}

/// An edit's two texts in the form that is matched: with LF line ends, and without a byte order mark
/// or half a CRLF that was copied from the file.
pub fn with_lf(mut old: &str, mut new: &str, cr_ends_lines: bool) -> (String, String) {
    if let Some(rest) = old.strip_prefix(BOM) {
        (old, new) = (rest, new.strip_prefix(BOM).unwrap_or(new));
    }
    if let (Some(old_rest), Some(new_rest)) = (old.strip_suffix('\r'), new.strip_suffix('\r')) {
        (old, new) = (old_rest, new_rest);
    }
    let convert = |text: &str| {
        let text = text.replace("\r\n", "\n");
        if cr_ends_lines { text.replace('\r', "\n") } else { text }
    };
    (convert(old), convert(new))
}
