//! A package in an npm registry.

use std::fmt;

use crate::Result;
use crate::error::fail;

#[derive(Clone)]
pub(crate) struct NpmPackage {
    /// It becomes a path, and a part of a URL.
    pub name: String,
    /// A version, a range or a tag.
    pub range: Option<String>,
}

impl NpmPackage {
    pub fn parse(text: &str) -> Result<Self> {
        let (name, range) = match text.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
            Some((name, range)) => (name, Some(range.to_owned()).filter(|range| !range.is_empty())),
            None => (text, None),
        };
        let is_word = |word: &str| {
            !word.is_empty()
                && !word.starts_with('.')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~".contains(c))
        };
        let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        if !scoped.map_or(is_word(name), |(scope, rest)| is_word(scope) && is_word(rest)) {
            fail!("That is no npm package. Write npm:NAME or npm:@SCOPE/NAME, with @VERSION after it if wanted.");
        }
        Ok(Self { name: name.into(), range })
    }
}

impl fmt::Display for NpmPackage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "npm:{}", self.name)?;
        self.range.iter().try_for_each(|range| write!(f, "@{range}"))
    }
}
