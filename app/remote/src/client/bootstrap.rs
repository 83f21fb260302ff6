//! Goes from a shell on the other machine to a stream to its helper, and copies pinion there if it is missing.

use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};

use super::askpass::Askpass;
use super::binary::{Binary, own_platform};
use super::transport::{Dialer, Stream};
use crate::channel::read_chunk;
use crate::protocol::{HELPER_FLAG, MARK, TOKEN_BYTES, VERSION};

const SCRIPT: &str = include_str!("bootstrap.sh");
/// A login can print a greeting first.
const MAX_GREETING_BYTES: u64 = 256 << 10;
/// An attempt is given up after this many seconds with no progress and no prompt.
const MAX_IDLE_SECONDS: u32 = 120;
const MAX_IDLE_SECONDS_AT_RETRY: u32 = 45;
/// These words of ssh, podman, docker and kubectl mean that trying again is of no use, or could lock an account.
const FINAL_COMPLAINTS: [&str; 7] = [
    "permission denied",
    "too many authentication failures",
    "host key verification failed",
    "no such container",
    "is not running",
    "container state improper",
    "(notfound)",
];

/// Takes how many bytes of the binary have been sent, and how many it has.
pub type Progress = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// A helper's socket, and the token that it takes streams with.
pub(super) struct Helper {
    pub socket: String,
    pub token: [u8; TOKEN_BYTES],
}

/// The helper that a stream is for.
#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    Start,
    Resume(&'a Helper),
    /// A new one, after the end of this one. Else a command that the model tries again would run twice at once.
    Replace(&'a Helper),
}

/// Why there is no stream.
pub(super) struct Failure {
    /// The end of a sentence.
    pub cause: String,
    pub is_final: bool,
}

/// The text is `None` if the stream has ended, and the transport's own words say why.
type Step<T> = Result<T, Option<String>>;

impl Dialer {
    /// Opens a stream to a helper. Returns that one's socket too.
    pub async fn dial(&self, goal: Goal<'_>) -> Result<(Stream, String), Failure> {
        let cannot_start = |cause: std::io::Error| Failure { cause: cause.to_string(), is_final: true };
        let askpass = Askpass::new().map_err(cannot_start)?;
        let mut stream = self.start(askpass.as_ref()).map_err(cannot_start)?;
        let (complaints, (moved, mut moves)) = (stream.complaints.clone(), tokio::sync::watch::channel(()));
        let watching = async {
            let (most, mut idle) =
                (if matches!(goal, Goal::Resume(_)) { MAX_IDLE_SECONDS_AT_RETRY } else { MAX_IDLE_SECONDS }, 0);
            // An image can take any time to download.
            while idle < most || !self.can_resume() {
                tokio::select! {
                    Some(Some(prompt)) = OptionFuture::from(askpass.as_ref().map(Askpass::next)) => {
                        OptionFuture::from(askpass.as_ref().map(|it| it.answer(&self.address.name, prompt))).await;
                        idle = 0;
                    }
                    Ok(()) = moves.changed() => idle = 0,
                    () = tokio::time::sleep(Duration::from_secs(1)) => idle += 1,
                }
                // A login that takes a while may be waiting for the user to open a link that it has printed.
                if idle > 0 {
                    complaints.take_unshown().into_iter().for_each(|line| self.context.inform(line));
                }
            }
        };
        let moved = || moved.send_replace(());
        let outcome = tokio::select! {
            outcome = self.reach_helper(&mut stream, goal, &moved) => outcome,
            () = watching => return Err(Failure { cause: "it does not respond".into(), is_final: false }),
        };
        match outcome {
            Ok(socket) => Ok((stream.connected(), socket)),
            Err(Some(cause)) => Err(Failure { cause, is_final: true }),
            Err(None) => {
                let cause = stream.last_words().await;
                let is_final = FINAL_COMPLAINTS.iter().any(|words| cause.to_lowercase().contains(words));
                Err(Failure { cause, is_final })
            }
        }
    }

    async fn reach_helper(&self, stream: &mut Stream, goal: Goal<'_>, moved: &(dyn Fn() + Sync)) -> Step<String> {
        let quoted = |socket: &str| format!("'{}'", socket.replace('\'', r"'\''"));
        let arguments = match goal {
            Goal::Start => "start".into(),
            Goal::Resume(old) => format!("resume {}", quoted(&old.socket)),
            Goal::Replace(old) => format!("replace {} {}", quoted(&old.socket), blake3::Hash::from(old.token)),
        };
        let values = format!("build={} version={VERSION} flag={HELPER_FLAG} mark={MARK}", &self.binary.hash[..32]);
        // The braces make the shell read all of it before it runs any, so that what follows is left for the script.
        send(stream, format!("{{\n{values}; set -- {arguments}\n{SCRIPT}}}\n").as_bytes()).await?;
        let (mut tried, mut platform, mut problems) = (0, String::new(), Vec::new());
        loop {
            let line = next_line(stream).await?;
            match line.split_once(' ').unwrap_or((&line, "")) {
                ("ready", rest) => {
                    let socket = rest.strip_prefix(VERSION).and_then(|rest| rest.strip_prefix(' '));
                    let unfit = || {
                        format!("it runs another version of pinion than {VERSION}. Delete ~/.cache/pinion/remote there")
                    };
                    return Ok(socket.ok_or_else(unfit)?.into());
                }
                ("gone", _) => return Err(Some("pinion's helper there has ended, perhaps in a restart".into())),
                ("missing", named) if tried < 3 => {
                    platform = named.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
                    problems.extend(
                        stream.complaints.last().filter(|_| tried > 0).map(|said| format!("The copy failed: {said}.")),
                    );
                    tried += 1 + usize::from(tried == 0 && platform != own_platform());
                    let binary = match tried {
                        1 => Some(self.binary.clone()),
                        2 => {
                            let release = Binary::of_release(&platform, &self.variables).await;
                            release.map_err(|problem| (tried, _) = (3, problems.push(problem))).ok()
                        }
                        _ => None,
                    };
                    match binary {
                        Some(binary) => self.copy(stream, &binary, moved).await?,
                        None => send(stream, b"none\n").await?,
                    }
                }
                _ => {
                    return Err(Some(format!(
                        "it needs pinion {VERSION} for {platform}. Install that there, on the PATH or as \
                         ~/.local/bin/pinion. {}",
                        problems.join(" ")
                    )));
                }
            }
        }
    }

    async fn copy(&self, stream: &mut Stream, binary: &Binary, moved: &(dyn Fn() + Sync)) -> Step<()> {
        let unreadable = |cause| format!("{} cannot be read: {cause}", binary.path.display());
        let mut file = tokio::fs::File::open(&binary.path).await.map_err(unreadable)?;
        let (size, mut sent) = (file.metadata().await.map_err(unreadable)?.len(), 0);
        send(stream, format!("{size} {}\n", binary.hash).as_bytes()).await?;
        next_line(stream).await?;
        if self.progress.is_none() {
            self.context.inform(format!("Copying pinion to {} ({} MB), once.", self.address.name, size / 1_000_000));
        }
        while sent < size {
            let chunk = Some(read_chunk(&mut file).await).filter(|chunk| !chunk.is_empty());
            let chunk = chunk.ok_or_else(|| unreadable(std::io::ErrorKind::UnexpectedEof.into()))?;
            send(stream, &chunk).await?;
            sent += chunk.len() as u64;
            self.progress.iter().for_each(|progress| progress(sent, size));
            moved();
        }
        Ok(())
    }
}

async fn send(stream: &mut Stream, bytes: &[u8]) -> Step<()> {
    stream.writer.write_all(bytes).await.map_err(|_| None)
}

/// The next line that has the mark, without that.
async fn next_line(stream: &mut Stream) -> Step<String> {
    let mut reader = (&mut stream.reader).take(MAX_GREETING_BYTES);
    loop {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line).await.ok().filter(|_| line.ends_with(b"\n")).ok_or(None)?;
        match String::from_utf8_lossy(&line).strip_prefix(MARK).and_then(|rest| rest.strip_prefix(' ')) {
            Some(rest) if rest.ends_with("\r\n") => {
                return Err(Some("its command opens a terminal, which changes the bytes. Leave out -t".into()));
            }
            Some(rest) => return Ok(rest.trim_end().into()),
            None => {}
        }
    }
}
