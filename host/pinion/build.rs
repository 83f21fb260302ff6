//! Builds the built-in plugins, for `src/plugins/mod.rs` to embed.

use std::{env, fs};

use anyhow::{Context, Result};
use pinion_guest_build::{Component, build, out_dir, pack};
use wasmparser::{Parser, Payload};

/// Few sessions use these, and their code would double what is embedded. They are compiled at their first use.
const NOT_PRECOMPILED: [&str; 4] = ["client", "codemode", "extensions", "typescript"];

fn main() -> Result<()> {
    let components =
        build(&["plugins/compaction", "plugins/mcp", "plugins/providers", "plugins/scripts", "plugins/tools"])?;
    let mut table = String::new();
    for component @ Component { name, path, bytes } in &components {
        let manifest = Parser::new(0).parse_all(bytes).flatten().find_map(|payload| match payload {
            Payload::CustomSection(section) if section.name() == "pinion:manifest" => Some(section.data()),
            _ => None,
        });
        let (manifest, hash) =
            (manifest.with_context(|| format!("{name} has no manifest"))?.escape_ascii(), blake3::hash(bytes));
        // Packing takes a second build of wasmtime, which a debug build is spared.
        let (file, form) = match env::var("PROFILE")?.as_str() {
            "release" => (pack(component, !NOT_PRECOMPILED.contains(&&**name))?, "Packed"),
            _ => (path.clone(), "Component"),
        };
        let hash = hash.as_bytes();
        table +=
            &format!("Embedded::new({name:?}, b\"{manifest}\", {hash:?}, include_bytes!({file:?}), Form::{form}),\n");
    }
    Ok(fs::write(out_dir()?.join("builtins.rs"), format!("&[\n{table}]\n"))?)
}
