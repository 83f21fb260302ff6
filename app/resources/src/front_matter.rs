//! The YAML between two `---` lines at the top of a Markdown file.
//!
//! People seldom quote a value, so one that is not YAML is taken as it was typed.

use std::ffi::OsStr;
use std::path::Path;

use pinion_error::{Error, Result};
use pinion_types::one_line;
use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

const MAX_BYTES: usize = 64 << 10;
/// Loading recurses, and copies what each alias names.
const MAX_COLLECTIONS: usize = 200;
const MAX_ALIASES: usize = 8;
/// The limit of the Agent Skills specification. Every request holds each description.
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// A line that begins with one of these starts an entry even if it is indented by mistake, or has no space after its colon.
/// An agent whose `tools` became part of its description would get every tool.
const KNOWN_KEYS: [&str; 7] =
    ["name", "description", "argument-hint", "disable-model-invocation", "model", "tools", "disallowedTools"];

pub(crate) struct Document<'a> {
    /// The whole front matter, if it is YAML.
    whole: Option<Yaml>,
    entries: Vec<Entry<'a>>,
    pub body: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(path: &Path, text: &'a str) -> Result<Self> {
        let (yaml, body) = split(text.trim_start()).unwrap_or(("", text));
        if is_too_large(yaml) {
            let problem = "its front matter is too large or too deeply nested. Move the content into the body.";
            return Err(Error::file(path, problem));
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

    /// A value as text, or `None` if it is missing or blank.
    pub fn text(&self, name: &str) -> Option<String> {
        as_text(&self.field(name)?).filter(|text| !text.is_empty())
    }

    /// A value that people read, as typed. YAML would end `Fixes issue #12` at the `#`, and drop a leading `!word`.
    pub fn prose(&self, name: &str) -> Option<String> {
        match self.entry(name).filter(|entry| !entry.is_marked()) {
            Some(entry) => Some(entry.as_typed()).filter(|text| !["", "~", "null"].contains(&&**text)),
            None => self.text(name),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// The name, as one word.
    pub fn name(&self, otherwise: Option<&OsStr>) -> String {
        let name = self.text("name").unwrap_or_else(|| otherwise.unwrap_or_default().to_string_lossy().into());
        name.split_whitespace().collect::<Vec<_>>().join("-")
    }

    /// The description, as one line.
    pub fn description(&self) -> Option<String> {
        let line = one_line(&self.prose("description")?, usize::MAX);
        (!line.is_empty()).then(|| line.chars().take(MAX_DESCRIPTION_CHARS).collect())
    }

    /// The body's first line, which can stand in for a description.
    pub fn first_line(&self) -> String {
        self.body.lines().next().unwrap_or_default().chars().take(MAX_DESCRIPTION_CHARS).collect()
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

struct Entry<'a> {
    key: &'a str,
    /// The text after the colon.
    first: &'a str,
    more: Vec<&'a str>,
}

/// Splits front matter into its `key: value` entries as a person reads them, whether or not it is YAML.
fn entries(front_matter: &str) -> Vec<Entry<'_>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut entries, mut margin) = (Vec::<Entry>::new(), usize::MAX);
    for line in front_matter.lines().filter(|line| !line.starts_with('#')) {
        let is_in_block = entries.last().is_some_and(Entry::opens_block);
        let entry = line.split_once(':').and_then(|(key, first)| {
            let (key, is_outer) = (key.trim().trim_matches(['"', '\'']), indent(line) <= margin);
            let is_known = KNOWN_KEYS.iter().any(|known| key.eq_ignore_ascii_case(known));
            let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
            let is_key = is_word && first.chars().next().is_none_or(char::is_whitespace);
            let starts = if is_outer { is_known || is_key } else { is_known && !is_in_block };
            starts.then(|| Entry { key, first: first.trim(), more: Vec::new() })
        });
        match entry {
            Some(entry) => {
                margin = margin.min(indent(line));
                entries.push(entry);
            }
            None => entries.last_mut().into_iter().for_each(|entry| entry.more.push(line)),
        }
    }
    entries
}

impl Entry<'_> {
    /// Whether the indented lines below it are its own, whatever they look like.
    fn opens_block(&self) -> bool {
        self.is_block_scalar() || (self.first.is_empty() && !self.key.eq_ignore_ascii_case("description"))
    }

    fn is_block_scalar(&self) -> bool {
        let header = self.first.split(" #").next().and_then(|header| header.strip_prefix(['|', '>']));
        header.is_some_and(|flags| flags.trim_end().chars().all(|c| c.is_ascii_digit() || "+-".contains(c)))
    }

    /// Whether its author has marked the value as a string, or as the same as another, in one of YAML's ways.
    fn is_marked(&self) -> bool {
        let text = self.as_typed();
        self.is_block_scalar() || text.starts_with(['"', '\'']) || (text.starts_with('*') && !text.contains(' '))
    }

    /// The value as a document of its own, with its lines indented as YAML wants them.
    fn as_yaml(&self) -> String {
        let more = self.more.iter().map(|line| format!("\n  {}", line.trim()));
        format!("value: {}{}", self.first, more.collect::<String>())
    }

    /// The value on one line, with no character taken as syntax.
    fn as_typed(&self) -> String {
        let more = self.more.iter().map(|line| line.trim()).filter(|line| !line.starts_with("# "));
        let lines: Vec<_> = [self.first].into_iter().chain(more).filter(|line| !line.is_empty()).collect();
        lines.join(" ")
    }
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
