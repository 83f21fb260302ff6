//! The files of a new plugin. They hold the SDK and the contract, so the plugin needs nothing from pinion's source.

use clap::ValueEnum;

/// Paths and contents, from `build.rs`.
type Files = &'static [(&'static str, &'static str)];
const CONTRACT: Files = include!(concat!(env!("OUT_DIR"), "/contract.rs"));
const RUST_SDK: Files = include!(concat!(env!("OUT_DIR"), "/rust_sdk.rs"));
const TEMPLATES: Files = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
const RUST_DEPENDENCIES: &str = include_str!(concat!(env!("OUT_DIR"), "/dependencies.toml"));

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Kind {
    Tool,
    Provider,
    Compaction,
    Hooks,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Language {
    Rust,
    Python,
    Js,
}

/// Each file's path in the plugin's folder, and its content.
pub fn project(name: &str, kind: Kind, language: Language) -> Vec<(&'static str, String)> {
    let kind = kind.to_possible_value().expect("no kind is skipped");
    let (copied, from_templates): (Files, &[_]) = match language {
        Language::Rust => (
            RUST_SDK,
            &[
                ("src/lib.rs", "rust/KIND.rs"),
                ("Cargo.toml", "rust/Cargo.toml.in"),
                ("rustfmt.toml", "rust/rustfmt.toml"),
                (".gitignore", "rust/gitignore"),
            ],
        ),
        Language::Python => (
            &[],
            &[
                ("app.py", "python/KIND.py"),
                ("errors.py", "python/errors.py"),
                ("pyproject.toml", "python/pyproject.toml"),
                ("requirements.txt", "python/requirements.txt"),
                ("wit/plugin.wit", "world.wit"),
                (".gitignore", "python/gitignore"),
            ],
        ),
        Language::Js => (
            &[],
            &[
                ("app.js", "js/KIND.js"),
                ("errors.js", "js/errors.js"),
                ("package.json", "js/package.json"),
                ("tsconfig.json", "js/tsconfig.json"),
                ("wit/plugin.wit", "world.wit"),
                (".gitignore", "js/gitignore"),
            ],
        ),
    };
    let filled_in = from_templates.iter().chain([&("plugin.json", "manifests/KIND.json")]).map(|(path, template)| {
        let text = template_named(&template.replace("KIND", kind.get_name()));
        let places = [("{{name}}", name), ("{{kind}}", kind.get_name()), ("{{dependencies}}", RUST_DEPENDENCIES)];
        (*path, places.iter().fold(text.to_owned(), |text, (place, value)| text.replace(place, value)))
    });
    CONTRACT.iter().chain(copied).map(|&(path, text)| (path, text.into())).chain(filled_in).collect()
}

fn template_named(name: &str) -> &'static str {
    TEMPLATES.iter().find(|(path, _)| *path == name).expect("every kind has a template in every language").1
}
