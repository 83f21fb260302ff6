//! Copies a session, within a store or into another.

use std::path::Path;

use pinion_session::{Error, Header, Log, Position, Result, VERSION};

use crate::Store;

/// Saves each whole line of `from`, unchanged, as a new session with `header`, and opens that as its writer.
///
/// The copy is synced, and is there whole or not at all. It is refused if the header's workspace already has a
/// session with that id in `to`.
pub fn copy(from: &mut dyn Log, to: &dyn Store, mut header: Header) -> Result<Box<dyn Log>> {
    if let Some(taken) = to.with_id(Some(Path::new(&header.cwd)), &header.id)?.into_iter().next() {
        return Err(Error::Exists { location: taken.location });
    }
    // A log gives its lines in the current format, even if it was listed as an older one.
    header.version = VERSION;
    to.import(header, &mut lines_of(from)?)
}

/// Whether `log` has each line of `start`, in the same place.
pub fn begins_with(log: &mut dyn Log, start: &mut dyn Log) -> Result<bool> {
    let mut lines = lines_of(log)?;
    for line in lines_of(start)? {
        if lines.next().transpose()? != Some(line?) {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(crate) fn lines_of(log: &mut dyn Log) -> Result<impl Iterator<Item = Result<Vec<u8>>>> {
    Ok(positions_in(log)?.into_iter().map(|position| log.read(position)))
}

pub(crate) fn positions_in(log: &mut dyn Log) -> Result<Vec<Position>> {
    let mut positions = Vec::new();
    log.scan(&mut |position, _| positions.push(position))?;
    Ok(positions)
}
