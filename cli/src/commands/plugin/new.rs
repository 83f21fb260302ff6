//! `pinion plugin new`.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::templates::{self, Kind, Language};
use super::toolchain::{COMPONENTIZE_PY, JCO};
use crate::output;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The name of the plugin and of its folder
    #[arg(value_parser = plugin_name)]
    name: String,

    /// What it adds
    #[arg(long, default_value = "tool")]
    kind: Kind,

    /// What it is written in
    #[arg(long = "lang", value_name = "LANGUAGE", default_value = "rust")]
    language: Language,
}

/// A manifest would take a digit first, but cargo does not.
fn plugin_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_plain && name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        Ok(name.into())
    } else {
        Err("use up to 64 of A-Z, a-z, 0-9, `_` and `-`, and begin with a letter")
    }
}

pub fn run(Args { name, kind, language }: Args) -> Result<()> {
    let folder = Path::new(&name);
    match fs::create_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => bail!("{name} already exists. Choose another name."),
        made => made.with_context(|| format!("The folder {name} cannot be made"))?,
    }
    for (path, content) in templates::project(&name, kind, language) {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, content))
            .with_context(|| format!("{} cannot be written", path.display()))?;
    }

    let (source, first_step) = match language {
        Language::Rust => ("src/lib.rs", "cargo test"),
        Language::Python => ("app.py", COMPONENTIZE_PY.install),
        Language::Js => ("app.js", JCO.install),
    };
    let try_it = match kind {
        Kind::Tool => format!(r#"pinion plugin call {name}.wasm {name} '{{"name": "Ada"}}'"#),
        Kind::Provider => format!("pinion -e {name}.wasm --model {name}/echo -p hello"),
        Kind::Compaction => {
            format!(r#"pinion -e {name}.wasm -p hello  # with "compaction": {{"strategy": "{name}"}} in settings.json"#)
        }
        Kind::Hooks => format!(r#"pinion -e {name}.wasm -p "read .env""#),
    };
    Ok(output::print_line(&format!(
        "Made {name}/. Its code is in {source} and its manifest in plugin.json. Next:\n  \
         cd {name}\n  {first_step}\n  pinion plugin build\n  {try_it}"
    ))?)
}
