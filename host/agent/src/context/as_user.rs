//! Words the messages whose roles no model knows.

use std::sync::Arc;

use pinion_types::{BashExecution, Content, Message, UserContent, UserMessage};

const COMPACTION_LEAD: &str = "This summary stands in for the earlier part of our conversation.";
const BRANCH_LEAD: &str = "We tried another path from here, and came back. This is what happened on it.";

pub(crate) fn as_user(message: &Message) -> Option<Arc<Message>> {
    let summary = |lead: &str, text: &str| vec![Content::text(format!("{lead}\n\n<summary>\n{text}\n</summary>"))];
    let (content, timestamp) = match message {
        Message::Custom(custom) => (custom.content.0.clone(), custom.timestamp),
        Message::BashExecution(run) if !run.exclude_from_context => (vec![Content::text(describe(run))], run.timestamp),
        Message::CompactionSummary(compaction) => (summary(COMPACTION_LEAD, &compaction.summary), 0),
        Message::BranchSummary(branch) => (summary(BRANCH_LEAD, &branch.summary), 0),
        _ => return None,
    };
    Some(Arc::new(Message::User(UserMessage { content: UserContent(content), timestamp, ..UserMessage::default() })))
}

fn describe(run: &BashExecution) -> String {
    let mut text = format!("I ran this command:\n$ {}\n{}", run.command, run.output.trim_end());
    match run.exit_code {
        _ if run.cancelled => text += "\n[I stopped it.]",
        Some(code) if code != 0 => text += &format!("\n[It exited with code {code}.]"),
        _ => {}
    }
    if let Some(path) = run.full_output_path.as_ref().filter(|path| run.truncated && !run.output.contains(*path)) {
        text += &format!("\n[Output truncated. The full output is in {path}]");
    }
    text
}
