//! Where a conversation is kept.

use std::io;
use std::sync::{Arc, Mutex};

use pinion_types::{Content, Message, Model, Usage};

use crate::compaction::{Checkpoint, Past};
use crate::{Note, Step};

/// The only record of a conversation. If adding to it fails, the run stops, since going on would lose work.
///
/// One that implements only the first two methods cannot be compacted, and keeps no run state.
pub trait Transcript: Send + Sync {
    /// The messages that the next request is made from.
    fn messages(&self) -> Vec<Arc<Message>>;

    /// Adds a message.
    fn append(&self, message: Arc<Message>) -> io::Result<()>;

    /// Saves a change to the run's state.
    fn note(&self, _note: &Note) -> io::Result<()> {
        Ok(())
    }

    /// The notes from the last [`Note::Settled`] on, with the messages that followed the first of them.
    fn unsettled(&self) -> io::Result<Vec<Step>> {
        Ok(Vec::new())
    }

    /// Makes all of it survive a loss of power.
    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    /// How many of the first messages are older than the last rewrite. Their usage is no guide to its size now.
    fn rewritten(&self) -> usize {
        0
    }

    /// What a compaction needs to know of the part that is no longer in the context.
    fn past(&self) -> io::Result<Past> {
        Ok(Past::default())
    }

    /// Changes what [`messages`](Self::messages) gives. Returns the id of the first entry that is kept.
    fn rewrite(&self, _rewrite: Rewrite) -> io::Result<String> {
        Err(io::Error::other("This transcript cannot be compacted."))
    }

    /// Records tokens that were spent on no message and no cut. `kind` says on what.
    fn record_usage(&self, _kind: &str, _model: &Model, _usage: Usage) -> io::Result<()> {
        Ok(())
    }
}

/// A checked compaction. Its indexes are those of [`Transcript::messages`].
#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    /// Other content for these messages, or none.
    pub edits: Vec<(usize, Option<Vec<Content>>)>,
    /// The first message to keep, and what stands in for those before it.
    pub cut: Option<(usize, Checkpoint)>,
    /// The prompt and the tools, which a cut has to state again.
    pub instructions: Arc<Message>,
    /// The context's size before.
    pub tokens_before: u64,
    /// What the cut's summary cost.
    pub usage: Option<Usage>,
}

/// A conversation that is saved nowhere.
#[derive(Debug, Default)]
pub struct MemoryTranscript(Mutex<Vec<Arc<Message>>>);

impl Transcript for MemoryTranscript {
    fn messages(&self) -> Vec<Arc<Message>> {
        self.0.lock().unwrap().clone()
    }

    fn append(&self, message: Arc<Message>) -> io::Result<()> {
        self.0.lock().unwrap().push(message);
        Ok(())
    }
}
