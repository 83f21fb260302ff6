//! Gathers the files that `pinion plugin new` writes: the templates, the contract and the Rust SDK. Tunes the link.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use toml::{Table, Value};

/// A path in the embedded table, and the file whose text goes there.
type Files = Vec<(PathBuf, PathBuf)>;

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    for watched in ["cli/templates", "wit", "sdk-guest", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={}", root.join(watched).display());
    }
    if can_pack_relocations() {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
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
    write_table(&out.join("contract.rs"), files_below(&root.join("wit"), "wit".as_ref())?)?;
    write_table(&out.join("templates.rs"), files_below(&root.join("cli/templates"), "".as_ref())?)
}

/// That saves a megabyte, which every start would read. The binary then needs glibc 2.36.
fn can_pack_relocations() -> bool {
    let printed = Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|it| it.stdout).unwrap_or_default();
    let minor = String::from_utf8_lossy(&printed).trim().split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
    env::var("HOST") == env::var("TARGET") && minor >= Some(36)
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
    Ok(files)
}

/// Writes an expression of type `&[(&str, &str)]`.
fn write_table(path: &Path, mut files: Files) -> Result<()> {
    files.sort();
    let rows: String = files.iter().map(|(name, file)| format!("({name:?}, include_str!({file:?})),\n")).collect();
    Ok(fs::write(path, format!("&[\n{rows}]\n"))?)
}
