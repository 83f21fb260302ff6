//! What a session has spent, entry by entry.

use pinion_session::{EntryUsage, Kind, Record, Result, Tree};
use pinion_types::Usage;
use serde::Deserialize;

/// Tokens that a model was asked for, or the time that a tool took.
#[derive(Clone, Debug, PartialEq)]
pub struct Expense {
    /// The entry's id. With the time, it is the same in every copy of the session.
    pub entry_id: String,
    /// When the entry was added, in ISO 8601.
    pub timestamp: String,
    /// The model, as `provider/id`. For a tool, it is the model which called it.
    pub model: String,
    /// What the expense was for.
    pub purpose: Purpose,
    /// Tokens and cost.
    pub usage: Usage,
}

/// What an expense was for.
#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    /// A reply in the conversation.
    Reply,
    /// Any other request: `compaction`, `branch_summary`, `subagent`, or `plugin:` and a name.
    Request(String),
    /// What a reply paid again because of a cache miss with this cause. The reply's own expense includes it.
    CacheMiss(String),
    /// A tool call.
    Call {
        /// The plugin that ran it.
        plugin: String,
        /// How long that took.
        duration_ms: u64,
    },
}

/// The fields of a line without its content, which is most of it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    /// A message's own is a number.
    timestamp: serde_json::Value,
    kind: String,
    role: String,
    provider: Option<String>,
    #[serde(alias = "modelId")]
    model: Option<String>,
    usage: Option<Usage>,
    tool_name: String,
    plugin: Option<String>,
    duration_ms: u64,
    message: Option<Box<Line>>,
    data: Miss,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Miss {
    cause: String,
    tokens: u64,
    cost: f64,
}

/// Lists the expenses of every branch, in the order written.
pub fn expenses(tree: &mut Tree) -> Result<Vec<Expense>> {
    let (mut expenses, mut last_model) = (Vec::new(), String::new());
    for node in tree.nodes() {
        let kind = tree.kind(node);
        if !EntryUsage::is_possible_in(kind)
            && kind != Kind::ModelChange
            && tree.record(node) != Some(Record::CacheMiss)
        {
            continue;
        }
        let Ok(mut line) = serde_json::from_slice::<Line>(&tree.line(node)?) else { continue };
        let timestamp = line.timestamp.as_str().unwrap_or_default().into();
        let mut line = line.message.take().map_or(line, |message| *message);
        let named = line.provider.zip(line.model).map(|(provider, model)| format!("{provider}/{model}"));
        let model = named.unwrap_or_else(|| last_model.clone());
        if kind != Kind::Usage {
            last_model.clone_from(&model);
        }
        let purpose = match (kind, &*line.role, line.usage) {
            (Kind::Message, "assistant", _) => Purpose::Reply,
            (Kind::Message, "toolResult", _) => {
                Purpose::Call { plugin: line.plugin.unwrap_or(line.tool_name), duration_ms: line.duration_ms }
            }
            (Kind::Usage, _, Some(_)) => Purpose::Request(line.kind),
            (Kind::Compaction, _, Some(_)) => Purpose::Request("compaction".into()),
            (Kind::BranchSummary, _, Some(_)) => Purpose::Request("branch_summary".into()),
            _ if !line.data.cause.is_empty() => {
                let usage = line.usage.insert(Usage { input: line.data.tokens, ..Usage::default() });
                usage.cost.total = line.data.cost;
                Purpose::CacheMiss(line.data.cause)
            }
            _ => continue,
        };
        let (entry_id, usage) = (tree.id(node).into(), line.usage.unwrap_or_default());
        expenses.push(Expense { entry_id, timestamp, model, purpose, usage });
    }
    Ok(expenses)
}
