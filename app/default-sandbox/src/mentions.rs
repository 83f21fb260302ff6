//! Finds the paths in text that the user wrote, and opens them to reading.

use std::path::PathBuf;

use pinion_sandbox::extension::absolute;
use pinion_sandbox::{Mode, Policy};

/// A pasted log can name thousands of paths, and each is a mount.
const MAX_MENTIONS: usize = 64;
/// A name with blanks in it is tried up to this many words.
const MAX_WORDS: usize = 8;
const MAX_PATH_BYTES: usize = 1024;
const OPENING: &str = "\"'`([{<@=,:";
const CLOSING: &str = "\"'`)]}>,;:.!?#";

/// Makes the paths in `typed` readable for the rest of the session. It has to be text that the user wrote.
pub fn open_mentioned(policy: &Policy, typed: &str) {
    if policy.mode() != Mode::Off {
        mentioned(policy, typed).filter(|path| policy.open_by_name(path)).take(MAX_MENTIONS).for_each(drop);
    }
}

/// Makes the paths in a line of the user's settings readable, without listing them among the permissions.
pub fn show_mentioned(policy: &Policy, setting: &str) {
    policy.show(mentioned(policy, setting).take(MAX_MENTIONS));
}

fn mentioned(policy: &Policy, text: &str) -> impl Iterator<Item = PathBuf> {
    let full = |path: String| absolute(&path, policy.workspace(), policy.config.home.as_deref()).ok();
    starts(text).filter_map(move |rest| endings(rest).filter_map(full).find(|path| path.exists()))
}

/// The parts of `text` that may begin with a path. A machine that is asked to open them needs no more of a prompt.
pub fn path_candidates(text: &str) -> impl Iterator<Item = &str> {
    starts(text)
        .map(|rest| &rest[..rest.match_indices(char::is_whitespace).nth(MAX_WORDS - 1).map_or(rest.len(), |it| it.0)])
}

/// The rest of the line from each place where a path may begin.
fn starts(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| {
        line.char_indices().filter_map(move |(at, _)| {
            let (before, rest) = line.split_at(at);
            let is_path = ["/", "~/", "../", "$HOME/"].iter().any(|start| rest.starts_with(start));
            let begins_word = before.chars().next_back().is_none_or(|c| c.is_whitespace() || OPENING.contains(c));
            let begins = before.ends_with("file://") || (begins_word && !rest.starts_with("//"));
            (is_path && begins).then(|| &rest[..rest.floor_char_boundary(MAX_PATH_BYTES)])
        })
    })
}

/// The paths that `rest` may begin with, the longest first.
fn endings(rest: &str) -> impl Iterator<Item = String> {
    let blanks = rest.match_indices(char::is_whitespace).map(|(at, _)| at);
    let end = blanks.clone().nth(MAX_WORDS - 1).unwrap_or(rest.len());
    // A dot inside a word belongs to the name, or `~/a.txt` would open `~/a`.
    let ends_word = move |at: usize| !rest[at..].trim_start_matches('.').starts_with(char::is_alphanumeric);
    let is_end =
        move |&(at, c): &(usize, char)| c.is_whitespace() || (CLOSING.contains(c) && (c != '.' || ends_word(at)));
    let ends = [end].into_iter().chain(rest[..end].char_indices().rev().filter(is_end).map(|(at, _)| at));
    // A slash before a dot is the start of a name such as `.env`.
    let ends =
        ends.filter(move |&at| !(rest[..at].ends_with('/') && rest[at..].starts_with('.') && rest.len() > at + 1));
    ends.map(move |at| rest[..at].replacen("$HOME/", "~/", 1).replace("\\ ", " ")).filter(|path| !path.is_empty())
}
