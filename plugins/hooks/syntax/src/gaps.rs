//! Valid code that the grammars refuse, and how to spell it so that they accept it.

use regex_lite::Regex;

/// A pattern, and the text to repeat over its first group. The length stays, so positions still hold.
pub type Gap = (&'static str, &'static str);

pub const GO: &[Gap] = &[
    // `new` takes a value too.
    (r"\b(new)\(", "x"),
];

pub const JAVA: &[Gap] = &[
    (r"import (module) ", " "),
    // A record's pattern can have a qualified name.
    (r"(?:instanceof|case) ((?:\w+\.)+)\w+\(", " "),
    // A constructor can have statements before these.
    (r"\b(super|this)\(", "x"),
];

pub const JAVASCRIPT: &[Gap] = &[
    // JSX allows a bare ampersand.
    (r"(&+)", "|"),
    // Keywords can be names.
    (r"\?\.([a-z]+)", "x"),
    (r"\bas ([a-z]+)\s*[,}]", "x"),
    (r#"\s([a-z]+)=[{"']"#, "x"),
    (r"\b(in|instanceof|abstract)\??:", "x"),
    (r"\b(unique)[^ ]", "x"),
    // A module can be imported in a type.
    (r#"\b(import\(\s*["'][^"'\n]*["']\s*\))"#, "x"),
    (r"\b(?:export|import) (type|defer) \*", " "),
    (r#"["'] ((?:with|assert) ?\{[^}\n]*\})"#, " "),
    // Type parameters can have a variance, and tagged templates can have type arguments.
    (r"(?m)(?:[<,]|^)\s*(in out|in|out) [A-Z]", " "),
    (r"\w(<(?:[\w\[\]., |]+|\{[^`{}]*\}(?:\[\])?)>)`", " "),
];

pub const PYTHON: &[Gap] = &[
    // Type parameters can have defaults.
    (r"\b(?:def|class|type) \w+(\[(?:[^\[\]]|\[[^\[\]]*\])*\])", " "),
    (r"(?m)^(lazy )(?:import|from) ", "pass;"),
];

pub const RUST: &[Gap] = &[
    (r"\bas \w+ (<=)", "="),
    // Macros can have any name, and take any token.
    (r"\b(str)!", "x"),
    (r"(~+)", "+"),
];

/// Gives `None` if the text has none of the gaps.
pub fn respell(text: &str, gaps: &[Gap]) -> Option<String> {
    let mut bytes = text.as_bytes().to_vec();
    for (pattern, filler) in gaps {
        for group in Regex::new(pattern).ok()?.captures_iter(text).filter_map(|found| found.get(1)) {
            bytes[group.range()].iter_mut().zip(filler.bytes().cycle()).for_each(|(byte, filler)| *byte = filler);
        }
    }
    String::from_utf8(bytes).ok().filter(|respelled| respelled != text)
}
