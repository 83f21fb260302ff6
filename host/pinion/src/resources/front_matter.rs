//! The YAML between two `---` lines at the top of a Markdown file.
//!
//! People seldom quote a value, so one that is not YAML is taken as it was typed.

use std::ffi::OsStr;
use std::path::Path;

use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

use super::entries::{Entry, entries};
use crate::Result;
use crate::files::problem;

const MAX_BYTES: usize = 64 << 10;
/// Loading recurses, and copies what each alias names.
const MAX_COLLECTIONS: usize = 200;
const MAX_ALIASES: usize = 8;
/// The limit of the Agent Skills specification. Every request holds each description.
const MAX_DESCRIPTION_CHARS: usize = 1024;

pub(super) struct Document<'a> {
    /// All of the front matter, if it is YAML.
    whole: Option<Yaml>,
    entries: Vec<Entry<'a>>,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(path: &Path, text: &'a str) -> Result<Self> {
        let (yaml, body) = split(text.trim_start()).unwrap_or(("", text));
        if is_too_large(yaml) {
            return Err(problem(path, "its front matter is too large or too nested. Move that into the text below."));
        }
        Ok(Self { whole: load(yaml), entries: entries(yaml), body: body.trim() })
    }

    fn entry(&self, name: &str) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.key.eq_ignore_ascii_case(name))
    }

    /// A slip in one entry does not change how the others are read.
    fn field(&self, name: &str) -> Option<Yaml> {
        let is_named = |key: &Yaml| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name));
        if let Some(Yaml::Hash(fields)) = &self.whole {
            return fields.iter().find(|(key, _)| is_named(key)).map(|(_, value)| value.clone());
        }
        let entry = self.entry(name)?;
        let alone = Some(entry.as_yaml()).filter(|yaml| !is_too_large(yaml)).and_then(|yaml| load(&yaml));
        Some(alone.map_or_else(|| Yaml::String(entry.as_typed()), |alone| alone["value"].clone()))
    }

    /// `None` if it is missing or blank.
    pub fn text(&self, name: &str) -> Option<String> {
        as_text(&self.field(name)?).filter(|text| !text.is_empty())
    }

    /// The same for words that a reader is shown. YAML would end `Fixes issue #12` at the `#`, and drop a leading `!word`.
    pub fn prose(&self, name: &str) -> Option<String> {
        match self.entry(name).filter(|entry| !entry.is_marked()) {
            Some(entry) => Some(entry.as_typed()).filter(|text| !["", "~", "null"].contains(&&**text)),
            None => self.text(name),
        }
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
        Some(crate::history::one_line(&self.prose("description")?)?.chars().take(MAX_DESCRIPTION_CHARS).collect())
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.text(name).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }
}

fn load(yaml: &str) -> Option<Yaml> {
    YamlLoader::load_from_str(yaml).ok()?.into_iter().next()
}

fn as_text(value: &Yaml) -> Option<String> {
    Some(match value {
        Yaml::String(text) | Yaml::Real(text) => text.trim().into(),
        Yaml::Integer(number) => number.to_string(),
        Yaml::Boolean(flag) => flag.to_string(),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn with<T>(front_matter: &str, read: impl Fn(&Document) -> T) -> T {
        read(&Document::parse(Path::new("a.md"), &format!("---\n{front_matter}\n---\nbody")).unwrap())
    }

    #[test]
    fn a_description_without_quotes_is_taken_as_typed() {
        let values = [
            "Cleans a module: imports, names",
            "Use when:",
            "[beta] Cleans",
            "[a: b]",
            "{name} is filled in",
            "*Always* use it",
            "**Bold**",
            "@mentions people",
            "`cargo` helper",
            "\"Quoted\" and more",
            "'Tis the season",
            "\"Unclosed",
            "\"C:\\Users\\me\"",
            "Fixes issue #12",
            "#1 tool",
            "Use # for headings",
            "&more of it",
            "!important stuff",
            "% of tests",
            "> quoted text",
            "| piped",
            "- a dash",
            "? why",
            "007",
        ];
        for value in values {
            let read = |document: &Document| (document.description(), document.name(None), document.text("tools"));
            let found = with(&format!("name: tidy # short\ndescription: {value}\ntools: [read]"), read);
            assert_eq!(found, (Some(value.into()), "tidy".into(), Some("[read]".into())));
        }
    }

    #[test]
    fn a_description_may_be_wrapped_or_marked_in_any_way() {
        let forms = [
            "description: One:\n  two",
            "description: One:\ntwo",
            "description: One:\n\ttwo",
            "description:\n  One: two",
            "description:\tOne: two",
            "description:One: two",
            "Description : One: two",
            "  name: a\n  description: One: two",
            "description: One: two\n# remark\nmetadata:\n  description: inner",
            "description: \"One: two\" # remark",
            "description: 'One:\n  two'",
            "description: >-\n  One:\n  two",
            "description: |\n\tOne:\n\ttwo",
            "other: &d 'One: two'\ndescription: *d",
            "{description: 'One: two'}",
            "other: a: b\ndescription: \"One:\\ttwo\"",
            "description: One: two\ndescription: again",
        ];
        for form in forms {
            assert_eq!(with(form, |document| document.description()).as_deref(), Some("One: two"), "{form}");
        }
    }

    #[test]
    fn no_slip_loses_the_tools() {
        for form in [
            "tools: read # only",
            "  tools: read",
            "\ttools:\tread",
            "tools:read",
            "tools:\n\t- read",
            "tools:\n- read",
        ] {
            let tools = with(&format!("description: \"Use: it\n{form}"), |document| document.text("tools"));
            assert_eq!(tools.unwrap().trim_matches(['[', ']']), "read", "{form}");
        }
        assert!(with("description:\n  Use it\n  tools: read", |document| document.has("tools")));
        assert!(!with("description: 'Use\n  tools: all'", |document| document.has("tools")));
    }
}
