//! Reads a file's lines by offset, through a buffer that scanning and reading share.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// This is enough for most lines, after a jump.
const FIRST_READ: usize = 8 << 10;
/// Reads double up to this while they follow each other. It still fits the processor's cache.
const LONGEST_READ: usize = 128 << 10;

/// A stretch of a file. The file only grows, so what is held never goes stale.
#[derive(Default)]
pub(super) struct Window {
    buffer: Vec<u8>,
    filled: usize,
    /// The offset of the buffer's first byte.
    start: u64,
    next_read: usize,
}

impl Window {
    /// The line at `offset`, with its line end if it has one. Empty at the end of the file.
    pub fn line_at(&mut self, file: &File, offset: u64) -> io::Result<&[u8]> {
        if !(self.start..=self.start + self.filled as u64).contains(&offset) {
            (self.start, self.filled, self.next_read) = (offset, 0, 0);
        }
        let mut begin = (offset - self.start) as usize;
        let mut searched = begin;
        loop {
            if let Some(found) = memchr::memchr(b'\n', &self.buffer[searched..self.filled]) {
                return Ok(&self.buffer[begin..=searched + found]);
            }
            self.discard(begin);
            (begin, searched) = (0, self.filled);
            if self.fill(file)? == 0 {
                // Its writer takes half a line back if the disk is full, so that is not kept.
                return Ok(&self.buffer[..std::mem::take(&mut self.filled)]);
            }
        }
    }

    fn discard(&mut self, bytes: usize) {
        if bytes > 0 {
            self.buffer.copy_within(bytes..self.filled, 0);
            self.filled -= bytes;
            self.start += bytes as u64;
        }
    }

    fn fill(&mut self, file: &File) -> io::Result<usize> {
        self.next_read = (self.next_read * 2).clamp(FIRST_READ, LONGEST_READ);
        let end = self.filled + self.next_read;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        } else if self.buffer.len() > end + 8 * LONGEST_READ {
            // One huge line must not cost memory for the rest of the session.
            self.buffer.truncate(end);
            self.buffer.shrink_to_fit();
        }
        let read = file.read_at(&mut self.buffer[self.filled..end], self.start + self.filled as u64)?;
        self.filled += read;
        Ok(read)
    }
}
