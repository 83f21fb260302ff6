//! A log that refuses to be added to.

use super::{Log, Position};
use crate::{Error, Header, Link, Result};

pub(super) struct ReadOnly<L>(pub L);

impl<L: Log> Log for ReadOnly<L> {
    fn header(&self) -> &Header {
        self.0.header()
    }

    fn location(&self) -> &str {
        self.0.location()
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Position, Option<Link>)) -> Result<()> {
        self.0.scan(visit)
    }

    fn read(&mut self, position: Position) -> Result<Vec<u8>> {
        self.0.read(position)
    }

    fn append(&mut self, _: &str) -> Result<Position> {
        Err(Error::ReadOnly { location: self.location().into() })
    }

    fn sync(&mut self) -> Result<()> {
        Ok(())
    }
}
