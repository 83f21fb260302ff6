//! Builds this workspace's plugin crates into components, from a build script.
//!
//! So `cargo build` alone gives a whole binary, and no `.wasm` file is committed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wit_component::ComponentEncoder;

const TARGET: &str = "wasm32-unknown-unknown";
const FAILED: &str = "a plugin did not compile; see the errors above. If they are about C, build through \
                      scripts/cargo, which sets up a clang that compiles to WebAssembly.";

/// The folders of the built-in plugins.
pub const BUILT_IN: [&str; 7] = [
    "plugins/commands",
    "plugins/compaction",
    "plugins/hooks",
    "plugins/mcp",
    "plugins/providers",
    "plugins/scripts",
    "plugins/tools",
];

/// A plugin that was built.
pub struct Component {
    /// The name of its crate's folder.
    pub name: String,
    /// Its file in `OUT_DIR`.
    pub path: PathBuf,
    /// The content of that file.
    pub bytes: Vec<u8>,
}

/// The build script's own folder.
pub fn out_dir() -> Result<PathBuf> {
    Ok(env::var_os("OUT_DIR").context("this is for build scripts")?.into())
}

fn workspace() -> Result<PathBuf> {
    Ok(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?)
}

/// The outer cargo holds the lock on its own target folder.
fn target_dir() -> Result<PathBuf> {
    Ok(out_dir()?.ancestors().nth(4).context("OUT_DIR lies in a target folder")?.join("guests"))
}

/// Builds each crate that lies directly in one of `folders`, which are relative to the workspace. One with a
/// lock file is a workspace of its own.
///
/// With `PINION_NO_PLUGINS` set, nothing is built. That is for lints and editors, which run no plugin.
pub fn build(folders: &[&str]) -> Result<Vec<Component>> {
    println!("cargo::rerun-if-env-changed=PINION_NO_PLUGINS");
    if env::var_os("PINION_NO_PLUGINS").is_some() {
        return Ok(Vec::new());
    }
    let (workspace, out, target_dir) = (workspace()?, out_dir()?, target_dir()?);
    for watched in folders.iter().chain(&["wit", "sdk-guest", "plugins/libraries", "Cargo.toml", "Cargo.lock"]) {
        println!("cargo::rerun-if-changed={}", workspace.join(watched).display());
    }
    require_target()?;

    let (crates, built_in) = (crates_in(&workspace, folders)?, crates_in(&workspace, &BUILT_IN)?);
    let is_apart = |(folder, _): &&(PathBuf, String)| folder.join("Cargo.lock").exists();
    // Without the built-ins, the libraries would get other features, and be compiled a second time.
    let members = crates.iter().chain(&built_in).filter(|it| !is_apart(it));
    compile(&workspace, &target_dir, members.map(|(_, package)| package))?;
    for (folder, package) in crates.iter().filter(is_apart) {
        compile(folder, &target_dir, [package].into_iter())?;
    }

    let componentize = |(folder, package): &(PathBuf, String)| {
        let module = target_dir.join(TARGET).join("guest").join(package.replace('-', "_") + ".wasm");
        let path = out.join(format!("{package}.wasm"));
        let modified = |file: &Path| file.metadata().and_then(|found| found.modified()).ok();
        // After an edit of one plugin, the others need no work.
        if modified(&path) <= modified(&module) {
            let component = ComponentEncoder::default().validate(true).module(&fs::read(module)?)?.encode()?;
            pinion_files::replace(&path, &component)?;
        }
        let bytes = fs::read(&path)?;
        Ok(Component { name: folder.file_name().unwrap_or_default().to_string_lossy().into(), path, bytes })
    };
    crates.iter().map(componentize).collect()
}

/// Returns the folder and the package name of each crate.
fn crates_in(workspace: &Path, folders: &[&str]) -> Result<Vec<(PathBuf, String)>> {
    let mut crates = Vec::new();
    for folder in folders {
        for entry in fs::read_dir(workspace.join(folder))? {
            let folder = entry?.path();
            crates.extend(package_name(&folder).map(|package| (folder, package)));
        }
    }
    crates.sort();
    Ok(crates)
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
    cargo.current_dir(workspace).args(["build", "--target-dir"]).arg(target_dir).stdout(Stdio::null());
    cargo.args(["--profile", "guest", "--target", TARGET]).args(packages.flat_map(|package| ["--package", package]));
    // The outer build's flags are for the host, and its wrapper may be clippy.
    for inherited in ["RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"] {
        cargo.env_remove(inherited);
    }
    ensure!(cargo.env("CARGO_ENCODED_RUSTFLAGS", "").status()?.success(), "{FAILED}");
    Ok(())
}
