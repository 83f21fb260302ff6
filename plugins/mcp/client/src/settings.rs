//! The fields of a server's entry that the host leaves to this plugin.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Exposure {
    #[default]
    #[serde(alias = "codemode-deferred")]
    Codemode,
    Deferred,
    Direct,
    Hidden,
}

impl Exposure {
    pub const ALL: [Self; 4] = [Self::Codemode, Self::Deferred, Self::Direct, Self::Hidden];

    pub fn name(self) -> &'static str {
        ["codemode", "deferred", "direct", "hidden"][self as usize]
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum Protocol {
    #[default]
    #[serde(rename = "auto")]
    Auto,
    #[serde(rename = "2026-07-28")]
    Stateless,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    r#type: Option<String>,
    timeout: Option<f64>,
    pub protocol: Protocol,
    pub exposure: Exposure,
    /// A map keeps the order, by which patterns win.
    tool_exposure: Map<String, Value>,
    pub description: Option<String>,
    /// The user agrees ahead to whatever the server changes.
    pub accept_changes: bool,
}

impl Settings {
    /// An error is the end of a sentence.
    pub fn read(json: &str, is_program: bool) -> Result<Self, String> {
        let settings: Self =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|cause| {
                let said = cause.inner().to_string();
                format!("in its {}, {}", cause.path(), said.split(" at line ").next().unwrap_or_default())
            })?;
        if let Some((tool, _)) = settings.tool_exposure.iter().find(|(_, value)| Exposure::deserialize(*value).is_err())
        {
            return Err(format!("its toolExposure for {tool} must be codemode, deferred, direct or hidden"));
        }
        let problem = match (settings.r#type.as_deref(), is_program) {
            _ if settings.timeout.is_some_and(|seconds| seconds <= 0.0) => "its timeout must be more than 0 seconds",
            (None, _) | (Some("stdio"), true) | (Some("http" | "streamable-http"), false) => return Ok(settings),
            (Some("sse"), _) => {
                "the legacy sse transport is not supported. Use the server's streamable HTTP URL, often at /mcp"
            }
            _ => "its type must be stdio with a command, or http with a url",
        };
        Err(problem.into())
    }

    pub fn timeout_ms(&self) -> u64 {
        (self.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS) * 1000.0).ceil() as u64
    }

    pub fn exposure_of(&self, tool: &str) -> Exposure {
        let by_pattern =
            || self.tool_exposure.iter().find(|(pattern, _)| matches(pattern, tool)).map(|(_, value)| value);
        let given = self.tool_exposure.get(tool).or_else(by_pattern);
        given.and_then(|value| Exposure::deserialize(value).ok()).unwrap_or(self.exposure)
    }

    /// Whether any of its tools could have this exposure.
    pub fn may_have(&self, exposure: Exposure) -> bool {
        self.exposure == exposure
            || self.tool_exposure.values().any(|it| Exposure::deserialize(it).ok() == Some(exposure))
    }
}

/// Only `*` is special.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}
