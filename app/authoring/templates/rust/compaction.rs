//! A compaction strategy. The setting `compaction.strategy` selects it by name.

use pinion_sdk::compaction::{Cut, Frame, Job, Plan, Strategy};

struct KeepRecent;

impl Strategy for KeepRecent {
    fn compact(job: Job) -> Result<Plan, String> {
        let first_kept = job.tail_start();
        // The frame adds the first request, and the files that were read and changed.
        let checkpoint = Frame::new(&job, first_kept).around("Earlier messages were removed.");
        let cut = Cut { first_kept: first_kept as u32, checkpoint };
        Ok(Plan { cut: Some(cut), edits: job.fit_tail(first_kept) })
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), compaction: KeepRecent }

#[cfg(test)]
mod tests {
    use pinion_sdk::compaction::{Budget, Item, Reason};
    use pinion_sdk::messages::{Message, UserMessage};

    use super::*;

    #[test]
    fn keeps_the_first_request_and_what_fits() {
        let message = Message::User(UserMessage { content: Vec::new(), extra: None });
        let job = Job {
            strategy: "{{name}}".into(),
            reason: Reason::Manual,
            items: vec![Item { message, tokens: 100, can_lead: true, can_edit: true }; 5],
            previous: None,
            first_request: Some("Port the parser.".into()),
            budget: Budget { context_window: 1000, room: 800, keep_recent: 200 },
            instructions: None,
            extra: None,
        };
        let cut = KeepRecent::compact(job).unwrap().cut.unwrap();
        assert_eq!(cut.first_kept, 3);
        assert!(cut.checkpoint.summary.contains("Port the parser."));
    }
}
