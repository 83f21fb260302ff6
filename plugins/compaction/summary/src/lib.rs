//! The `summary` strategy: old tool output is cleared, or else the model writes a checkpoint. Recent messages stay.

mod transcript;
mod writer;

use pinion_sdk::compaction::{Cut, Frame, Job, Plan, Reason, Strategy, tokens};

struct Summary;

impl Strategy for Summary {
    fn compact(job: Job) -> Result<Plan, String> {
        let first_kept = if job.reason == Reason::BranchLeft { job.items.len() } else { job.tail_start() };
        let edits = job.fit_tail(first_kept);
        if first_kept == 0 {
            return Ok(Plan { cut: None, edits });
        }
        // Either way the provider's cache is lost, so clearing results must make room for a long stretch of work.
        let ((markers, freed), half) = (job.clear_results(first_kept), job.budget.room / 2);
        if job.reason == Reason::Threshold && freed >= half && tokens(&job.items) - freed <= half {
            return Ok(Plan { cut: None, edits: markers.into_iter().chain(edits).collect() });
        }
        let frame = Frame::new(&job, first_kept);
        let passages = job.items[..first_kept].iter().filter_map(|item| transcript::passage(&item.message));
        let text = writer::write(&job, frame.previous.clone(), &passages.collect::<Vec<_>>())?;
        Ok(Plan { cut: Some(Cut { first_kept: first_kept as u32, checkpoint: frame.around(&text) }), edits })
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), compaction: Summary }
