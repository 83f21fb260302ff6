//! Chooses a parser by a file's name.

use arborium_tree_sitter::Language as Grammar;

use crate::gaps::{self, Gap};
use crate::problem::Problem;
use crate::{code, data, indentation};

/// Files whose readers are known to allow trailing commas, by a part of their path.
const LENIENT_JSON: [&str; 11] = [
    "tsconfig",
    "jsconfig",
    ".vscode/",
    ".zed/",
    "devcontainer",
    "rc.json",
    "deno",
    "biome",
    "turbo",
    "wrangler",
    "settings",
];

pub enum Language {
    Code(Grammar, &'static [Gap]),
    Python,
    Json { is_lenient: bool },
    Toml,
    Yaml,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        let (stem, ending) = path.rsplit_once('.')?;
        Some(match ending {
            "py" | "pyi" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" => Self::Code(arborium_javascript::language().into(), gaps::JAVASCRIPT),
            // The grammar refuses too much of what declaration files hold.
            "ts" | "mts" | "cts" if stem.ends_with(".d") => return None,
            "ts" | "mts" | "cts" => Self::Code(arborium_typescript::language().into(), gaps::JAVASCRIPT),
            "tsx" => Self::Code(arborium_tsx::language().into(), gaps::JAVASCRIPT),
            "rs" => Self::Code(arborium_rust::language().into(), gaps::RUST),
            "go" => Self::Code(arborium_go::language().into(), gaps::GO),
            "java" => Self::Code(arborium_java::language().into(), gaps::JAVA),
            "rb" => Self::Code(arborium_ruby::language().into(), &[]),
            "json" => Self::Json { is_lenient: LENIENT_JSON.iter().any(|part| path.contains(part)) },
            "jsonc" => Self::Json { is_lenient: true },
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            _ => return None,
        })
    }

    /// The problems in `text`, in order. `None` if there is no telling.
    pub fn problems(&self, text: &str) -> Option<Vec<Problem>> {
        match self {
            // Flow's types are not JavaScript.
            Self::Code(..) if text.lines().take(20).any(|line| line.contains(" @flow")) => None,
            Self::Code(grammar, gaps) => Some(code::problems(&code::parse(grammar, gaps, text)?)),
            Self::Python => {
                let tree = code::parse(&arborium_python::language().into(), gaps::PYTHON, text)?;
                Some(match tree.root_node().has_error() {
                    true => code::problems(&tree),
                    false => indentation::problems(&tree, text),
                })
            }
            Self::Json { is_lenient } => data::unless_template(text, data::json(text, *is_lenient)),
            Self::Toml => data::unless_template(text, data::toml(text)),
            Self::Yaml => data::unless_template(text, data::yaml(text)),
        }
    }
}
