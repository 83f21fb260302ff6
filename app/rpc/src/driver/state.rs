//! Reports the session's state and statistics.

use pinion::types::{Message, StopReason};
use pinion::{AgentSession, Result, SessionChoice};

use super::entries::each_message;
use crate::answer::{ContextUsage, Counts, Identity, State, Stats, Tokens};

fn identity(session: &AgentSession) -> Identity {
    let saves = session.options().session != SessionChoice::Unsaved;
    Identity { session_file: saves.then(|| session.location()), session_id: session.header().id }
}

pub(super) fn state(session: &AgentSession, is_compacting: bool) -> Result<State> {
    let (setup, (steering, follow_up)) = (session.agent().setup(), session.agent().queued());
    Ok(State {
        model: setup.model.clone(),
        thinking_level: setup.thinking.level,
        is_streaming: session.agent().is_busy(),
        is_compacting,
        steering_mode: setup.steering_mode,
        follow_up_mode: setup.follow_up_mode,
        identity: identity(session),
        session_name: session.with_tree(|tree, _| tree.name())?,
        auto_compaction_enabled: setup.compaction.enabled,
        message_count: session.messages().len(),
        pending_message_count: steering.len() + follow_up.len(),
    })
}

pub(super) fn stats(session: &AgentSession) -> Result<Stats> {
    let mut counts = Counts::default();
    each_message(session, |_, message| {
        counts.total_messages += 1;
        match message {
            Message::User(_) => counts.user_messages += 1,
            Message::ToolResult(_) => counts.tool_results += 1,
            Message::Assistant(reply) => {
                counts.assistant_messages += 1;
                counts.tool_calls += reply.calls().count();
            }
            _ => {}
        }
    })?;
    let spent = session.with_tree(|tree, _| tree.spent())?;
    let (tokens, context_window) = (session.agent().context_tokens(), session.agent().setup().model.context_window);
    Ok(Stats {
        identity: identity(session),
        counts,
        tokens: Tokens {
            input: spent.input,
            output: spent.output,
            cache_read: spent.cache_read,
            cache_write: spent.cache_write,
            total: spent.prompt_tokens().saturating_add(spent.output),
        },
        cost: spent.cost.total,
        context_usage: ContextUsage {
            tokens,
            context_window,
            percent: 100.0 * tokens as f64 / context_window.max(1) as f64,
        },
    })
}

/// Returns the last reply's text. A reply that ended as it should counts even if it says nothing.
pub(super) fn last_text(session: &AgentSession) -> Option<String> {
    let last = session.result().or_else(|| {
        session.messages().iter().rev().find_map(|message| {
            let Message::Assistant(reply) = &**message else { return None };
            Some(reply.text().trim().to_owned())
                .filter(|text| !text.is_empty() || reply.stop_reason == StopReason::Stop)
        })
    });
    last.filter(|text| !text.is_empty())
}
