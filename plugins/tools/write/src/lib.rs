//! The `write` tool.

use pinion_sdk::fs;
use pinion_sdk::tool::{Call, Output, Result, Tool};

#[derive(serde::Deserialize)]
struct Write {
    path: String,
    content: String,
}

impl Tool for Write {
    fn run(self, _: &Call) -> Result<Output> {
        fs::write(&self.path, self.content.as_bytes())?;
        Ok(Output::text(format!("Wrote {} bytes to {}.", self.content.len(), self.path)))
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Write }
