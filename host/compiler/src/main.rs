//! `pack FILE [TARGET]` writes `FILE.packed`. A release build runs it for each built-in plugin.

fn main() -> wasmtime::Result<()> {
    let (file, target) = (std::env::args().nth(1).unwrap_or_default(), std::env::args().nth(2));
    Ok(std::fs::write(format!("{file}.packed"), pinion_compiler::pack(&std::fs::read(&file)?, target.as_deref())?)?)
}
