//! Builds the test guests, for `src/lib.rs` to embed.

fn main() -> anyhow::Result<()> {
    pinion_guest_build::embed(&["tests/guests"])
}
