//! Finds the programs that build a plugin. It installs none.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

pub const RUST_TARGET: &str = "wasm32-unknown-unknown";

/// A program that turns a script into a component.
pub struct Componentizer {
    pub program: &'static str,
    /// Puts the version that the plugin's folder pins into `installed_in`.
    pub install: &'static str,
    installed_in: &'static str,
}

pub const COMPONENTIZE_PY: Componentizer = Componentizer {
    program: "componentize-py",
    install: "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
    installed_in: ".venv/bin",
};

pub const JCO: Componentizer =
    Componentizer { program: "jco", install: "npm install", installed_in: "node_modules/.bin" };

impl Componentizer {
    /// Finds the plugin's own copy, or else the one on `PATH`.
    pub fn command(&self, project: &Path) -> Result<Command> {
        let folders = [project.join(self.installed_in)].into_iter().chain(search_path());
        let found = folders.map(|folder| folder.join(self.program)).find(|file| file.is_file());
        let missing = || format!("{} is not installed. In {}, run: {}", self.program, project.display(), self.install);
        found.map(Command::new).with_context(missing)
    }
}

/// Finds the cargo on `PATH` if it can build plugins, or else one that pinion's `scripts/cargo` has set up.
pub fn cargo(project: &Path) -> Result<Command> {
    let mut rustc = Command::new("rustc");
    // rustc runs in the project, because a `rust-toolchain.toml` there decides which rustc this is.
    rustc.current_dir(project).args(["--print", "target-libdir", "--target", RUST_TARGET]).stderr(Stdio::null());
    let printed = rustc.output().ok().filter(|printed| printed.status.success());
    if printed.as_ref().is_some_and(|printed| Path::new(String::from_utf8_lossy(&printed.stdout).trim()).is_dir()) {
        return Ok(Command::new("cargo"));
    }
    if let Some(programs) = cached_toolchain() {
        let mut cargo = Command::new(programs.join("cargo"));
        cargo.env("PATH", env::join_paths([programs].into_iter().chain(search_path()))?);
        return Ok(cargo);
    }
    let remedy = format!("rustup target add {RUST_TARGET}");
    match printed {
        Some(_) => bail!("Rust's {RUST_TARGET} target is not installed. Run: {remedy}"),
        None => bail!("No working rustc found on PATH. Install Rust (https://rustup.rs), and run: {remedy}"),
    }
}

fn cached_toolchain() -> Option<PathBuf> {
    let path_in = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    // Where HOME is a stand-in, CARGO_HOME still tells whose toolchains are meant.
    let cargo_owner =
        path_in("CARGO_HOME").filter(|path| path.ends_with(".cargo")).and_then(|path| Some(path.parent()?.into()));
    let home_caches = [path_in("HOME"), cargo_owner].into_iter().flatten().map(|home| home.join(".cache"));
    path_in("XDG_CACHE_HOME").into_iter().chain(home_caches).find_map(|cache| {
        let toolchains = cache.join("pinion-toolchain").read_dir().ok()?.flatten().map(|entry| entry.path());
        let newest = toolchains.filter(|toolchain| toolchain.join("lib/rustlib").join(RUST_TARGET).is_dir()).max()?;
        Some(newest.join("bin"))
    })
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}
