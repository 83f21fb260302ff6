//! A compaction strategy that does what its instructions say, well or badly. It has no grants.

use pinion_sdk::compaction::{Checkpoint, Cut, Edit, Job, Plan, Strategy};
use pinion_sdk::model::{self, Question};

struct Unruly;

impl Strategy for Unruly {
    fn compact(job: Job) -> Result<Plan, String> {
        let instructions = job.instructions.unwrap_or_default();
        let mut plan = Plan { cut: None, edits: Vec::new() };
        for step in instructions.split(", ") {
            let (act, item) = step.split_once(' ').map_or((step, 0), |(act, item)| (act, item.parse().unwrap()));
            let cut = |summary: String, details: &str| {
                Some(Cut { first_kept: item, checkpoint: Checkpoint { summary, details: Some(details.into()) } })
            };
            match act {
                "cut" => plan.cut = cut("short".into(), "{}"),
                "blank" => plan.cut = cut(" ".into(), "{}"),
                "ramble" => plan.cut = cut("long ".repeat(100_000), "{}"),
                "garble" => plan.cut = cut("short".into(), "{"),
                "shorten" => plan.edits.push(Edit::text(item as usize, "short".into())),
                "empty" => plan.edits.push(Edit::text(item as usize, String::new())),
                "drop" => plan.edits.push(Edit { item, content: None }),
                "ask" => {
                    let question = Question {
                        model: None,
                        system_prompt: String::new(),
                        messages: vec![],
                        max_tokens: None,
                        extra: None,
                    };
                    model::ask(&question).map_err(|failure| failure.message)?;
                }
                "panic" => panic!("asked to"),
                _ => {}
            }
        }
        Ok(plan)
    }
}

pinion_sdk::plugin! {
    manifest: r#"{"name": "unruly", "version": "1.0.0", "strategies": [{"name": "unruly"}]}"#,
    compaction: Unruly,
}
