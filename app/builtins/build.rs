//! Builds the built-in plugins, for `src/lib.rs` to embed.

use std::{env, fs};

use anyhow::{Context, Result, anyhow};
use pinion_guest_build::{BUILT_IN, Component, build, out_dir};
use wasmparser::{Parser, Payload};

fn main() -> Result<()> {
    let components = build(&BUILT_IN)?;
    // The manifests lie apart from the code, so that a start reads few pages of the program.
    let (mut table, mut manifests, mut code) = (String::new(), Pool::new("MANIFESTS"), Pool::new("CODE"));
    for Component { name, bytes, .. } in &components {
        let manifest = Parser::new(0).parse_all(bytes).flatten().find_map(|payload| match payload {
            Payload::CustomSection(section) if section.name() == "pinion:manifest" => Some(section.data()),
            _ => None,
        });
        let manifest = manifests.add(manifest.with_context(|| format!("{name} has no manifest"))?);
        // A debug build's compiler is slow, so such a build compiles only what it uses, when it does.
        let (code, form) = match env::var("PROFILE")?.as_str() {
            "release" => {
                let packed = pinion_compiler::pack(bytes, &env::var("TARGET")?).map_err(|it| anyhow!("{it:#}"))?;
                (code.add(&packed), "Packed")
            }
            _ => (code.add(bytes), "Component"),
        };
        let hash = *blake3::hash(bytes).as_bytes();
        table += &format!("Embedded::new({name:?}, {manifest}, {hash:?}, {code}, pinion_runtime::Form::{form}),\n");
    }
    let statics = manifests.declare()? + &code.declare()?;
    Ok(fs::write(out_dir()?.join("builtins.rs"), format!("{{\n{statics}&[\n{table}]}}\n"))?)
}

/// Bytes that the program holds in one `static`, which the linker can place by its name.
struct Pool {
    name: &'static str,
    bytes: Vec<u8>,
}

impl Pool {
    fn new(name: &'static str) -> Self {
        Self { name, bytes: Vec::new() }
    }

    /// Returns the expression for these bytes.
    fn add(&mut self, bytes: &[u8]) -> String {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        format!("{}.split_at({start}).1.split_at({}).0", self.name, bytes.len())
    }

    fn declare(self) -> Result<String> {
        let (name, length, file) = (self.name, self.bytes.len(), out_dir()?.join(self.name));
        fs::write(&file, self.bytes)?;
        Ok(format!("static {name}: [u8; {length}] = *include_bytes!({file:?});\n"))
    }
}
