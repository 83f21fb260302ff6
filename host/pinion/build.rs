//! Builds the built-in plugins, for `src/plugins/mod.rs` to embed.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use pinion_guest_build::{Component, build, out_dir, precompile};
use wasmparser::{Parser, Payload};

/// Few sessions use these, and their code would double what is embedded. They are compiled at their first use.
const NOT_PRECOMPILED: [&str; 4] = ["client", "codemode", "extensions", "typescript"];

fn main() -> Result<()> {
    let components =
        build(&["plugins/compaction", "plugins/mcp", "plugins/providers", "plugins/scripts", "plugins/tools"])?;
    // It takes a second build of wasmtime, which a debug build is spared.
    let is_precompiled =
        |it: &&Component| env::var("PROFILE").is_ok_and(|it| it == "release") && !NOT_PRECOMPILED.contains(&&*it.name);
    precompile(components.iter().filter(is_precompiled))?;
    let mut table = String::new();
    for component @ Component { name, path, bytes } in &components {
        let manifest = Parser::new(0).parse_all(bytes).flatten().find_map(|payload| match payload {
            Payload::CustomSection(section) if section.name() == "pinion:manifest" => Some(section.data()),
            _ => None,
        });
        let (manifest, hash) =
            (manifest.with_context(|| format!("{name} has no manifest"))?.escape_ascii(), blake3::hash(bytes));
        let code = PathBuf::from(format!("{}.compiled", path.display()));
        let code = if is_precompiled(&component) { format!("include_bytes!({code:?})") } else { "b\"\"".into() };
        table += &format!(
            "Embedded::new({name:?}, b\"{manifest}\", {:?}, include_bytes!({path:?}), {code}),\n",
            hash.as_bytes()
        );
    }
    Ok(fs::write(out_dir()?.join("builtins.rs"), format!("&[\n{table}]\n"))?)
}
