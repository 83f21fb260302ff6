//! The helper, which runs on the other machine.
//!
//! The process that a stream starts is only a *relay*. It hands the stream to the *daemon*, which does the work, and which
//! waits for the next relay if the stream breaks.

mod daemon;
mod files;
mod ports;
mod processes;
mod project;
mod relay;
mod session;
mod snapshots;
mod uplink;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use crate::protocol::VERSION;

/// Several machines with different builds can use one remote.
const KEPT_BINARIES: usize = 3;

/// Does what the arguments after the helper's flag say.
pub(crate) fn run(arguments: &[OsString]) -> io::Result<()> {
    let (verb, rest) = arguments.split_first().map_or((None, arguments), |(verb, rest)| (verb.to_str(), rest));
    match (verb, rest) {
        (Some("version"), []) => io::Write::write_all(&mut io::stdout(), format!("{VERSION}\n").as_bytes()),
        (Some("install"), [hash, place]) => install(&hash.to_string_lossy(), place.as_ref()),
        (Some("start"), []) => relay::start(),
        (Some("replace"), [socket, token]) => {
            _ = relay::end(socket.as_ref(), token.as_encoded_bytes());
            relay::start()
        }
        (Some("resume"), [socket]) => relay::resume(socket.as_ref()),
        (Some("daemon"), [socket]) => daemon::run(socket.as_ref()),
        _ => Err(io::Error::other("This flag is for pinion's own use. Use --remote instead.")),
    }
}

/// Moves this binary to its place if it has arrived whole. It checks itself, since the machine may have no tool for that.
fn install(hash: &str, place: &Path) -> io::Result<()> {
    let own = std::env::current_exe()?;
    if blake3::Hasher::new().update_reader(File::open(&own)?)?.finalize().to_hex().as_str() != hash {
        return Err(io::Error::other("The copy of pinion does not match its hash."));
    }
    fs::rename(&own, place)?;
    let entries = place.with_file_name("").read_dir()?.flatten().map(|entry| entry.path());
    let age = |path: &Path| SystemTime::now().duration_since(path.metadata().ok()?.modified().ok()?).ok();
    // A copy that another client is making has an ending.
    let is_done = |path: &Path| path.extension().is_none() || age(path).is_some_and(|age| age.as_secs() > 3600);
    let mut binaries: Vec<_> = entries.filter(|path| is_done(path) && path != place).collect();
    binaries.sort_by_cached_key(|path| (path.extension().is_some(), age(path)));
    binaries.iter().skip(KEPT_BINARIES - 1).for_each(|old| _ = fs::remove_file(old));
    Ok(())
}
