//! The `write` tool.

use pinion_sdk::fs;
use pinion_sdk::tool::{Call, Output, Result, Tool, paths};

#[derive(serde::Deserialize)]
struct Write {
    path: String,
    content: String,
}

impl Tool for Write {
    fn run(self, _: &Call) -> Result<Output> {
        let path = paths::meant(&self.path);
        fs::write(path, self.content.as_bytes())?;
        Ok(Output::text(format!("Wrote {} bytes to {path}.", self.content.len())))
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Write }
