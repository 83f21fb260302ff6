//! Sessions that last as long as their store.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use pinion_session::{Error, Header, Link, Log, Position, Result};

use crate::link::link_in;
use crate::naming::stem;
use crate::{Lines, Listed, Store, last_used_first};

type Sessions = Arc<Mutex<HashMap<String, Arc<Mutex<Saved>>>>>;

/// Keeps sessions in memory.
#[derive(Default)]
pub struct MemoryStore {
    sessions: Sessions,
}

struct Saved {
    listed: Listed,
    lines: Vec<Vec<u8>>,
    has_writer: bool,
}

struct MemoryLog {
    listed: Listed,
    saved: Arc<Mutex<Saved>>,
    is_writer: bool,
    /// The store that a new session joins with its first entry.
    joins: Option<Sessions>,
}

impl MemoryStore {
    fn begin(&self, header: Header, lines: Vec<Vec<u8>>) -> MemoryLog {
        let listed = Listed { location: format!("memory:{}", stem(&header)), header, modified: SystemTime::now() };
        let saved = Arc::new(Mutex::new(Saved { listed: listed.clone(), lines, has_writer: true }));
        MemoryLog { listed, saved, is_writer: true, joins: Some(self.sessions.clone()) }
    }

    fn find(&self, location: &str, is_writer: bool) -> Result<MemoryLog> {
        let sessions = self.sessions.lock().unwrap();
        let shared = sessions.get(location).ok_or_else(|| Error::missing(location))?;
        let mut saved = shared.lock().unwrap();
        if is_writer && std::mem::replace(&mut saved.has_writer, true) {
            return Err(Error::InUse { location: location.into() });
        }
        Ok(MemoryLog { listed: saved.listed.clone(), saved: shared.clone(), is_writer, joins: None })
    }
}

impl Store for MemoryStore {
    fn list(&self, workspace: Option<&Path>) -> Result<Vec<Listed>> {
        let sessions = self.sessions.lock().unwrap();
        let listed = sessions.values().map(|saved| saved.lock().unwrap().listed.clone());
        Ok(last_used_first(listed.filter(|session| session.header.is_in(workspace)).collect()))
    }

    fn create(&self, header: Header) -> Result<Box<dyn Log>> {
        Ok(Box::new(self.begin(header, Vec::new())))
    }

    fn open(&self, location: &str) -> Result<Box<dyn Log>> {
        Ok(Box::new(self.find(location, true)?))
    }

    fn read(&self, location: &str) -> Result<Box<dyn Log>> {
        Ok(Box::new(self.find(location, false)?))
    }

    fn remove(&self, location: &str) -> Result<()> {
        let _writer = self.find(location, true)?;
        self.sessions.lock().unwrap().remove(location);
        Ok(())
    }

    fn import(&self, header: Header, lines: &mut Lines) -> Result<Box<dyn Log>> {
        let mut log = self.begin(header, lines.collect::<Result<_>>()?);
        log.join_store()?;
        Ok(Box::new(log))
    }
}

impl MemoryLog {
    fn join_store(&mut self) -> Result<()> {
        if let Some(sessions) = &self.joins {
            match sessions.lock().unwrap().entry(self.listed.location.clone()) {
                Entry::Occupied(taken) => return Err(Error::Exists { location: taken.key().clone() }),
                Entry::Vacant(free) => free.insert(self.saved.clone()),
            };
        }
        self.joins = None;
        Ok(())
    }
}

impl Log for MemoryLog {
    fn header(&self) -> &Header {
        &self.listed.header
    }

    fn location(&self) -> &str {
        &self.listed.location
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Position, Option<Link>)) -> Result<()> {
        for (position, line) in (0..).zip(&self.saved.lock().unwrap().lines) {
            visit(position, link_in(line));
        }
        Ok(())
    }

    fn read(&mut self, position: Position) -> Result<Vec<u8>> {
        Ok(self.saved.lock().unwrap().lines[position as usize].clone())
    }

    fn append(&mut self, line: &str) -> Result<Position> {
        if !self.is_writer {
            return Err(Error::ReadOnly { location: self.location().into() });
        }
        self.join_store()?;
        let mut saved = self.saved.lock().unwrap();
        saved.listed.modified = SystemTime::now();
        saved.lines.push(line.into());
        Ok(saved.lines.len() as Position - 1)
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Drop for MemoryLog {
    fn drop(&mut self) {
        if self.is_writer {
            self.saved.lock().unwrap().has_writer = false;
        }
    }
}
