//! The `tool_search` tool.

use pinion_sdk::tool::limits::with_note;
use pinion_sdk::tool::{Call, Output, Result, Tool};
use pinion_sdk::tools::{self, ListedTool};

const DEFAULT_LIMIT: usize = 8;
/// A server that hangs must not keep the others' tools from being found.
const LOAD_TIMEOUT_MS: u64 = 15_000;
const MAX_GIST_CHARS: usize = 150;

#[derive(serde::Deserialize)]
struct Search {
    query: String,
    limit: Option<usize>,
}

impl Tool for Search {
    fn run(self, _: &Call) -> Result<Output> {
        tools::settled(&tools::loading()?, LOAD_TIMEOUT_MS);
        let (all, groups) = (tools::available()?, tools::groups()?);
        // One that is loaded already is still the answer, and keeps a worse match from taking its place.
        let offered: Vec<_> = all.iter().filter(|tool| tool.group.is_some() && !tool.is_hidden).collect();
        let mut found = tools::rank(&self.query, &offered, &groups);
        found.truncate(self.limit.unwrap_or(DEFAULT_LIMIT));
        let names = found.iter().filter(|tool| tool.is_deferred).map(|tool| tool.definition.name.clone());
        tools::load(&names.collect::<Vec<_>>())?;

        let line = |ListedTool { definition, .. }: &ListedTool| {
            format!("\n- {}: {}", definition.name, tools::gist(&definition.description, MAX_GIST_CHARS))
        };
        let text = match (found.is_empty(), offered.is_empty()) {
            (false, _) => format!("You can now call these:{}", found.into_iter().map(line).collect::<String>()),
            (true, true) => "There are no additional tools.".into(),
            (true, false) => format!("None of {} tools matches. Try other words, or a group's name.", offered.len()),
        };
        Ok(Output::text(match tools::loading()?.join(", ") {
            late if late.is_empty() => text,
            late => with_note(&text, &format!("These are still loading, and were not searched: {late}.")),
        }))
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Search }
