//! The files of a new plugin. They hold the SDK and the contract, so the plugin needs nothing from pinion's source.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use super::toolchain::{COMPONENTIZE_PY, JCO};

/// Paths and contents, from `build.rs`.
type Files = &'static [(&'static str, &'static str)];
const CONTRACT: Files = include!(concat!(env!("OUT_DIR"), "/contract.rs"));
const RUST_SDK: Files = include!(concat!(env!("OUT_DIR"), "/rust_sdk.rs"));
const TEMPLATES: Files = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
const RUST_DEPENDENCIES: &str = include_str!(concat!(env!("OUT_DIR"), "/dependencies.toml"));

/// What a plugin adds.
#[derive(Clone, Copy, Debug, ValueEnum)]
#[expect(missing_docs, reason = "clap would print them in --help")]
pub enum Kind {
    Tool,
    Provider,
    Compaction,
    Hooks,
}

/// What a plugin is written in.
#[derive(Clone, Copy, Debug, ValueEnum)]
#[expect(missing_docs, reason = "clap would print them in --help")]
pub enum Language {
    Rust,
    Python,
    Js,
}

impl Language {
    /// Returns the folder of the language's templates, a plugin's source file, and the first command to run.
    fn layout(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Rust => ("rust/", "src/lib.rs", "cargo test"),
            Self::Python => ("python/", "app.py", COMPONENTIZE_PY.install),
            Self::Js => ("js/", "app.js", JCO.install),
        }
    }
}

/// Writes a new plugin into the folder `name`. Returns its source file, and the first command to run there.
pub fn create(name: &str, kind: Kind, language: Language) -> Result<(&'static str, &'static str)> {
    let folder = Path::new(name);
    match fs::create_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => bail!("{name} already exists. Choose another name."),
        made => made.with_context(|| format!("Cannot create the folder {name}"))?,
    }
    for (path, content) in project(name, kind, language) {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, content))
            .with_context(|| format!("Cannot write {}", path.display()))?;
    }

    let (_, source, first_step) = language.layout();
    Ok((source, first_step))
}

/// Returns each file's path in the plugin's folder, and its content.
fn project(name: &str, kind: Kind, language: Language) -> Vec<(&'static str, String)> {
    let (kind, (folder, source, _)) = (kind.to_possible_value().expect("no kind is skipped"), language.layout());
    let (kind, is_rust) = (kind.get_name(), matches!(language, Language::Rust));
    let destination = |template: &'static str| match template.strip_prefix(folder) {
        Some("gitignore") => Some(".gitignore"),
        Some(file) => match file.split('.').next() {
            Some(stem) if Kind::from_str(stem, false).is_ok() => (stem == kind).then_some(source),
            _ => Some(file.trim_end_matches(".in")),
        },
        None if template == "world.wit" => (!is_rust).then_some("wit/plugin.wit"),
        None => (template == format!("manifests/{kind}.json")).then_some("plugin.json"),
    };
    let places = [("{{name}}", name), ("{{kind}}", kind), ("{{dependencies}}", RUST_DEPENDENCIES)];
    let fill_in = |text: &str| places.iter().fold(text.to_owned(), |text, (place, value)| text.replace(place, value));
    let filled_in = TEMPLATES.iter().filter_map(|&(template, text)| Some((destination(template)?, fill_in(text))));
    let copied = CONTRACT.iter().chain(if is_rust { RUST_SDK } else { &[] });
    copied.map(|&(path, text)| (path, text.into())).chain(filled_in).collect()
}
