//! Sessions that last as long as their store.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::{Listed, Log, Position, Store};
use crate::{Error, Header, Link, Result};

/// Keeps sessions in memory.
#[derive(Default)]
pub struct MemoryStore {
    sessions: Mutex<Vec<Arc<Mutex<Saved>>>>,
}

struct Saved {
    listed: Listed,
    lines: Vec<String>,
    has_writer: bool,
}

struct MemoryLog {
    listed: Listed,
    saved: Arc<Mutex<Saved>>,
}

impl Store for MemoryStore {
    fn list(&self, workspace: &Path) -> Result<Vec<Listed>> {
        let listed = |saved: &Arc<Mutex<Saved>>| {
            let saved = saved.lock().unwrap();
            (!saved.lines.is_empty() && Path::new(&saved.listed.header.cwd) == workspace).then(|| saved.listed.clone())
        };
        let mut sessions: Vec<_> = self.sessions.lock().unwrap().iter().filter_map(listed).collect();
        sessions.sort_by_key(|session| std::cmp::Reverse(session.modified));
        Ok(sessions)
    }

    fn create(&self, header: Header) -> Result<Box<dyn Log>> {
        let listed = Listed { location: format!("memory:{}", header.id), header, modified: SystemTime::now() };
        let saved = Arc::new(Mutex::new(Saved { listed: listed.clone(), lines: Vec::new(), has_writer: true }));
        self.sessions.lock().unwrap().push(saved.clone());
        Ok(Box::new(MemoryLog { listed, saved }))
    }

    fn open(&self, location: &str) -> Result<Box<dyn Log>> {
        let sessions = self.sessions.lock().unwrap();
        let found = sessions.iter().find(|saved| saved.lock().unwrap().listed.location == location);
        let shared = found
            .ok_or_else(|| Error::Read { location: location.into(), cause: std::io::ErrorKind::NotFound.into() })?;
        let mut saved = shared.lock().unwrap();
        if std::mem::replace(&mut saved.has_writer, true) {
            return Err(Error::InUse { location: location.into() });
        }
        Ok(Box::new(MemoryLog { listed: saved.listed.clone(), saved: shared.clone() }))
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
            visit(position, Link::from_json(line.as_bytes()));
        }
        Ok(())
    }

    fn read(&mut self, position: Position) -> Result<Vec<u8>> {
        Ok(self.saved.lock().unwrap().lines[position as usize].clone().into())
    }

    fn append(&mut self, line: &str) -> Result<Position> {
        let mut saved = self.saved.lock().unwrap();
        saved.listed.modified = SystemTime::now();
        saved.lines.push(line.into());
        Ok(saved.lines.len() as Position - 1)
    }
}

impl Drop for MemoryLog {
    fn drop(&mut self) {
        self.saved.lock().unwrap().has_writer = false;
    }
}
