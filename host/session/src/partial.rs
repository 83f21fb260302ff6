//! Answers small questions about a line without building its entry, which may be megabytes of tool output.

use std::borrow::Cow;

use memchr::memmem;
use pinion_types::Usage;
use serde::Deserialize;

use crate::Kind;

/// The role of a `message` entry.
pub fn role_of(line: &[u8]) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Line {
        message: Message,
    }
    #[derive(Deserialize)]
    struct Message {
        role: String,
    }
    // pi and pinion write the role first, in the first object within the line. Any other layout is parsed.
    let as_written = || {
        let (before, message) = line.split_at(memchr::memchr_iter(b'{', line).nth(1)?);
        let role = message.strip_prefix(br#"{"role":""#).filter(|_| before.ends_with(br#","message":"#))?;
        str::from_utf8(&role[..memchr::memchr(b'"', role)?]).ok()
    };
    as_written().map(Cow::Borrowed).or_else(|| Some(serde_json::from_slice::<Line>(line).ok()?.message.role.into()))
}

/// The usage that one entry records.
pub struct EntryUsage {
    /// When the entry was added, in ISO 8601.
    pub timestamp: Option<String>,
    /// The provider that was asked.
    pub provider: Option<String>,
    /// The model that was asked.
    pub model: Option<String>,
    /// Tokens and cost.
    pub usage: Usage,
}

impl EntryUsage {
    /// Whether an entry of this type can record any.
    pub fn is_possible_in(kind: Kind) -> bool {
        matches!(kind, Kind::Message | Kind::Usage | Kind::Compaction | Kind::BranchSummary)
    }

    /// Every reply has one. So has a `usage` entry, and a summary or a tool's result that carries usage.
    pub fn of(kind: Kind, line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct UsageFields {
            provider: Option<String>,
            model: Option<String>,
            usage: Option<Usage>,
        }
        #[derive(Deserialize)]
        struct Line {
            timestamp: Option<String>,
            message: Option<UsageFields>,
            provider: Option<String>,
            model: Option<String>,
            usage: Option<Usage>,
        }
        let role = if kind == Kind::Message { Some(role_of(line)?) } else { None };
        let is_reply = role.as_deref() == Some("assistant");
        let may_carry_usage = Self::is_possible_in(kind) && role.is_none_or(|role| role == "toolResult");
        if !(is_reply || may_carry_usage && memmem::find(line, br#""usage""#).is_some()) {
            return None;
        }
        let Line { timestamp, message, provider, model, usage } = serde_json::from_slice(line).ok()?;
        let UsageFields { provider, model, usage } = message.unwrap_or(UsageFields { provider, model, usage });
        Some(Self { timestamp, provider, model, usage: usage.or(is_reply.then(Usage::default))? })
    }
}
