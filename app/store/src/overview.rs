//! What a list of sessions shows of each.

use pinion_session::{Body, Entry, EntryUsage, Kind, Result, Tree, role_of};
use pinion_types::{Message, Usage, text_of};

/// A summary of a session. It covers the whole tree, with the branches that were left.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overview {
    /// What the user calls it.
    pub name: Option<String>,
    /// The first text that the user sent, whole. Empty if there is none.
    pub first_prompt: String,
    /// How many messages it holds, system messages aside.
    pub messages: usize,
    /// All that was spent.
    pub usage: Usage,
}

impl Overview {
    /// Holds one line in memory at a time.
    pub fn of(tree: &mut Tree) -> Result<Self> {
        let mut overview = Self { name: tree.name()?, ..Self::default() };
        for node in tree.nodes() {
            let kind = tree.kind(node);
            if !EntryUsage::is_possible_in(kind) {
                continue;
            }
            let line = tree.line(node)?;
            if let Some(spend) = EntryUsage::of(kind, &line) {
                overview.usage += spend.usage;
            }
            if kind == Kind::Message
                && let Some(role) = role_of(&line)
            {
                overview.messages += usize::from(role != "system");
                if role == "user" && overview.first_prompt.is_empty() {
                    overview.first_prompt = prompt_in(&line).unwrap_or_default();
                }
            }
        }
        Ok(overview)
    }
}

/// The text of each prompt that the user sent, on every branch, the oldest first.
pub fn prompts(tree: &mut Tree) -> Result<Vec<String>> {
    let mut prompts = Vec::new();
    for node in tree.nodes() {
        let line = if tree.kind(node) == Kind::Message { tree.line(node)? } else { continue };
        prompts.extend(role_of(&line).filter(|role| role == "user").and_then(|_| prompt_in(&line)));
    }
    Ok(prompts)
}

fn prompt_in(line: &[u8]) -> Option<String> {
    let Body::Message { message } = Entry::from_json(line).ok()?.body else { return None };
    let Message::User(user) = &*message else { return None };
    (!user.is_from_host()).then(|| text_of(&user.content.0))
}
