//! What both formats need to know of thinking.

use pinion_sdk::provider::{Thinking, ThinkingLevel};

/// A signature that is not base64 would fail every later request.
pub fn valid(signature: &Option<String>) -> Option<&str> {
    signature.as_deref().filter(|signature| {
        let digits = signature.trim_end_matches('=');
        let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_');
        !digits.is_empty() && digits.len() % 4 != 1 && digits.bytes().all(is_digit)
    })
}

/// Only a model whose `thinkingLevelMap` says so has a level above `high`.
pub fn level(thinking: &Thinking) -> Option<&str> {
    match thinking.level {
        ThinkingLevel::Xhigh | ThinkingLevel::Max if thinking.effort.is_none() => Some("high"),
        _ => thinking.effort_name(),
    }
}
