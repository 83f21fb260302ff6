//! The server's folder: its socket, its token and its lock. Only its owner can enter it, and the sandbox hides it.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

use crate::error::Doing;
use crate::{Error, Result};

const SOCKET: &str = "socket";
/// Every system takes a socket's path up to this long.
const MAX_SOCKET_PATH_BYTES: usize = 100;
const MIN_TOKEN_BYTES: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Home(pub PathBuf);

impl Home {
    /// Makes the folder, and holds it until the file is dropped. The file has the process's id in it.
    pub fn claim(&self) -> Result<File> {
        let prepare = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            fs::set_permissions(&self.0, Permissions::from_mode(0o700))?;
            File::options().create(true).append(true).open(self.0.join("pid"))
        };
        let mut lock = prepare().doing(format_args!("{} cannot be set up", self.0.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(Error::Running(self.0.clone())),
            locked => locked.doing(format_args!("{} cannot be locked", self.0.display()))?,
        }
        _ = lock.set_len(0).and_then(|()| writeln!(lock, "{}", std::process::id()));
        Ok(lock)
    }

    /// The token stays the same, so that clients can come back after a restart.
    pub fn make_token(&self) -> Result<String> {
        let path = self.0.join("token");
        if let Ok(mut file) = File::options().write(true).create_new(true).mode(0o600).open(&path) {
            let random = || uuid::Uuid::new_v4().simple();
            writeln!(file, "{}{}", random(), random()).doing(format_args!("{} cannot be written", path.display()))?;
        }
        let short = || Error::Refused(format!("The token in {} is too short. Remove the file.", path.display()));
        Some(self.token()?).filter(|token| token.len() >= MIN_TOKEN_BYTES).ok_or_else(short)
    }

    pub fn token(&self) -> Result<String> {
        Ok(pinion::read_text(&self.0.join("token"))?.unwrap_or_default().trim().into())
    }

    /// Only for whoever has claimed it, since a socket that is there is taken to be left over.
    pub fn bind(&self) -> Result<UnixListener> {
        let bind = || {
            let (path, _folder) = self.socket()?;
            self.remove_socket();
            let listener = UnixListener::bind(&path)?;
            fs::set_permissions(path, Permissions::from_mode(0o600)).map(|()| listener)
        };
        bind().doing(format_args!("No socket can be made in {}", self.0.display()))
    }

    pub fn remove_socket(&self) {
        _ = fs::remove_file(self.0.join(SOCKET));
    }

    pub async fn connect(&self) -> Result<UnixStream> {
        let connecting = async {
            let (path, _folder) = self.socket()?;
            UnixStream::connect(path).await
        };
        match connecting.await {
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                Err(Error::NoServer(self.0.join(SOCKET)))
            }
            connected => connected.doing(format_args!("The server in {} cannot be reached", self.0.display())),
        }
    }

    /// A path that is too long for a socket is named through the open folder, which has to outlive its use.
    fn socket(&self) -> io::Result<(PathBuf, File)> {
        let (folder, path) = (File::open(&self.0)?, self.0.join(SOCKET));
        let fits = path.as_os_str().len() <= MAX_SOCKET_PATH_BYTES || !cfg!(target_os = "linux");
        Ok((
            if fits { path } else { Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(SOCKET) },
            folder,
        ))
    }
}
