//! Opens what the user names to reading.

use std::path::{Path, PathBuf};

use super::Policy;
use super::files::text;
use crate::resolve::Resolver;
use crate::rules::is_under;
use crate::{Lifetime, Mode, Permission};

/// A pasted log can name thousands of paths, and each is a mount.
const MAX_MENTIONS: usize = 64;
/// A name with blanks in it is tried up to this many words.
const MAX_WORDS: usize = 8;
const MAX_PATH_BYTES: usize = 1024;
const OPENING: &str = "\"'`([{<@=,:";
const CLOSING: &str = "\"'`)]}>,;:.!?#";

impl Policy {
    /// Makes the paths in `typed` readable for the rest of the session. It has to be text that the user wrote.
    pub fn open_mentioned(&self, typed: &str) {
        if self.mode() == Mode::Off {
            return;
        }
        let (mut named, mut opened) = (self.mentioned(typed), 0);
        while let Some(path) = named.next().filter(|_| opened < MAX_MENTIONS) {
            if let Some(real) = self.openable_by_name(&path) {
                // Only a grant for the project is saved, so this cannot fail.
                let _ = self.grant(Permission::Read { path: text(&real) }, Lifetime::Session);
                opened += 1;
            }
        }
    }

    /// Does the same for a line of the user's settings, which is not listed among the session's permissions.
    pub fn show_mentioned(&self, setting: &str) {
        self.show(self.mentioned(setting).take(MAX_MENTIONS));
    }

    fn mentioned(&self, text: &str) -> impl Iterator<Item = PathBuf> {
        starts(text)
            .filter_map(|rest| endings(rest).filter_map(|path| self.absolute(&path).ok()).find(|path| path.exists()))
    }

    /// Makes files readable that the model is told of, such as the user's skills.
    pub fn show(&self, paths: impl IntoIterator<Item = PathBuf>) {
        let outside = paths.into_iter().filter(|path| !path.starts_with(&self.project));
        for real in outside.filter_map(|path| self.openable_by_name(&path)) {
            self.change(|state| state.shown.push(real));
        }
    }

    /// The real path, if it is hidden only for where it is, and its name says where that is.
    fn openable_by_name(&self, path: &Path) -> Option<PathBuf> {
        let mut resolver = Resolver::new(&self.workspace);
        let (real, layout) = (resolver.real(path), self.layout());
        // A repository or a command can make a link that leads anywhere.
        let is_misleading =
            resolver.links().any(|link| layout.rules.is_replaceable(&link) || link.starts_with(&self.project));
        // People write `~/` or `/tmp` without meaning all that is in there.
        let is_too_much = self.paths().private.iter().any(|folder| is_under(folder, &real));
        if is_misleading || is_too_much || self.is_secret(&real) {
            return None;
        }
        let links: Vec<_> = resolver.links().filter(|link| !layout.links.contains(link)).collect();
        if !links.is_empty() {
            self.change(|state| state.links.extend(links));
        }
        Some(real).filter(|real| self.hides(real))
    }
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
