//! `/session` and `/context`.

use anyhow::Result;
use pinion::agent::compaction::ContextPart;
use pinion::tree::Overview;

use crate::modes::terminal::app::Chat;
use crate::modes::terminal::footer::{counted, dollars, shortened, tokens};
use crate::modes::terminal::transcript::Item;

const BAR_CELLS: u64 = 24;

pub async fn session(chat: &Chat, _: &str) -> Result<()> {
    let read = |session: &pinion::AgentSession| {
        Ok(session.with_tree(|tree, _| Overview::of(tree).map(|overview| (overview, tree.is_saved())))?)
    };
    let (Overview { name, messages, usage, .. }, is_saved) = chat.aside("Reading the session", read).await?;
    let (header, setup) = (chat.session.header(), chat.session.agent().setup());
    let [input, output, read, written] = [usage.input, usage.output, usage.cache_read, usage.cache_write].map(tokens);
    let fields = [
        ("Id", Some(header.id)),
        (
            "Saved",
            Some(if is_saved { shortened(chat.session.location().as_ref(), usize::MAX) } else { "not yet".into() }),
        ),
        ("Copy of", header.parent_session),
        ("Model", Some(format!("{}, thinking {}", setup.model.reference(), setup.thinking.level))),
        ("Size", Some(format!("{} on all branches", counted(messages, "message")))),
        ("Tokens", Some(format!("{input} in, {output} out, {read} read from the cache, {written} written to it"))),
        ("Cost", Some(dollars(usage.cost.total))),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
    chat.add(Item::Report { title: "Session".into(), remark: name.unwrap_or_default(), fields });
    Ok(())
}

pub async fn context(chat: &Chat, _: &str) -> Result<()> {
    let (agent, window) = (chat.session.agent(), chat.session.agent().setup().model.context_window);
    let (mut parts, used) = (agent.context_parts(), agent.context_tokens());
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
