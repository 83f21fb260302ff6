//! The server's folder: its socket, its token and its lock. Only its owner can enter it, and the sandbox hides it.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};

use crate::error::IoContext;
use crate::{Error, Result};

const SOCKET: &str = "socket";
/// The size of `sun_path`, which has to hold a socket's path and a NUL.
const SUN_PATH_BYTES: usize = if cfg!(target_os = "linux") { 108 } else { 104 };
const MIN_TOKEN_BYTES: usize = 16;

/// The folder of an agent directory's server.
#[derive(Clone, Debug)]
pub struct ServerDir(pub PathBuf);

impl ServerDir {
    /// Makes the folder, and holds it until the file is dropped. The file has the process's id in it.
    pub(crate) fn claim(&self) -> Result<File> {
        let prepare = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            fs::set_permissions(&self.0, Permissions::from_mode(0o700))?;
            File::options().create(true).append(true).open(self.0.join("pid"))
        };
        let mut lock = prepare().context(format_args!("Cannot set up {}", self.0.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(Error::Running(self.0.clone())),
            locked => locked.context(format_args!("Cannot lock {}", self.0.display()))?,
        }
        _ = lock.set_len(0).and_then(|()| writeln!(lock, "{}", std::process::id()));
        Ok(lock)
    }

    /// Makes the token if there is none. It stays the same, so that clients can come back after a restart.
    pub(crate) fn make_token(&self) -> Result<String> {
        let path = self.0.join("token");
        if let Ok(mut file) = File::options().write(true).create_new(true).mode(0o600).open(&path) {
            let random = || uuid::Uuid::new_v4().simple();
            writeln!(file, "{}{}", random(), random()).context(format_args!("Cannot write {}", path.display()))?;
        }
        let short = || Error::Refused(format!("The token in {} is too short. Remove the file.", path.display()));
        Some(self.token()?).filter(|token| token.len() >= MIN_TOKEN_BYTES).ok_or_else(short)
    }

    /// Reads the token.
    pub fn token(&self) -> Result<String> {
        Ok(pinion::read_text(&self.0.join("token"))?.unwrap_or_default().trim().into())
    }

    /// Binds the socket. The caller must have claimed the folder, since a socket that is there is taken to be left
    /// over.
    pub(crate) fn bind(&self) -> Result<UnixListener> {
        let bind = || {
            let (path, _alias) = self.socket_path()?;
            self.remove_socket();
            let listener = UnixListener::bind(path)?;
            fs::set_permissions(self.0.join(SOCKET), Permissions::from_mode(0o600)).map(|()| listener)
        };
        bind().context(format_args!("Cannot create a socket in {}", self.0.display()))
    }

    pub(crate) fn remove_socket(&self) {
        _ = fs::remove_file(self.0.join(SOCKET));
    }

    pub(crate) async fn connect(&self) -> Result<UnixStream> {
        let connecting = async {
            let (path, _alias) = self.socket_path()?;
            UnixStream::connect(path).await
        };
        match connecting.await {
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                Err(Error::NoServer(self.0.join(SOCKET)))
            }
            connected => connected.context(format_args!("Cannot connect to the server in {}", self.0.display())),
        }
    }

    /// Returns a path to the socket that fits in `sun_path`. It is valid for as long as the alias is kept.
    fn socket_path(&self) -> io::Result<(PathBuf, Option<Alias>)> {
        let path = self.0.join(SOCKET);
        if path.as_os_str().len() < SUN_PATH_BYTES {
            return Ok((path, None));
        }
        let alias =
            if cfg!(target_os = "linux") { Alias::Descriptor(File::open(&self.0)?) } else { Alias::link(&self.0)? };
        Ok((alias.path().join(SOCKET), Some(alias)))
    }
}

/// A short name for a folder. The socket itself stays in the server's folder, so that folder's mode still guards it.
enum Alias {
    /// The open folder, which Linux lists in `/proc`.
    Descriptor(File),
    /// A new folder in `/tmp` that holds a link. Neither another user nor a confined command can change the link.
    Link(TempDir),
}

impl Alias {
    fn link(folder: &Path) -> io::Result<Self> {
        // `TMPDIR` can be long itself.
        let holder =
            tempfile::Builder::new().prefix("pinion-").permissions(Permissions::from_mode(0o700)).tempdir_in("/tmp")?;
        let alias = Self::Link(holder);
        std::os::unix::fs::symlink(folder.canonicalize()?, alias.path()).map(|()| alias)
    }

    fn path(&self) -> PathBuf {
        match self {
            Self::Descriptor(folder) => format!("/proc/self/fd/{}", folder.as_raw_fd()).into(),
            Self::Link(holder) => holder.path().join("server"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_socket_is_reached_however_long_its_path_is() {
        let root = tempfile::tempdir_in("/tmp").unwrap();
        for length in [103, 104, 107, 108, 250] {
            let padding = length - root.path().join("x").join(SOCKET).as_os_str().len() + 1;
            let directory = ServerDir(root.path().join("x".repeat(padding)));
            assert!(matches!(directory.connect().await, Err(Error::NoServer(_))));
            let (_lock, _listener) = (directory.claim().unwrap(), directory.bind().unwrap());
            assert_eq!(directory.0.join(SOCKET).metadata().unwrap().permissions().mode() & 0o777, 0o600);
            directory.connect().await.unwrap();
        }
    }

    /// Only macOS needs the link, but it works alike everywhere.
    #[tokio::test]
    async fn a_link_is_private_and_leaves_only_the_socket_behind() {
        let root = tempfile::tempdir().unwrap();
        let directory = ServerDir(root.path().join("x".repeat(200)));
        let (_lock, alias) = (directory.claim().unwrap(), Alias::link(&directory.0).unwrap());
        let holder = alias.path().parent().unwrap().to_owned();
        assert_eq!(holder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        let _listener = UnixListener::bind(alias.path().join(SOCKET)).unwrap();
        drop(alias);
        assert!(!holder.exists());
        UnixStream::connect(Alias::link(&directory.0).unwrap().path().join(SOCKET)).await.unwrap();
    }
}
