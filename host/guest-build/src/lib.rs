//! Builds this workspace's plugin crates into components, from a build script.
//!
//! So `cargo build` alone gives a whole binary, and no `.wasm` file is committed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-unknown-unknown";
const FAILED: &str = "a plugin did not compile; see the errors above. If they are about C, build through \
                      scripts/cargo, which sets up a clang that compiles to WebAssembly.";

/// Builds each crate that lies directly in one of `folders`, which are relative to the workspace. One with a
/// lock file is a workspace of its own.
///
/// Writes `components.rs` to `OUT_DIR`: an expression of type `&[(&str, &[u8])]`, with each crate's
/// folder name and its component.
pub fn embed(folders: &[&str]) -> Result<()> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").context("this is for build scripts")?);
    for watched in folders.iter().chain(&["wit", "sdk-guest", "plugins/libraries", "Cargo.toml", "Cargo.lock"]) {
        println!("cargo::rerun-if-changed={}", workspace.join(watched).display());
    }
    require_target()?;

    let mut crates = Vec::new();
    for folder in folders {
        for entry in fs::read_dir(workspace.join(folder))? {
            let folder = entry?.path();
            crates.extend(package_name(&folder).map(|package| (folder, package)));
        }
    }
    crates.sort();
    // The outer cargo holds the lock on its own target folder.
    let target_dir = out.ancestors().nth(4).context("OUT_DIR lies in a target folder")?.join("guests");
    let (apart, members): (Vec<_>, Vec<_>) = crates.iter().partition(|(folder, _)| folder.join("Cargo.lock").exists());
    compile(&workspace, &target_dir, members.iter().map(|(_, package)| package))?;
    apart.iter().try_for_each(|(folder, package)| compile(folder, &target_dir, [package].into_iter()))?;

    let mut table = String::from("&[\n");
    for (folder, package) in &crates {
        let module = fs::read(target_dir.join(TARGET).join("guest").join(package.replace('-', "_") + ".wasm"))?;
        let component = wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()?;
        let path = out.join(format!("{package}.wasm"));
        write_if_changed(&path, &component)?;
        table += &format!("    ({:?}, include_bytes!({path:?})),\n", folder.file_name().unwrap_or_default());
    }
    write_if_changed(&out.join("components.rs"), (table + "]\n").as_bytes())
}

fn package_name(folder: &Path) -> Option<String> {
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).ok()?;
    Some(manifest.lines().find_map(|line| line.strip_prefix("name = "))?.trim_matches('"').into())
}

fn require_target() -> Result<()> {
    let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
    let printed = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    ensure!(
        Path::new(String::from_utf8_lossy(&printed.stdout).trim()).is_dir(),
        "pinion's plugins need Rust's {TARGET} target. Run `rustup target add {TARGET}`, \
         or build through scripts/cargo, which sets up a toolchain that has it."
    );
    Ok(())
}

fn compile<'a>(workspace: &Path, target_dir: &Path, packages: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(workspace).args(["build", "--profile", "guest", "--target", TARGET, "--target-dir"]);
    cargo.arg(target_dir).args(packages.flat_map(|package| ["--package", package]));
    // The outer build's flags are for the host, and its wrapper may be clippy.
    for inherited in ["RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"] {
        cargo.env_remove(inherited);
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "");
    ensure!(cargo.stdout(Stdio::null()).status()?.success(), "{FAILED}");
    Ok(())
}

fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).ok().as_deref() != Some(content) {
        fs::write(path, content)?;
    }
    Ok(())
}
