//! Prompt templates: Markdown files that `/name arguments` stands for.

use std::path::{Path, PathBuf};

use pinion_config::Layer;
use pinion_error::Result;

use crate::claude;
use crate::discovery::Resource;
use crate::front_matter::Document;
use crate::reader::ResourceKind;

/// A prompt template.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    /// The name that follows `/`.
    pub name: String,
    /// Says what the template is for.
    pub description: String,
    /// Tells people which arguments the template takes.
    pub argument_hint: Option<String>,
    /// The template's file.
    pub path: PathBuf,
    body: String,
    syntax: Syntax,
}

#[derive(Clone, Debug, PartialEq)]
enum Syntax {
    Pi,
    Claude { argument_names: Vec<String> },
}

impl Template {
    fn new(name: String, path: &Path, document: &Document, syntax: Syntax) -> Self {
        Self {
            name,
            description: document.prose("description").unwrap_or_else(|| document.first_line()),
            argument_hint: document.prose("argument-hint"),
            path: path.into(),
            body: document.body.into(),
            syntax,
        }
    }

    pub(crate) fn expand(&self, arguments: &str) -> String {
        let words = split(arguments);
        match &self.syntax {
            Syntax::Pi => substitute(&self.body, &words),
            Syntax::Claude { argument_names } => {
                claude::arguments::substitute(&self.body, arguments.trim(), &words, argument_names)
            }
        }
    }
}

impl Resource for Template {
    const KIND: &str = "prompt template";
    const FOLDER: &str = "prompts";
    const CLAUDE_FOLDER: Option<&str> = Some("commands");
    const IN_MEMORY_KIND: Option<ResourceKind> = Some(ResourceKind::Template);

    fn sources(layer: &Layer) -> (&[PathBuf], &[String]) {
        (&[], &layer.settings.prompts)
    }

    fn read(path: &Path, text: &str) -> Result<Option<Self>> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(Some(Self::new(name, path, &Document::parse(path, text)?, Syntax::Pi)))
    }

    fn claude_files_in(folder: &Path) -> Vec<PathBuf> {
        claude::files_below(folder)
    }

    /// `git/commit.md` is `/git:commit`.
    fn read_claude(folder: &Path, path: &Path, text: &str) -> Result<Option<Self>> {
        let document = Document::parse(path, text)?;
        let inside = path.strip_prefix(folder).unwrap_or(path).with_extension("");
        let name = inside.to_string_lossy().replace('/', ":").replace(char::is_whitespace, "-");
        let names = document.text("arguments").unwrap_or_default();
        let argument_names =
            names.split([',', ' ', '[', ']']).filter(|name| !name.is_empty()).map(Into::into).collect();
        Ok(Some(Self::new(name, path, &document, Syntax::Claude { argument_names })))
    }

    fn name(&self) -> &str {
        &self.name
    }
}

/// The quoting is looser than a shell's, since people write sentences here. A quote counts only at the start of
/// an argument, and only if it is closed.
fn split(text: &str) -> Vec<String> {
    let (mut arguments, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (quoted, after) = quoted(rest).unwrap_or((String::new(), rest));
        let (bare, after) = after.split_at(after.find(char::is_whitespace).unwrap_or(after.len()));
        arguments.push(quoted + bare);
        rest = after.trim_start();
    }
    arguments
}

/// Splits `text` into what is inside the quotes that it begins with, and what follows them.
fn quoted(text: &str) -> Option<(String, &str)> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let inside = &text[1..];
    let (end, _) = inside.match_indices(quote).find(|(at, _)| !inside[..*at].ends_with('\\'))?;
    Some((inside[..end].replace(&format!("\\{quote}"), &quote.to_string()), &inside[end + 1..]))
}

/// Puts the arguments in. It makes one pass, so that a `$1` inside an argument stays as it is.
fn substitute(template: &str, arguments: &[String]) -> String {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        let (value, after) = placeholder(after, arguments).unwrap_or(("$".into(), after));
        text.extend([before, &value]);
        rest = after;
    }
    text + rest
}

/// The value of the placeholder that follows a `$`, and the text after it.
fn placeholder<'a>(text: &'a str, arguments: &[String]) -> Option<(String, &'a str)> {
    let Some(braced) = text.strip_prefix('{') else { return named(text, arguments) };
    let (value, rest) = named(braced, arguments)?;
    let (modifier, after) = rest.strip_prefix(':')?.split_once('}')?;
    if let Some(default) = modifier.strip_prefix('-') {
        return Some((if value.is_empty() { default.into() } else { value }, after));
    }
    let (first, count) = match modifier.split_once(':') {
        Some((first, count)) => (first, count.parse().ok()?),
        None => (modifier, usize::MAX),
    };
    let slice = arguments.iter().map(String::as_str).skip(first.parse::<usize>().ok()?.saturating_sub(1)).take(count);
    braced.starts_with('@').then(|| (slice.collect::<Vec<_>>().join(" "), after))
}

fn named<'a>(text: &'a str, arguments: &[String]) -> Option<(String, &'a str)> {
    if let Some(after) = text.strip_prefix('@').or_else(|| text.strip_prefix("ARGUMENTS")) {
        return Some((arguments.join(" "), after));
    }
    let (digits, after) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let position = digits.parse::<usize>().ok()?.checked_sub(1);
    Some((position.and_then(|index| arguments.get(index)).cloned().unwrap_or_default(), after))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{split, substitute};

    #[test]
    fn placeholders() {
        let arguments = split(r#"a "b \"c\"" doesn't 'open"#);
        for (template, expected) in [
            ("$2|$3|$4|$5|$0", r#"b "c"|doesn't|'open||"#),
            ("${@:3} ${@:1:1} ${@:9}.", "doesn't 'open a ."),
            ("${1:-x} ${5:-y z} ${@:-w}", r#"a y z a b "c" doesn't 'open"#),
            ("$HOME ${1} ${1:2} ${@:x} $", "$HOME ${1} ${1:2} ${@:x} $"),
        ] {
            assert_eq!(substitute(template, &arguments), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn quoted_arguments_arrive_unchanged(arguments in prop::collection::vec(r#"(\$1|\$@|["' é\na}])*"#, 1..5)) {
            let typed: Vec<_> = arguments.iter().map(|text| format!("\"{}\"", text.replace('"', "\\\""))).collect();
            let split = split(&typed.join(" "));
            prop_assert_eq!(&split, &arguments);
            prop_assert_eq!(substitute("<$1>$ARGUMENTS", &split), format!("<{}>{}", arguments[0], arguments.join(" ")));
        }
    }
}
