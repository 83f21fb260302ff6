//! The YAML between two `---` lines at the top of a Markdown file.

use std::ffi::OsStr;
use std::path::Path;

use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

use crate::Result;
use crate::files::problem;

const MAX_BYTES: usize = 64 << 10;
/// Loading recurses, and copies what each alias names.
const MAX_COLLECTIONS: usize = 200;
const MAX_ALIASES: usize = 8;
/// The limit of the Agent Skills specification. Every request holds each description.
const MAX_DESCRIPTION_CHARS: usize = 1024;

pub(super) struct Document<'a> {
    fields: Yaml,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(path: &Path, text: &'a str) -> Result<Self> {
        let Some((yaml, body)) = split(text.trim_start()) else {
            return Ok(Self { fields: Yaml::Null, body: text.trim() });
        };
        if is_too_large(yaml) {
            return Err(problem(path, "its front matter is too large or too nested. Move that into the text below."));
        }
        let documents = YamlLoader::load_from_str(yaml).map_err(|cause| {
            let (reason, line) = (cause.info(), cause.marker().line() + 1);
            problem(
                path,
                format!("its front matter is not YAML: {reason} at line {line}. Indent with spaces, and quote a value that has \": \" in it or begins with [."),
            )
        })?;
        Ok(Self { fields: documents.into_iter().next().unwrap_or(Yaml::Null), body: body.trim() })
    }

    fn field(&self, name: &str) -> Option<&Yaml> {
        let is_named = |key: &Yaml| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name));
        self.fields.as_hash()?.iter().find(|(key, _)| is_named(key)).map(|(_, value)| value)
    }

    /// `None` if it is missing or blank.
    pub fn text(&self, name: &str) -> Option<String> {
        as_text(self.field(name)?).filter(|text| !text.is_empty())
    }

    pub fn has(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// As one word.
    pub fn name(&self, otherwise: Option<&OsStr>) -> String {
        let name = self.text("name").unwrap_or_else(|| otherwise.unwrap_or_default().to_string_lossy().into());
        name.split_whitespace().collect::<Vec<_>>().join("-")
    }

    /// As one line.
    pub fn description(&self) -> Option<String> {
        Some(crate::history::one_line(&self.text("description")?)?.chars().take(MAX_DESCRIPTION_CHARS).collect())
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.text(name).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }
}

fn as_text(value: &Yaml) -> Option<String> {
    Some(match value {
        Yaml::String(text) | Yaml::Real(text) => text.trim().into(),
        Yaml::Integer(number) => number.to_string(),
        Yaml::Boolean(flag) => flag.to_string(),
        // People write `argument-hint: [focus]`.
        Yaml::Array(items) => format!("[{}]", items.iter().filter_map(as_text).collect::<Vec<_>>().join(", ")),
        _ => return None,
    })
}

fn split(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.split_once('\n')?;
    let mut end = 0;
    for line in rest.split_inclusive('\n').filter(|_| first.trim_end() == "---") {
        if line.trim_end() == "---" {
            return Some((&rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

fn is_too_large(yaml: &str) -> bool {
    use TokenType::{Alias, BlockMappingStart, BlockSequenceStart, FlowMappingStart, FlowSequenceStart};
    let count = |counts: fn(&TokenType) -> bool| Scanner::new(yaml.chars()).filter(|token| counts(&token.1)).count();
    yaml.len() > MAX_BYTES
        || count(|token| matches!(token, Alias(_))) > MAX_ALIASES
        || count(|token| matches!(token, BlockMappingStart | BlockSequenceStart | FlowMappingStart | FlowSequenceStart))
            > MAX_COLLECTIONS
}
