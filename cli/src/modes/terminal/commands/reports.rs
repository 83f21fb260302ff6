//! `/session` and `/context`.

use anyhow::Result;
use pinion::agent::compaction::ContextPart;
use pinion_rpc::Command;
use pinion_rpc::answer::{Answer, Stats};

use crate::modes::terminal::app::{Chat, answer};
use crate::modes::terminal::footer::{counted, shortened, tokens};
use crate::modes::terminal::transcript::Item;
use crate::output::dollars;

const BAR_CELLS: u64 = 24;

pub async fn session(chat: &Chat, _: &str) -> Result<()> {
    let Stats { counts, tokens: spent, cost, .. } =
        answer!(chat.work("Reading the session", Command::GetSessionStats), Answer::GetSessionStats(stats) => stats);
    let (status, messages) = (chat.status(), counts.user_messages + counts.assistant_messages + counts.tool_results);
    let [input, output, read, written] = [spent.input, spent.output, spent.cache_read, spent.cache_write].map(tokens);
    let fields = [
        ("Id", Some(status.session_id.clone())),
        (
            "Saved",
            Some(if status.is_saved { shortened(status.location.as_ref(), usize::MAX) } else { "not yet".into() }),
        ),
        ("Copy of", status.parent_session.clone()),
        ("Model", Some(format!("{}, thinking {}", status.model.reference(), status.thinking_level))),
        ("Size", Some(format!("{} on all branches", counted(messages, "message")))),
        ("Tokens", Some(format!("{input} in, {output} out, {read} read from the cache, {written} written to it"))),
        ("Cost", Some(dollars(cost))),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
    chat.add(Item::Report { title: "Session".into(), remark: status.name.clone().unwrap_or_default(), fields });
    Ok(())
}

pub async fn context(chat: &Chat, _: &str) -> Result<()> {
    let mut parts = answer!(chat.command(Command::GetContext), Answer::GetContext { parts } => parts);
    let (used, window) = (chat.status().context_tokens, chat.status().model.context_window);
    parts.retain(|(_, count)| *count > 0);
    parts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let largest = parts.first().map_or(1, |(_, count)| *count);
    let field = |(part, count): (ContextPart, u64)| {
        let name = match part {
            ContextPart::Section(name) => format!("System prompt: {}", name.replace('_', " ")),
            ContextPart::Tools => "Tool definitions".into(),
            ContextPart::Summaries => "Summaries".into(),
            ContextPart::Prompts => "Your prompts".into(),
            ContextPart::Replies => "Replies and calls".into(),
            ContextPart::Results(tool) => format!("Results of {tool}"),
        };
        (name, format!("{:>6}  {}", tokens(count), "■".repeat((count * BAR_CELLS).div_ceil(largest) as usize)))
    };
    let unexplained = used.saturating_sub(parts.iter().map(|(_, count)| count).sum());
    let rest = [("More, by the provider's count", unexplained), ("Free", window.saturating_sub(used))];
    let rest = rest
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|(name, count)| (name.into(), format!("{:>6}", tokens(count))));
    let remark = format!("{} of {} tokens. The parts are estimates.", tokens(used), tokens(window));
    chat.add(Item::Report {
        title: "Context".into(),
        remark,
        fields: parts.into_iter().map(field).chain(rest).collect(),
    });
    Ok(())
}
