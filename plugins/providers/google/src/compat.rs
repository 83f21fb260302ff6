//! How models differ. `docs/apis/google.md` describes each key.

use pinion_sdk::provider::{Failure, Model, gemini};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum ThinkingFormat {
    Level,
    Budget,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Keys {
    requires_thought_signatures: Option<bool>,
    requires_tool_call_ids: Option<bool>,
    supports_multimodal_tool_results: Option<bool>,
    thinking_format: Option<ThinkingFormat>,
    uses_per_user_quota: bool,
}

pub struct Compat {
    pub requires_thought_signatures: bool,
    pub requires_tool_call_ids: bool,
    pub supports_multimodal_tool_results: bool,
    pub thinking_format: ThinkingFormat,
    pub uses_per_user_quota: bool,
}

impl Compat {
    pub fn of(model: &Model) -> Result<Self, Failure> {
        Ok(Self::with_defaults(model.compat()?, &model.id.to_ascii_lowercase()))
    }

    /// A `models.json` that was written for pi has none of the keys, so the id has to say what they would.
    fn with_defaults(keys: Keys, id: &str) -> Self {
        let is_recent = gemini::is_recent(id);
        let usual = if is_recent || id.contains("gemma") { ThinkingFormat::Level } else { ThinkingFormat::Budget };
        let thinking_format = keys.thinking_format.unwrap_or(usual);
        // Levels and the check of signatures came in the same generation.
        let checks_signatures = is_recent || thinking_format == ThinkingFormat::Level;
        Self {
            requires_thought_signatures: keys.requires_thought_signatures.unwrap_or(checks_signatures),
            requires_tool_call_ids: keys.requires_tool_call_ids.unwrap_or(is_recent),
            supports_multimodal_tool_results: keys.supports_multimodal_tool_results.unwrap_or(is_recent),
            thinking_format,
            uses_per_user_quota: keys.uses_per_user_quota,
        }
    }
}

#[test]
fn the_id_gives_the_defaults() {
    use ThinkingFormat::{Budget, Level};
    for (id, format, is_recent) in [
        ("gemini-2.5-pro", Budget, false),
        ("gemini-1.5-pro-latest", Budget, false),
        ("gemini-3.1-pro-preview", Level, true),
        ("team-gemini-10-neon", Level, true),
        ("gemini-flash-latest", Level, true),
        ("gemma-4-31b-it", Level, false),
        ("tuned-7", Budget, false),
    ] {
        let compat = Compat::with_defaults(Keys::default(), id);
        assert_eq!((compat.thinking_format, compat.requires_tool_call_ids), (format, is_recent), "{id}");
    }
}
