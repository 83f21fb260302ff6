//! Bundles the page in `web/`, and lists its files, compressed, for the binary.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use walkdir::WalkDir;

const WEB: &str = "../../web";
const LOCK: &str = "package-lock.json";

fn main() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets this")?);
    let (work, mut table) = (copy_sources(&out.join("npm"))?, String::from("&[\n"));
    if fs::read(work.join("installed")).ok() != Some(fs::read(work.join(LOCK))?) {
        npm(&work, &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
        fs::copy(work.join(LOCK), work.join("installed"))?;
    }
    npm(&work, &["run", "build", "--", "--outdir=public"])?;
    for file in WalkDir::new(work.join("public")).min_depth(1).sort_by_file_name() {
        let file = file?;
        let (name, bytes) = (file.file_name().to_string_lossy(), fs::read(file.path())?);
        let (path, mut encoder) = (out.join(format!("{name}.gz")), GzEncoder::new(Vec::new(), Compression::best()));
        encoder.write_all(&bytes)?;
        fs::write(&path, encoder.finish()?)?;
        let (media_type, tag) = (media_type(&name)?, format!("W/\"{:.16}\"", blake3::hash(&bytes).to_hex().as_str()));
        table += &format!(
            "    Asset {{ name: {name:?}, media_type: {media_type:?}, tag: {tag:?}, gzip: include_bytes!({path:?}) }},\n"
        );
    }
    Ok(fs::write(out.join("assets.rs"), table + "]\n")?)
}

/// A build must not write to the checkout, and npm installs beside its sources.
fn copy_sources(work: &Path) -> Result<PathBuf> {
    fs::create_dir_all(work)?;
    for name in ["package.json", LOCK, "tsconfig.json", "src", "public"] {
        println!("cargo::rerun-if-changed={WEB}/{name}");
        _ = fs::remove_dir_all(work.join(name));
        for entry in WalkDir::new(Path::new(WEB).join(name)) {
            let from = entry?.into_path();
            let to = work.join(from.strip_prefix(WEB)?);
            if from.is_dir() { fs::create_dir_all(to) } else { fs::copy(from, to).map(drop) }?;
        }
    }
    Ok(work.into())
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<()> {
    let advice = "the page needs Node.js and npm to build. scripts/cargo sets them up";
    let output = Command::new("npm").args(arguments).current_dir(folder).output().context(advice)?;
    ensure!(output.status.success(), "{advice}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn media_type(name: &str) -> Result<&'static str> {
    Ok(match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("webmanifest") => "application/manifest+json",
        _ => bail!("add the media type of {name} here"),
    })
}
