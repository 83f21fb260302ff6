//! Masks bytes that come in pieces, which can split a value anywhere.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use pinion_types::OutputMasker;

use crate::Secrets;
use crate::table::{self, CONTEXT_BYTES, Table};

const CHUNK_BYTES: usize = 64 << 10;

/// The bytes that are held back, after some of those that were passed on.
#[derive(Clone, Default)]
struct Window {
    bytes: Vec<u8>,
    passed: usize,
}

impl Window {
    /// Passes on what is before `cut`, or before the value that `cut` is in.
    fn release(&mut self, table: &Table, cut: Option<usize>) -> Vec<u8> {
        let (spans, cut) = (table.spans(&self.bytes), cut.unwrap_or(self.bytes.len()));
        let cut = spans.iter().find(|span| span.range.contains(&cut)).map_or(cut, |span| span.range.start);
        let cut = cut.max(self.passed);
        let masked = table::replace(&self.bytes, self.passed..cut, &spans);
        self.passed = cut.min(CONTEXT_BYTES + table.longest);
        self.bytes.drain(..cut - self.passed);
        masked
    }
}

/// The output of a command.
///
/// A command could guess a value byte by byte if it could see which output is held back. So for a value that commands
/// cannot read anyway, the end of any unfinished line is held, and only until the output pauses.
#[derive(Clone)]
pub struct Stream {
    secrets: Secrets,
    window: Window,
    /// The command line names a `.env` file, so it may have made one.
    is_suspect: bool,
}

impl Stream {
    /// Call this before a command starts, since it may change or remove the file whose values it prints.
    pub fn new(secrets: &Secrets, arguments: &[String], folder: &Path) -> Self {
        let is_suspect = secrets.prepare_for_command(arguments.join(" ").as_bytes(), folder);
        Self { secrets: secrets.clone(), window: Window::default(), is_suspect }
    }
}

impl OutputMasker for Stream {
    fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.secrets.prepare_for(chunk, self.is_suspect);
        self.window.bytes.extend_from_slice(chunk);
        let (table, bytes) = (self.secrets.table(), &self.window.bytes);
        let line = bytes.iter().rev().take(table.longest_unreadable).take_while(|byte| **byte != b'\n').count();
        let unfinished = table.unfinished(bytes, self.window.passed, |entry| entry.is_readable);
        let cut = unfinished.unwrap_or(bytes.len()).min(bytes.len() - line);
        self.window.release(&table, Some(cut))
    }

    fn is_holding(&self) -> bool {
        self.window.passed < self.window.bytes.len()
    }

    fn pause(&mut self) -> Vec<u8> {
        let table = self.secrets.table();
        let cut = table.unfinished(&self.window.bytes, self.window.passed, |entry| entry.is_readable);
        self.window.release(&table, cut)
    }

    fn flush(&mut self) -> Vec<u8> {
        self.window.release(&self.secrets.table(), None)
    }
}

/// A file, read with its secrets masked.
pub(crate) struct Reader<R> {
    file: R,
    table: Arc<Table>,
    window: Window,
    ready: io::Cursor<Vec<u8>>,
}

impl<R> Reader<R> {
    pub fn new(file: R, table: Arc<Table>) -> Self {
        Self { file, table, window: Window::default(), ready: io::Cursor::default() }
    }
}

impl<R: Read> Read for Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.table.is_empty() {
            return self.file.read(buffer);
        }
        let mut has_ended = false;
        while self.ready.position() == self.ready.get_ref().len() as u64 && !has_ended {
            let Window { bytes, passed } = &mut self.window;
            bytes.reserve(CHUNK_BYTES);
            has_ended = self.file.by_ref().take(CHUNK_BYTES as u64).read_to_end(bytes)? < CHUNK_BYTES;
            let cut = if has_ended { None } else { self.table.unfinished(bytes, *passed, |_| true) };
            self.ready = io::Cursor::new(self.window.release(&self.table, cut));
        }
        self.ready.read(buffer)
    }
}
