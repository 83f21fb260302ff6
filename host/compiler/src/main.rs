//! `precompile TARGET FILE…` writes `FILE.compiled` for each component. A release build runs it.

fn main() -> wasmtime::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let target = arguments.next().unwrap_or_default();
    for file in arguments {
        std::fs::write(format!("{file}.compiled"), pinion_compiler::precompile(&target, &std::fs::read(&file)?)?)?;
    }
    Ok(())
}
