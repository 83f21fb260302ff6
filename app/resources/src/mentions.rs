//! Finds the files that an instruction file names with `@path`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag};

const OPENING_MARKS: &str = "([*_\"'";
const CLOSING_MARKS: [char; 12] = ['.', ',', ';', ':', '!', '?', ')', ']', '*', '_', '"', '\''];

/// The files that `text`, read from `file`, imports. A word that names no file, such as `@scope/package`, is only text.
/// `resolve` takes a folder, and a path that is named there.
pub fn mentioned_files(file: &Path, text: &str, resolve: impl Fn(&Path, &Path) -> PathBuf) -> Vec<PathBuf> {
    let find = |word: &String| {
        // A linked file may have been written for either of its two folders.
        let places = [Some(file.to_owned()), file.canonicalize().ok()];
        let names = [word, word.split('#').next()?.trim_end_matches(CLOSING_MARKS)];
        let folders = places.iter().flatten().filter_map(|place| place.parent());
        let mut paths = folders.flat_map(|folder| names.map(|name| resolve(folder, Path::new(name))));
        paths.find(|path| path.is_file())
    };
    mentions(text).iter().filter_map(find).collect()
}

/// The words that begin with `@`, outside of code and comments.
fn mentions(text: &str) -> Vec<String> {
    let starts_word = |at: &usize| {
        text[..*at].trim_end_matches(|c| OPENING_MARKS.contains(c)).chars().next_back().is_none_or(char::is_whitespace)
    };
    let mut starts: Vec<_> = text.match_indices('@').map(|(at, _)| at).filter(starts_word).collect();
    if !starts.is_empty() {
        let quoted = quoted_ranges(text);
        starts.retain(|at| {
            quoted.get(quoted.partition_point(|range| range.end <= *at)).is_none_or(|range| !range.contains(at))
        });
    }
    let word = |at: usize| {
        let rest = &text[at + 1..];
        let is_end = |(at, c): &(usize, char)| c.is_whitespace() && !(*c == ' ' && rest[..*at].ends_with('\\'));
        rest[..rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at)].replace("\\ ", " ")
    };
    starts.into_iter().map(word).collect()
}

/// Where the code and the comments are, in order.
fn quoted_ranges(text: &str) -> Vec<Range<usize>> {
    let is_quoted = |(event, range): &(Event, Range<usize>)| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => true,
        Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => text[range.clone()].trim_start().starts_with("<!--"),
        _ => false,
    };
    Parser::new(text).into_offset_iter().filter(is_quoted).map(|(_, range)| range).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn code_comments_and_addresses_mention_nothing() {
        let text = "@a_b_c.md, (@b) me@c.md `x @d` <!-- @e -->\n\n```\n@f\n```\n\n    @g\n\n- **@h** @my\\ notes.md";
        assert_eq!(super::mentions(text), ["a_b_c.md,", "b)", "h**", "my notes.md"]);
    }
}
