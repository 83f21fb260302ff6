//! Lists the modules of `js/`, and bundles the published libraries that `libraries/` names.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=js\ncargo::rerun-if-changed=libraries");
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets this")?);
    let mut table = String::from("&[\n");
    // Only the component runs them, and a native build needs no npm.
    if env::var("CARGO_CFG_TARGET_FAMILY")? == "wasm" {
        for folder in [Path::new("js").canonicalize()?, bundle(&out)?] {
            for entry in WalkDir::new(&folder).sort_by_file_name() {
                let path = entry?.into_path();
                if path.is_file() {
                    let name = path.strip_prefix(&folder)?.with_extension("");
                    table += &format!("    ({name:?}, include_str!({path:?})),\n");
                }
            }
        }
    }
    Ok(fs::write(out.join("modules.rs"), table + "]\n")?)
}

fn bundle(out: &Path) -> Result<PathBuf> {
    let (work, bundled, lock) = (out.join("npm"), out.join("bundled"), "package-lock.json");
    let is_installed = fs::read(work.join("installed")).ok() == Some(fs::read(Path::new("libraries").join(lock))?);
    _ = fs::remove_dir_all(&bundled);
    fs::create_dir_all(&work)?;
    let mut entries = Vec::new();
    for file in fs::read_dir("libraries")? {
        let file = file?;
        if file.path().is_file() {
            fs::copy(file.path(), work.join(file.file_name()))?;
            entries.extend(file.file_name().into_string().ok().filter(|name| name.ends_with(".js")));
        }
    }
    if !is_installed {
        run(Command::new("npm").args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(&work))?;
        fs::copy(work.join(lock), work.join("installed"))?;
    }
    let mut esbuild = Command::new(work.join("node_modules/.bin/esbuild"));
    esbuild.args(entries).args(["--bundle", "--minify", "--format=cjs", "--log-level=warning"]);
    // pi-tui imports these without the prefix.
    esbuild.args(["child_process", "fs", "os", "path"].map(|name| format!("--alias:{name}=node:{name}")));
    esbuild.arg("--external:node:*");
    run(esbuild.arg(format!("--outdir={}", bundled.join("libraries").display())).current_dir(&work))?;
    Ok(bundled)
}

fn run(command: &mut Command) -> Result<()> {
    let advice = "the libraries for extensions need Node.js and npm to build. scripts/cargo sets them up";
    let output = command.output().context(advice)?;
    ensure!(output.status.success(), "{advice}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
