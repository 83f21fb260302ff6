//! Builds the built-in plugins, for `src/plugins.rs` to embed.

fn main() -> anyhow::Result<()> {
    pinion_guest_build::embed(&[
        "plugins/compaction",
        "plugins/mcp",
        "plugins/providers",
        "plugins/scripts",
        "plugins/tools",
    ])
}
