//! Where a conversation is kept.

use std::io;
use std::sync::{Arc, Mutex};

use pinion_types::Message;

/// The only record of a conversation.
pub trait Transcript: Send + Sync {
    /// The messages that the next request is made from.
    fn messages(&self) -> Vec<Arc<Message>>;

    /// Adds a message. If this fails the run stops, since going on would lose work.
    fn append(&self, message: Arc<Message>) -> io::Result<()>;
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
