//! Builds a plugin's folder into a component.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use pinion::inspection::Inspection;
use pinion::runtime::Manifest;
use serde_json::Value;
use wasm_encoder::{ComponentSection, CustomSection};

use super::toolchain::{self, COMPONENTIZE_PY, Componentizer, JCO, RUST_TARGET};

/// Writes `NAME.wasm` into `folder`, and returns its path and size.
pub fn build(folder: &Path) -> Result<(PathBuf, usize)> {
    let project = folder.canonicalize().with_context(|| format!("Cannot open {}", folder.display()))?;
    let component = if project.join("Cargo.toml").is_file() {
        from_rust(&project)?
    } else if project.join("app.py").is_file() {
        from_script(&project, &COMPONENTIZE_PY, &["-d", "wit", "-w", "plugin", "componentize", "app"])?
    } else if project.join("app.js").is_file() {
        from_script(&project, &JCO, &["componentize", "app.js", "--wit", "wit", "-n", "plugin", "--backend", "qjs"])?
    } else {
        let project = project.display();
        bail!("{project} has no Cargo.toml, app.py or app.js. To create a plugin, run: pinion plugin new NAME");
    };
    let name = Inspection::of(&format!("The build output of {}", project.display()), &component)?.manifest.name;
    let file = folder.join(format!("{name}.wasm"));
    // A running pinion may be watching the file, and should never see half of it.
    let written =
        pinion_files::Draft::holding(&file, pinion_files::SHARED, &component).and_then(|draft| draft.replace());
    written.with_context(|| format!("Cannot write {}", file.display()))?;
    Ok((file, component.len()))
}

fn from_rust(project: &Path) -> Result<Vec<u8>> {
    let mut cargo = toolchain::cargo(project)?;
    cargo.args(["build", "--lib", "--release", "--target", RUST_TARGET, "--message-format", "json-render-diagnostics"]);
    let report = run("cargo", &mut cargo, project)?;
    // Cargo's configuration can put the module anywhere. The plugin's own comes after those of its dependencies.
    let module = report.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok()).find_map(|message| {
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    });
    let module = module
        .context("cargo did not produce a .wasm file. Under [lib] in Cargo.toml, set crate-type = [\"cdylib\"].")?;
    let encoder = wit_component::ComponentEncoder::default().validate(true).module(&fs::read(&module)?);
    encoder.and_then(|mut encoder| encoder.encode()).with_context(|| {
        format!("Cannot convert {} to a component. A plugin can only import the interfaces in wit/", module.display())
    })
}

fn from_script(project: &Path, componentizer: &Componentizer, arguments: &[&str]) -> Result<Vec<u8>> {
    let manifest_file = project.join("plugin.json");
    let manifest = fs::read(&manifest_file).with_context(|| format!("Cannot read {}", manifest_file.display()))?;
    Manifest::parse(&manifest)
        .map_err(|reason| anyhow!("Cannot build the plugin from {}: {reason}.", manifest_file.display()))?;

    let scratch = tempfile::tempdir().context("Cannot create a temp folder")?;
    let built = scratch.path().join("component.wasm");
    run(componentizer.program, componentizer.command(project)?.args(arguments).arg("-o").arg(&built), project)?;
    let mut component = fs::read(built)?;
    CustomSection { name: "pinion:manifest".into(), data: manifest.into() }.append_to_component(&mut component);
    Ok(component)
}

/// Returns the program's stdout. The user sees its stderr as it comes.
fn run(program: &str, command: &mut Command, project: &Path) -> Result<String> {
    let done = command.current_dir(project).stderr(Stdio::inherit()).output();
    let done = done.with_context(|| format!("Cannot run {program}"))?;
    ensure!(done.status.success(), "{program} failed; see its errors above.");
    Ok(String::from_utf8_lossy(&done.stdout).into())
}
