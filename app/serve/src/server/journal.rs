//! A session's recent changes as frames, and how far each client has read.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use tokio_util::bytes::Bytes;

use super::replica::Replica;
use crate::protocol::{Position, Snapshot};
use crate::wire::{self, Encoding};

/// This much is kept for a client whose connection has dropped.
const KEPT_BYTES: usize = 2 << 20;
/// This much is kept for a client that is connected, and behind.
const AWAITED_BYTES: usize = 32 << 20;
/// A connection takes out this much at once. It holds that while it writes, however long that is.
const TAKEN_BYTES: usize = 256 << 10;

pub struct Journal {
    pub replica: Replica,
    pub position: Position,
    /// The encoded changes. The last is that of `position`.
    frames: VecDeque<Arc<Change>>,
    bytes: usize,
    /// The last change that each reader has taken, or `None` if it needs a snapshot.
    readers: HashMap<u64, Option<u64>>,
}

/// What a client has yet to be sent.
pub enum Unread {
    /// The next changes, in order.
    Changes(Vec<Arc<Change>>),
    /// The whole state, in place of changes that are gone.
    Snapshot(Box<Snapshot>),
}

/// A `change` frame, which is encoded once however many clients read it.
pub struct Change {
    /// The change's number.
    pub seq: u64,
    cbor: Bytes,
    json: OnceLock<Bytes>,
}

impl Change {
    /// Returns the frame as JSON. The first client that wants that makes it, so the session does not have to.
    pub fn json(&self) -> Bytes {
        self.json.get_or_init(|| wire::to_json(&self.cbor).expect("records are made of JSON values")).clone()
    }

    pub(super) fn encoded(&self, encoding: Encoding) -> Bytes {
        match encoding {
            Encoding::Cbor => self.cbor.clone(),
            Encoding::Json => self.json(),
        }
    }
}

/// [`Frame::Change`](crate::protocol::Frame::Change), without a copy of the records.
#[derive(Serialize)]
#[serde(tag = "type", rename = "change")]
struct ChangeFrame<'a, T> {
    seq: u64,
    records: &'a [T],
}

impl Journal {
    pub fn new() -> Self {
        let position = Position { epoch: uuid::Uuid::new_v4().simple().to_string(), seq: 0 };
        Self { replica: Replica::default(), position, frames: VecDeque::new(), bytes: 0, readers: HashMap::new() }
    }

    pub fn add(&mut self, records: &[impl Serialize]) {
        self.position.seq += 1;
        let seq = self.position.seq;
        let Ok(frame) = Encoding::Cbor.encode(&ChangeFrame { seq, records }) else { return self.forget_frames() };
        self.bytes += frame.len();
        // The copy drops the encoder's spare room.
        self.frames.push_back(Change { seq, cbor: Bytes::copy_from_slice(&frame), json: OnceLock::new() }.into());
        while self.bytes > KEPT_BYTES && self.frames.len() > 1 {
            let is_awaited = self.readers.values().any(|taken| *taken == Some(self.forgotten()));
            if is_awaited && self.bytes <= AWAITED_BYTES {
                break;
            }
            self.bytes -= self.frames.pop_front().map_or(0, |frame| frame.cbor.len());
        }
    }

    pub fn forget_frames(&mut self) {
        (self.frames, self.bytes) = (VecDeque::new(), 0);
    }

    /// Returns the number of the last change that is no longer kept.
    fn forgotten(&self) -> u64 {
        self.position.seq - self.frames.len() as u64
    }

    pub fn add_reader(&mut self, reader: u64, resume: Option<Position>) {
        self.readers.insert(reader, resume.filter(|last| last.epoch == self.position.epoch).map(|last| last.seq));
    }

    pub fn remove_reader(&mut self, reader: u64) {
        self.readers.remove(&reader);
    }

    pub fn readers(&self) -> usize {
        self.readers.len()
    }

    /// Takes some of what comes next for `reader`, up to the change `end`. Returns `None` if it has all that.
    pub fn take(&mut self, reader: u64, end: u64) -> Option<Unread> {
        let kept = self.forgotten()..=self.position.seq;
        let taken = self.readers.get_mut(&reader)?;
        let Some(last) = taken.filter(|last| kept.contains(last) || (end..*kept.start()).contains(last)) else {
            *taken = Some(self.position.seq);
            return Some(Unread::Snapshot(self.replica.snapshot(self.position.clone()).into()));
        };
        let (wanted, mut bytes) = (end.checked_sub(last).filter(|wanted| *wanted > 0)?, 0);
        let unread = self.frames.range((last - kept.start()) as usize..).take(wanted as usize);
        let fits = |frame: &&Arc<Change>| {
            bytes += frame.cbor.len();
            bytes - frame.cbor.len() < TAKEN_BYTES
        };
        let frames: Vec<_> = unread.take_while(fits).cloned().collect();
        *taken = Some(last + frames.len() as u64);
        Some(Unread::Changes(frames))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn number_of(frame: &Change) -> u64 {
        wire::decode::<serde_json::Value>(&frame.cbor[4..]).unwrap()["seq"].as_u64().unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Default::default() })]

        /// A step adds a change of that many kilobytes, and then may read, or drop the connection.
        #[test]
        fn a_reader_gets_each_change_once_or_a_snapshot(steps in prop::collection::vec((0..900usize, 0..6u8), 1..30)) {
            let (mut journal, mut seen) = (Journal::new(), 0);
            journal.add_reader(1, Some(journal.position.clone()));
            let mut is_connected = true;
            for (kilobytes, action) in steps {
                journal.add(&["x".repeat(kilobytes << 10)]);
                let was_connected = std::mem::replace(&mut is_connected, action < 2);
                journal.remove_reader(if is_connected { 0 } else { 1 });
                if is_connected && !was_connected {
                    journal.add_reader(1, Some(Position { seq: seen, ..journal.position.clone() }));
                }
                let could_resume = seen >= journal.forgotten();
                while let Some(unread) = journal.take(1, journal.position.seq) {
                    match unread {
                        Unread::Changes(frames) => for frame in frames {
                            seen += 1;
                            prop_assert_eq!(number_of(&frame), seen);
                        },
                        Unread::Snapshot(snapshot) => {
                            prop_assert!(!could_resume && !was_connected);
                            seen = snapshot.position.seq;
                        }
                    }
                }
                prop_assert!(!is_connected || seen == journal.position.seq);
                prop_assert!(is_connected || was_connected || journal.bytes <= KEPT_BYTES);
            }
        }
    }

    #[test]
    fn a_reader_that_stops_costs_no_more_than_the_limit() {
        let mut journal = Journal::new();
        journal.add_reader(1, Some(journal.position.clone()));
        for _ in 0..40 {
            journal.add(&["x".repeat(1 << 20)]);
            assert!(journal.bytes <= AWAITED_BYTES);
        }
        assert!(matches!(journal.take(1, 40), Some(Unread::Snapshot(snapshot)) if snapshot.position.seq == 40));
    }
}
