//! A compaction strategy that asks no model: of the older part of a conversation, it keeps what the user said.

use pinion_sdk::compaction::{BYTES_PER_TOKEN, Checkpoint, Cut, Job, Plan, Strategy, abridged, plain_text};
use pinion_sdk::messages::Message;

const HEADING: &str = "The replies and tool output before this point were removed. The user had said, in order:\n";

struct KeepPrompts;

impl Strategy for KeepPrompts {
    fn compact(job: Job) -> Result<Plan, String> {
        let first_kept = job.tail_start();
        if first_kept == 0 {
            return Err("All of the conversation is recent. Lower compaction.keepRecentTokens.".into());
        }
        // A cut replaces the last checkpoint, which another strategy may have written.
        let previous = job.previous.as_ref().map_or("", |previous| &previous.summary);
        let mut said = previous.strip_prefix(HEADING).unwrap_or(previous).to_owned();
        for item in &job.items[..first_kept] {
            if let Message::User(user) = &item.message {
                said += &format!("\n- {}", plain_text(&user.content));
            }
        }
        let summary = HEADING.to_owned() + &abridged(&said, job.budget.room as usize / 4 * BYTES_PER_TOKEN);
        let cut = Cut { first_kept: first_kept as u32, checkpoint: Checkpoint { summary, details: None } };
        Ok(Plan { cut: Some(cut), edits: job.fit_tail(first_kept) })
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), compaction: KeepPrompts }
