//! Builds the built-in plugins, for `src/lib.rs` to embed.

use std::{env, fs};

use anyhow::{Context, Result, anyhow};
use pinion_guest_build::{Component, build, out_dir};
use wasmparser::{Parser, Payload};

fn main() -> Result<()> {
    let components = build(&[
        "plugins/commands",
        "plugins/compaction",
        "plugins/hooks",
        "plugins/mcp",
        "plugins/providers",
        "plugins/scripts",
        "plugins/tools",
    ])?;
    let mut table = String::new();
    for Component { name, path, bytes } in &components {
        let manifest = Parser::new(0).parse_all(bytes).flatten().find_map(|payload| match payload {
            Payload::CustomSection(section) if section.name() == "pinion:manifest" => Some(section.data()),
            _ => None,
        });
        let (manifest, hash) =
            (manifest.with_context(|| format!("{name} has no manifest"))?.escape_ascii(), blake3::hash(bytes));
        // A debug build's compiler is slow, so such a build compiles only what it uses, when it does.
        let (file, form) = match env::var("PROFILE")?.as_str() {
            "release" => {
                let packed = path.with_extension("packed");
                fs::write(
                    &packed,
                    pinion_compiler::pack(bytes, &env::var("TARGET")?).map_err(|it| anyhow!("{it:#}"))?,
                )?;
                (packed, "Packed")
            }
            _ => (path.clone(), "Component"),
        };
        let hash = hash.as_bytes();
        table += &format!(
            "Embedded::new({name:?}, b\"{manifest}\", {hash:?}, include_bytes!({file:?}), pinion_runtime::Form::{form}),\n"
        );
    }
    Ok(fs::write(out_dir()?.join("builtins.rs"), format!("&[\n{table}]\n"))?)
}
