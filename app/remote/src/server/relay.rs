//! Joins this process's stdin and stdout to the daemon's socket.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::channel::CHUNK_BYTES;
use crate::link::GOODBYE;
use crate::protocol::{HELPER_FLAG, MARK, VERSION};

const END_TIMEOUT: Duration = Duration::from_secs(20);

/// Starts a daemon, and relays to it.
pub(super) fn start() -> io::Result<()> {
    let own = std::env::current_exe()?;
    let mut private = tempfile::Builder::new();
    private.prefix("pinion-remote-").permissions(PermissionsExt::from_mode(0o700));
    // A socket's path has to be short, and a container may have no /tmp to write.
    let folder = private.tempdir_in("/tmp").or_else(|_| private.tempdir_in(own.ancestors().nth(2).unwrap_or(&own)))?;
    let socket = folder.path().join("socket");
    let mut daemon = Command::new(own);
    daemon.args([HELPER_FLAG, "daemon"]).arg(&socket).stdin(OwnedFd::from(UnixListener::bind(&socket)?));
    // The command holds the listener, which has to close if the daemon dies.
    { daemon }.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    _ = folder.keep();
    resume(&socket)
}

/// Relays to a daemon that is running, or says that it is gone.
pub(super) fn resume(socket: &Path) -> io::Result<()> {
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let Ok(daemon) = UnixStream::connect(socket) else {
        remove_socket(socket);
        return output.write_all(format!("\n{MARK} gone\n").as_bytes());
    };
    output.write_all(format!("\n{MARK} ready {VERSION} {}\n", socket.display()).as_bytes())?;
    let (input, to_daemon) = (File::from(io::stdin().as_fd().try_clone_to_owned()?), daemon.try_clone()?);
    std::thread::spawn(move || {
        copy(input, &to_daemon);
        to_daemon.shutdown(Shutdown::Write)
    });
    copy(&daemon, output);
    Ok(())
}

/// Says goodbye to a daemon, and waits for its end. The token is in hexadecimal.
pub(super) fn end(socket: &Path, token: &[u8]) -> io::Result<()> {
    let mut daemon = UnixStream::connect(socket).inspect_err(|_| remove_socket(socket))?;
    daemon.write_all(&[blake3::Hash::from_hex(token).map_err(io::Error::other)?.as_bytes(), GOODBYE].concat())?;
    daemon.set_read_timeout(Some(END_TIMEOUT))?;
    copy(daemon, io::sink());
    Ok(())
}

pub(super) fn remove_socket(socket: &Path) {
    _ = std::fs::remove_file(socket).and_then(|()| std::fs::remove_dir(socket.with_file_name("")));
}

/// `io::copy` would splice, which holds a pipe's lock while it waits for the socket.
fn copy(mut from: impl Read, mut to: impl Write) {
    let mut chunk = vec![0; CHUNK_BYTES];
    while let Ok(length @ 1..) = from.read(&mut chunk)
        && to.write_all(&chunk[..length]).is_ok()
    {}
}
