//! Brings ssh's prompts to a front end that has the terminal, so that ssh does not write over its screen.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};

use futures::future::BoxFuture;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

/// ssh runs this program through a link of this name, and the socket is beside that.
const NAME: &str = "pinion-askpass";
const SOCKET: &str = "socket";
const MAX_PROMPT_BYTES: u64 = 4000;

/// Takes a remote's name and ssh's prompt, which is not to be trusted. Returns what the user has typed.
pub type Prompter = Arc<dyn Fn(&str, String) -> BoxFuture<'static, Option<String>> + Send + Sync>;

/// A process has one terminal, whichever session needs it.
static PROMPTER: RwLock<Option<Prompter>> = RwLock::new(None);

/// Sets who asks for passwords and second factors. With none, ssh asks on the terminal itself.
pub fn set_prompter(prompter: Option<Prompter>) {
    *PROMPTER.write().unwrap() = prompter;
}

/// Passes a prompt on and prints the answer, if ssh has started this program for that.
pub(crate) fn act_as_askpass(program: &Path, prompt: &OsStr) -> Option<io::Result<()>> {
    let ask = || {
        let mut socket = std::os::unix::net::UnixStream::connect(program.with_file_name(SOCKET))?;
        socket.write_all(&[prompt.as_encoded_bytes(), b"\0"].concat())?;
        match io::copy(&mut socket, &mut io::stdout())? {
            0 => Err(io::Error::other("The sign-in was cancelled.")),
            _ => Ok(()),
        }
    };
    program.ends_with(NAME).then(ask)
}

/// Serves the prompts of one attempt to connect.
pub(super) struct Askpass {
    folder: TempDir,
    listener: UnixListener,
    prompter: Prompter,
}

impl Askpass {
    /// Returns `None` if ssh is to ask by itself.
    pub fn new() -> io::Result<Option<Self>> {
        let Some(prompter) = PROMPTER.read().unwrap().clone() else { return Ok(None) };
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("pinion-").permissions(private).tempdir_in("/tmp")?;
        std::os::unix::fs::symlink(std::env::current_exe()?, folder.path().join(NAME))?;
        Ok(Some(Self { listener: UnixListener::bind(folder.path().join(SOCKET))?, folder, prompter }))
    }

    pub fn variables(&self) -> [(&str, PathBuf); 2] {
        [("SSH_ASKPASS", self.folder.path().join(NAME)), ("SSH_ASKPASS_REQUIRE", "force".into())]
    }

    pub async fn next(&self) -> Option<UnixStream> {
        self.listener.accept().await.ok().map(|(stream, _)| stream)
    }

    /// Asks the user, until ssh stops waiting.
    pub async fn answer(&self, remote: &str, stream: UnixStream) -> Option<()> {
        let (mut stream, mut prompt) = (BufReader::new(stream), Vec::new());
        (&mut stream).take(MAX_PROMPT_BYTES).read_until(0, &mut prompt).await.ok()?;
        let prompt = String::from_utf8_lossy(&prompt).trim_end_matches('\0').trim().into();
        let mut rest = tokio::io::sink();
        let answer = tokio::select! {
            answer = (self.prompter)(remote, prompt) => answer?,
            _ = tokio::io::copy(&mut stream, &mut rest) => return None,
        };
        stream.write_all(format!("{answer}\n").as_bytes()).await.ok()
    }
}
