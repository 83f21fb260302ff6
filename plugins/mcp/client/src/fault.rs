//! Why a request got no result.

use std::fmt;

use pinion_sdk::{Error, ErrorKind};
use serde_json::Value;

const MAX_QUOTED_CHARS: usize = 2000;
const URL_ELICITATION_REQUIRED: i64 = -32042;
const MAX_URLS: usize = 5;

/// A fault is shown as the end of a sentence about the server.
#[derive(Clone, Debug)]
pub enum Fault {
    /// A JSON-RPC error.
    Refused {
        code: i64,
        message: String,
        data: Value,
    },
    /// An HTTP status with no JSON-RPC error.
    Status(u16, String),
    Unauthorized(u16),
    /// The server has forgotten the session, and has done nothing.
    Expired,
    Silent {
        ms: u64,
    },
    Unreachable(String),
    /// The server's entry has to change first.
    Unusable(String),
    Broken(String),
}

pub fn quote(text: &str) -> String {
    text.trim().chars().take(MAX_QUOTED_CHARS).collect()
}

impl Fault {
    pub fn refusal(error: &Value) -> Self {
        let message = error["message"].as_str().map_or_else(|| quote(&error.to_string()), quote);
        Self::Refused { code: error["code"].as_i64().unwrap_or_default(), message, data: error["data"].clone() }
    }

    pub fn has_code(&self, wanted: i64) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

    /// Whether to ask again soon may help.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Status(408 | 429 | 500.., _))
    }
}

impl From<Error> for Fault {
    fn from(Error { kind, message }: Error) -> Self {
        match kind {
            ErrorKind::Invalid | ErrorKind::Denied | ErrorKind::NotFound => Self::Unusable(message),
            _ => Self::Unreachable(message),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused { code: URL_ELICITATION_REQUIRED, message, data } => {
                write!(f, "needs the user to open a page before retrying: {message}")?;
                data["elicitations"].as_array().into_iter().flatten().take(MAX_URLS).try_for_each(|page| {
                    let [purpose, url] =
                        ["message", "url"].map(|field| quote(page[field].as_str().unwrap_or_default()));
                    write!(f, "\n{purpose} {url}")
                })
            }
            Self::Refused { code, message, .. } => write!(f, "returned error {code}: {message}"),
            Self::Status(status, text) if text.is_empty() => write!(f, "returned HTTP {status}."),
            Self::Status(status, text) => write!(f, "returned HTTP {status}: {text}"),
            Self::Unauthorized(status) => write!(f, "denied access (HTTP {status})."),
            Self::Expired => write!(f, "has ended the session."),
            Self::Silent { ms } => {
                write!(
                    f,
                    "timed out after {} s. To wait longer, set timeout in its mcp.json entry.",
                    *ms as f64 / 1000.0
                )
            }
            Self::Unreachable(cause) => write!(f, "cannot be reached. {cause}"),
            Self::Unusable(cause) => write!(f, "is not available. {cause}"),
            Self::Broken(clause) => write!(f, "{clause}"),
        }
    }
}
