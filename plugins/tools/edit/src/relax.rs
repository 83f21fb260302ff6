//! The form of a line in which the differences that a model cannot see, or does not copy, are gone.

use unicode_normalization::char::decompose_compatible;

/// Appends the relaxed form of `text`, but leaves its trailing blanks.
pub fn push(text: &[u8], relaxed: &mut String) {
    for (character, _) in characters(text) {
        fold(character, |folded| relaxed.push(folded));
    }
}

/// Appends the relaxed form of a line's body, without trailing blanks.
pub fn push_line(body: &[u8], relaxed: &mut String) {
    let start = relaxed.len();
    push(body, relaxed);
    relaxed.truncate(start + relaxed[start..].trim_end().len());
}

/// The length of the shortest start of `text` whose relaxed form has at least `length` bytes, and that of this form.
pub fn cover(text: &[u8], length: usize) -> (usize, usize) {
    // Decoding looks ahead as far as it can, and each character gives at least one byte.
    let text = &text[..text.len().min(length.saturating_mul(char::MAX_LEN_UTF8))];
    let (mut original, mut relaxed) = (0, 0);
    for (character, bytes) in characters(text) {
        if relaxed >= length {
            break;
        }
        fold(character, |folded| relaxed += folded.len_utf8());
        original += bytes;
    }
    (original, relaxed)
}

/// Yields each character with its length in bytes. Invalid bytes are U+FFFD, as `read` shows them.
fn characters(text: &[u8]) -> impl Iterator<Item = (char, usize)> {
    text.utf8_chunks().flat_map(|chunk| {
        let invalid = (!chunk.invalid().is_empty()).then_some((char::REPLACEMENT_CHARACTER, chunk.invalid().len()));
        chunk.valid().chars().map(|character| (character, character.len_utf8())).chain(invalid)
    })
}

/// Decomposing equates the same texts as NFKC, bar the order of accents, and works one character at a time.
fn fold(character: char, mut emit: impl FnMut(char)) {
    decompose_compatible(character, |part| {
        emit(match part {
            '\u{2018}'..='\u{201b}' => '\'',
            '\u{201c}'..='\u{201f}' => '"',
            '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
            other => other,
        })
    });
}
