//! The ports of the server's page, which the sandbox keeps commands from.

use std::fs::{self, File};
use std::path::Path;

/// The file in the server's folder with the port that the page has by default.
pub const USUAL_PORT_FILE: &str = "usual-port";
/// The file in the server's folder with the port that it serves HTTP on. It counts while it is locked.
pub const PORT_IN_USE_FILE: &str = "port";

/// Returns whether the page is on this port, or will be again.
///
/// A browser would trust a command's server on the usual port as it trusts the page, so that counts at all times.
pub fn is_web_port(server_dir: &Path, port: u16) -> bool {
    let holds_it = |name| fs::read_to_string(server_dir.join(name)).is_ok_and(|text| text.trim().parse() == Ok(port));
    let is_locked = |name| File::open(server_dir.join(name)).is_ok_and(|file| file.try_lock_shared().is_err());
    holds_it(USUAL_PORT_FILE) || holds_it(PORT_IN_USE_FILE) && is_locked(PORT_IN_USE_FILE)
}
