//! The parts of a checkpoint that no model should be trusted to copy.

use super::files::Files;
use super::{BYTES_PER_TOKEN, Checkpoint, Job, abridged};

const REQUEST_OPEN: &str = "The user's first request, word for word:\n<first-request>\n";
const REQUEST_CLOSE: &str = "\n</first-request>\n\n";
const MAX_FILES: u64 = 200;
/// A list of files may take this part of the room, at 10 tokens a path.
const ROOM_PER_FILE: u64 = 10 * 20;

/// Puts the user's first request before a strategy's text, and the files that were read and changed after it.
pub struct Frame {
    request: String,
    files: Files,
    /// The last checkpoint's text, without its frame.
    pub previous: Option<String>,
}

impl Frame {
    /// Makes the frame for a cut before the item `first_kept`.
    pub fn new(job: &Job, first_kept: usize) -> Self {
        // A request that fills the window by itself cannot be kept whole.
        let most = (job.budget.room / 2).max(job.budget.context_window / 4) as usize * BYTES_PER_TOKEN;
        let request =
            job.first_request.as_ref().map(|text| [REQUEST_OPEN, &abridged(text, most), REQUEST_CLOSE].concat());
        let request = request.unwrap_or_default();
        let details = job.previous.as_ref().and_then(|previous| previous.details.as_deref());
        let mut files: Files = details.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let previous = job.previous.as_ref().map(|Checkpoint { summary, .. }| {
            let after_request = summary.strip_prefix(&request).or_else(|| {
                // Another model's window may have cut the request to another length.
                Some(summary.strip_prefix(REQUEST_OPEN)?.split_once(REQUEST_CLOSE)?.1)
            });
            let text = after_request.unwrap_or(summary);
            text.strip_suffix(&files.lists()).unwrap_or(text).to_owned()
        });
        files.add(&job.items[..first_kept], (job.budget.room / ROOM_PER_FILE).min(MAX_FILES) as usize);
        Self { request, files, previous }
    }

    /// The whole checkpoint.
    pub fn around(&self, text: &str) -> Checkpoint {
        let summary = [&self.request, text, &self.files.lists()].concat();
        Checkpoint { summary, details: serde_json::to_string(&self.files).ok() }
    }
}
