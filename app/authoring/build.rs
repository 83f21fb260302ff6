//! Gathers the files that the crate embeds: the templates, the contract, the Rust SDK and the manual.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use toml::{Table, Value};

const MANUAL: [&str; 3] = ["docs/extensions.md", "docs/contract.md", "docs/tutorial.md"];

/// A path in the embedded table, and the file whose text goes there.
type Files = Vec<(PathBuf, PathBuf)>;

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    for watched in ["app/authoring/templates", "wit", "sdk-guest", "Cargo.toml"].iter().chain(&MANUAL) {
        println!("cargo::rerun-if-changed={}", root.join(watched).display());
    }
    let read_toml = |path: &str| anyhow::Ok(fs::read_to_string(root.join(path))?.parse::<Table>()?);
    let workspace = &read_toml("Cargo.toml")?["workspace"];

    let dependencies = ["serde", "serde_json"].map(|name| format!("{name} = {}\n", workspace["dependencies"][name]));
    fs::write(out.join("dependencies.toml"), dependencies.concat())?;
    fs::write(out.join("sdk.toml"), standalone(read_toml("sdk-guest/Cargo.toml")?, workspace).to_string())?;

    let mut sdk = files_below(&root.join("sdk-guest/src"), "sdk/src".as_ref())?;
    sdk.push(("sdk/Cargo.toml".into(), out.join("sdk.toml")));
    // A plugin starts with the versions that the SDK was tested with. Cargo drops the rest at its first run.
    sdk.push(("Cargo.lock".into(), root.join("Cargo.lock")));
    write_table(&out.join("rust_sdk.rs"), sdk)?;
    let contract = files_below(&root.join("wit"), "wit".as_ref())?;
    let mut manual = Vec::from(MANUAL.map(|page| (page.into(), root.join(page))));
    manual.extend(contract.clone());
    let mut hasher = DefaultHasher::new();
    manual.iter().try_for_each(|(_, file)| fs::read(file).map(|text| hasher.write(&text)))?;
    println!("cargo::rustc-env=MANUAL_HASH={:016x}", hasher.finish());
    write_table(&out.join("manual.rs"), manual)?;
    write_table(&out.join("contract.rs"), contract)?;
    write_table(&out.join("templates.rs"), files_below(&root.join("app/authoring/templates"), "".as_ref())?)
}

/// A member's manifest with the workspace's values in place of `workspace = true`, and nothing for development.
fn standalone(mut manifest: Table, workspace: &Value) -> Table {
    manifest.retain(|section, _| section == "package" || section == "dependencies");
    for (section, entries) in &mut manifest {
        for (key, value) in entries.as_table_mut().into_iter().flatten() {
            if value.get("workspace").is_some() {
                assert_eq!(value.as_table().map(Table::len), Some(1), "set all of {key} in the workspace's manifest");
                *value = workspace[section][key].clone();
            }
        }
    }
    manifest
}

fn files_below(folder: &Path, prefix: &Path) -> Result<Files> {
    let mut files = Files::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = prefix.join(entry.file_name());
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            // An editor's or a linter's.
        } else if entry.path().is_dir() {
            files.extend(files_below(&entry.path(), &name)?);
        } else {
            files.push((name, entry.path()));
        }
    }
    files.sort();
    Ok(files)
}

/// Writes an expression of type `&[(&str, &str)]`.
fn write_table(path: &Path, files: Files) -> Result<()> {
    let rows: String = files.iter().map(|(name, file)| format!("({name:?}, include_str!({file:?})),\n")).collect();
    Ok(fs::write(path, format!("&[\n{rows}]\n"))?)
}
