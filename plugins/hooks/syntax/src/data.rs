//! Finds the first syntax error in JSON, TOML or YAML.

use jsonc_parser::{CollectOptions, ParseOptions};
use yaml_rust2::parser::{Event, Parser};

use crate::problem::Problem;

/// A template is valid only once it is filled in, so its problems mean nothing.
pub fn unless_template(text: &str, problem: Option<Problem>) -> Option<Vec<Problem>> {
    // GitHub's `${{ … }}` is plain YAML.
    let is_template = || ["{{", "{%", "<%"].iter().any(|mark| text.replace("${{", "").contains(mark));
    (problem.is_none() || !is_template()).then(|| Vec::from_iter(problem))
}

/// Comments always pass, and whatever reads them is taken to allow trailing commas too.
pub fn json(text: &str, is_lenient: bool) -> Option<Problem> {
    let has_comments = text.lines().map(str::trim_start).any(|line| line.starts_with("//") || line.starts_with("/*"));
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: is_lenient || has_comments,
        // Python writes and reads these.
        allow_non_finite_numbers: true,
        allow_bare_decimal_point_numbers: false,
        allow_extended_string_escapes: false,
        allow_hexadecimal_numbers: false,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_unary_plus_numbers: false,
    };
    let error = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options).err()?;
    let is_too_deep = matches!(error.kind(), jsonc_parser::errors::ParseErrorKind::NestingDepthExceeded);
    (!is_too_deep).then(|| Problem::new(error.range().start, error.kind().to_string()))
}

pub fn toml(text: &str) -> Option<Problem> {
    let error = toml::de::DeTable::parse(text).err()?;
    Some(Problem::new(error.span()?.start, error.message()))
}

/// Reads only events, so that no alias is expanded and nothing recurses.
pub fn yaml(text: &str) -> Option<Problem> {
    let mut parser = Parser::new_from_str(text);
    loop {
        match parser.next_token() {
            Ok((Event::StreamEnd, _)) => return None,
            Ok(_) => {}
            Err(error) => {
                let (line, column) = (error.marker().line().saturating_sub(1), error.marker().col());
                let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
                let within: usize = text[start..].chars().take(column).map(char::len_utf8).sum();
                // Most readers allow a closing bracket as far left as its key, though the standard does not.
                let is_tolerated =
                    error.info() == "invalid indentation" && text[start..].trim_start().starts_with([']', '}']);
                return (!is_tolerated).then(|| Problem::new(start + within, error.info()));
            }
        }
    }
}
