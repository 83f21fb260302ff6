//! The limits that a script's first line can set.

use pinion_sdk::tool::{Failure, Result};

const MARK: &str = "// @options:";
const BYTES_PER_TOKEN: usize = 4;
/// Well below what the host takes in one result.
const MAX_OUTPUT_BYTES: usize = 800 << 10;

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub timeout_ms: u64,
    max_output_tokens: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { timeout_ms: 600_000, max_output_tokens: 10_000 }
    }
}

impl Options {
    pub fn of(code: &str) -> Result<Self> {
        let mut lines = code.trim_start().lines().map(|line| line.trim_start().strip_prefix(MARK));
        let given = lines.next().flatten().map(serde_json::from_str).transpose();
        if lines.any(|line| line.is_some()) {
            return Err(Failure(format!("The script did not run: {MARK} must be its first line.")));
        }
        let wrong = |cause| Failure(format!("The script did not run, because its {MARK} line is invalid: {cause}."));
        Ok(given.map_err(wrong)?.unwrap_or_default())
    }

    pub fn max_output_bytes(self) -> usize {
        self.max_output_tokens.saturating_mul(BYTES_PER_TOKEN).min(MAX_OUTPUT_BYTES)
    }
}

/// Models put code in a Markdown fence out of habit.
pub fn unfenced(code: &str) -> &str {
    let inside = code.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    inside.unwrap_or(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manifest_quotes_the_defaults() {
        let manifest: serde_json::Value = serde_json::from_str(crate::MANIFEST).unwrap();
        let description = manifest["tools"][0]["description"].as_str().unwrap();
        assert_eq!(Options::of(&description[description.find(MARK).unwrap()..]), Ok(Options::default()));
    }
}
