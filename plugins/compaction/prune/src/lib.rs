//! The `prune` strategy: old tool output gives way to markers. Once that frees too little, old messages go too.

use pinion_sdk::compaction::{BYTES_PER_TOKEN, Cut, Frame, Job, Plan, Strategy, abridged, plain_text, tokens};
use pinion_sdk::messages::Message;

const MAX_PROMPT_BYTES: usize = 1000;
const DROPPED: &str = "Older messages were dropped to make room, with no summary. Look at the files to see what is \
    done. What the user said in them:";

struct Prune;

impl Strategy for Prune {
    fn compact(job: Job) -> Result<Plan, String> {
        let tail = job.tail_start();
        let (markers, freed) = job.clear_results(tail);
        let (older, total) = (tokens(&job.items[..tail]), tokens(&job.items));
        let edits = job.fit_tail(tail);
        let is_enough = freed > older / 10 && total - freed < job.budget.room * 3 / 4;
        // A tail that is too large by itself is mended by its own edits.
        if tail == 0 || is_enough || (!edits.is_empty() && older - freed < job.budget.room / 8) {
            return Ok(Plan { cut: None, edits: markers.into_iter().chain(edits).collect() });
        }
        Ok(Plan { cut: Some(drop_before(&job, tail)), edits })
    }
}

/// Keeps what the user said, since that cannot be found again by looking.
fn drop_before(job: &Job, first_kept: usize) -> Cut {
    let frame = Frame::new(job, first_kept);
    let mut said =
        frame.previous.as_deref().map(|text| text.strip_prefix(DROPPED).unwrap_or(text)).unwrap_or_default().to_owned();
    for item in &job.items[..first_kept] {
        if let Message::User(user) = &item.message
            && let text = plain_text(&user.content)
            && job.first_request.as_ref() != Some(&text)
        {
            said += &format!("\n- {}", abridged(&text, MAX_PROMPT_BYTES));
        }
    }
    let said = abridged(&said, (job.budget.room / 8) as usize * BYTES_PER_TOKEN);
    Cut { first_kept: first_kept as u32, checkpoint: frame.around(&format!("{DROPPED}\n{}", said.trim_start())) }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), compaction: Prune }
