//! The ways to name a git repository.

use std::fmt;

use url::{Position, Url};

use super::Address;
use crate::error::fail;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Repository {
    /// What git is given. It cannot pass for an option or a remote helper.
    pub full: String,
    pub shown: String,
    pub scheme: String,
    /// Host and path, which are the same over https and ssh.
    pub identity: String,
    /// A branch, a tag or a commit.
    pub reference: Option<String>,
}

impl Repository {
    /// A URL, `user@host:path` or `host/path`, each perhaps with `@ref`.
    pub fn parse(text: &str) -> Result<Self> {
        let malformed = || Error::new("Invalid git URL. Use https://host/path, git:host/path or user@host:path.");
        let (location, reference) = split_reference(text);
        let is_reference = |name: &str| {
            name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
                && name.chars().all(|c| c.is_alphanumeric() || "._-/+@".contains(c))
        };
        if reference.is_some_and(|name| !is_reference(name)) {
            fail!("Invalid git ref. Specify a branch, tag or commit after @.");
        }
        let (full, shown, scheme, host, path) = match scp_parts(location) {
            Some((host, path)) => (location.into(), location.into(), "ssh".into(), host.to_lowercase(), path.into()),
            None => {
                let url = if location.contains("://") { location.into() } else { format!("https://{location}") };
                let Address { full, shown } = Address::new(Url::parse(&url).map_err(|_| malformed())?)?;
                let host = shown[Position::BeforeHost..Position::AfterPort].to_owned();
                (full.to_string(), shown.to_string(), shown.scheme().to_owned(), host, shown.path().to_owned())
            }
        };
        let path = path.trim_matches('/').trim_end_matches(".git").trim_end_matches('/');
        let is_like_option = [location, &host, path].iter().any(|part| part.starts_with('-'));
        if path.is_empty() || location.starts_with('/') || is_like_option {
            return Err(malformed());
        }
        Ok(Self { full, shown, scheme, identity: format!("{host}/{path}"), reference: reference.map(Into::into) })
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "git:{}", self.shown)?;
        self.reference.iter().try_for_each(|name| write!(f, "@{name}"))
    }
}

/// The host and path of `user@host:path`.
pub(super) fn scp_parts(text: &str) -> Option<(&str, &str)> {
    let (login, path) = text.split_once(':')?;
    let (user, host) = login.split_once('@')?;
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    (is_word(user) && is_word(host) && !path.starts_with(':')).then_some((host, path))
}

/// An `@` before the path ends a user's name, and one that begins a folder's name belongs to it, unless it is the last.
fn split_reference(text: &str) -> (&str, Option<&str>) {
    let after_scheme = text.find("://").map_or(0, |at| at + 3);
    let path_start = match scp_parts(text) {
        Some((_, path)) => text.len() - path.len(),
        None => text[after_scheme..].find('/').map_or(text.len(), |at| after_scheme + at),
    };
    let begins_folder =
        |at: usize| text[..at].ends_with('/') && text[at..].starts_with('@') && text[at..].contains('/');
    let mut separators = text.match_indices(['@', '#']).map(|(at, _)| at);
    let separator = separators.find(|at| *at > path_start && !begins_folder(*at));
    separator.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}
