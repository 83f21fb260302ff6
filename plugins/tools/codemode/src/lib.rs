//! The `codemode` tool.

mod call_log;
mod catalog;
mod jobs;
mod options;
mod printed;
mod script;
mod signature;
mod store;

use pinion_sdk::concurrent;
use pinion_sdk::tool::{Call, Output, Result, Tool};

use options::Options;

const MANIFEST: &str = include_str!("../plugin.json");

#[derive(serde::Deserialize)]
struct Codemode {
    code: String,
}

impl Tool for Codemode {
    fn run(self, call: &Call) -> Result<Output> {
        let code = options::unfenced(&self.code);
        concurrent::block_on(script::run(code, Options::of(code)?, call))
    }
}

pinion_sdk::plugin! { manifest: MANIFEST, tool: Codemode }
