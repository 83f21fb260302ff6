//! Builds the test guests and the example plugins, as a table of their names and their components.

use pinion_guest_build::{build, out_dir};

fn main() -> anyhow::Result<()> {
    let components = build(&["tests/guests", "examples/plugins"])?;
    let rows: String =
        components.iter().map(|it| format!("({:?}, include_bytes!({:?})),\n", it.name, it.path)).collect();
    Ok(std::fs::write(out_dir()?.join("components.rs"), format!("&[\n{rows}]\n"))?)
}
