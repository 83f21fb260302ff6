//! The `summary` strategy: the model writes a checkpoint, and the recent messages stay as they are.

mod transcript;
mod writer;

use pinion_sdk::compaction::{Cut, Frame, Job, Plan, Reason, Strategy};

struct Summary;

impl Strategy for Summary {
    fn compact(job: Job) -> Result<Plan, String> {
        let first_kept = if job.reason == Reason::BranchLeft { job.items.len() } else { job.tail_start() };
        let edits = job.fit_tail(first_kept);
        if first_kept == 0 {
            return Ok(Plan { cut: None, edits });
        }
        let frame = Frame::new(&job, first_kept);
        let passages = job.items[..first_kept].iter().filter_map(|item| transcript::passage(&item.message));
        let text = writer::write(&job, frame.previous.clone(), &passages.collect::<Vec<_>>())?;
        Ok(Plan { cut: Some(Cut { first_kept: first_kept as u32, checkpoint: frame.around(&text) }), edits })
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), compaction: Summary }
