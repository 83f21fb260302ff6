//! Builds the test guests and the examples, for `src/lib.rs` to embed.

fn main() -> anyhow::Result<()> {
    pinion_guest_build::embed(&["tests/guests", "examples/plugins"])
}
