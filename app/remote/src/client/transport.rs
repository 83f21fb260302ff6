//! Runs the command that leads to a shell on the other machine.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinion_config::{Context, Variables};
use pinion_models::Registry;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::askpass::Askpass;
use super::binary::Binary;
use super::bootstrap::Progress;
use super::container;
use crate::address::{Address, Transport};
use crate::link::GOODBYE;

/// Ctrl+C and a closed terminal reach the transport too, which has to stay until it has passed the goodbye on.
const LAUNCHER: &str = r#"command -v "$1" >/dev/null || { echo "$1 is not on the PATH. Install it" >&2; exit 127; }
trap '' INT HUP QUIT; exec "$@""#;
/// Acts if pinion dies: it ends a transport that is still connecting, or says goodbye on one that has connected.
const WATCHDOG: &str = r#"read -r _ || exec kill "$1"; read -r _ || printf "$2""#;
/// A jump host or a cluster's login can need these, although a model's provider can too.
const CLOUD_CREDENTIALS: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_PROFILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
];
const SSH_OPTIONS: [&str; 8] = ["-T", "-x", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=15", "-e", "none"];
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_COMPLAINTS: usize = 20;
const MAX_COMPLAINT_BYTES: u64 = 1000;

/// Opens streams to one remote.
#[derive(Clone)]
pub(super) struct Dialer {
    pub address: Address,
    pub context: Context,
    /// The transport's variables. They hold no model's key, which it could pass on.
    pub variables: Variables,
    pub binary: Binary,
    pub progress: Option<Progress>,
    /// Whether a throwaway container has to stand in for the sandbox.
    pub is_sealed: bool,
    /// The real paths that a throwaway container may not change.
    pub guarded: Vec<PathBuf>,
}

/// A running transport. Dropping it says goodbye to the helper.
pub(super) struct Stream {
    pub reader: BufReader<ChildStdout>,
    pub writer: pipe::Sender,
    pub complaints: Arc<Complaints>,
    listening: JoinHandle<()>,
    transport: Child,
    watchdog: io::PipeWriter,
}

/// The last lines of a transport's stderr, each with whether the user has seen it.
#[derive(Default)]
pub(super) struct Complaints(Mutex<VecDeque<(String, bool)>>);

/// The user's providers. Their warnings are dropped, since the session gives them when it loads its own.
pub(super) fn quiet_registry(context: &Context) -> pinion_error::Result<Registry> {
    Registry::load(&Context { notices: Arc::new(drop), ..context.clone() }, [], &[], &[])
}

impl Dialer {
    pub fn new(context: &Context, address: Address, progress: Option<Progress>) -> pinion_error::Result<Self> {
        let mut variables = Variables::from_iter(quiet_registry(context)?.variables_without_keys());
        let needed = context.variables.0.iter().filter(|(name, _)| CLOUD_CREDENTIALS.iter().any(|it| name == it));
        variables.0.extend(needed.map(|(name, value)| (name.clone(), value.clone())));
        let binary = Binary::own(&variables)
            .map_err(|cause| pinion_error::Error::Invalid(format!("Cannot connect to {}: {cause}.", address.name)))?;
        Ok(Self {
            address,
            context: context.clone(),
            variables,
            binary,
            progress,
            is_sealed: false,
            guarded: Vec::new(),
        })
    }

    /// A throwaway container ends with its stream.
    pub fn can_resume(&self) -> bool {
        !matches!(self.address.transport, Transport::Image(_))
    }

    fn command_line(&self) -> io::Result<Vec<String>> {
        let owned = |words: &[&str]| words.iter().map(ToString::to_string).collect();
        Ok(match &self.address.transport {
            Transport::Ssh(host) => owned(&[&["ssh"][..], &SSH_OPTIONS, &["--", host, "exec sh"]].concat()),
            Transport::Container(name) => {
                owned(&[&container::engine(&self.variables, Some(name))?, "exec", "--interactive", name, "sh"])
            }
            Transport::Pod(name) => {
                let mut parts: Vec<_> = name.splitn(3, '/').collect();
                let pod = format!("pod/{}", parts.remove(usize::from(parts.len() > 1)));
                let options = ["namespace", "container"].iter().zip(parts).map(|(key, name)| format!("--{key}={name}"));
                let start: Vec<_> = owned(&["kubectl", "exec", "--stdin", &pod]);
                start.into_iter().chain(options).chain(["--".into(), "sh".into()]).collect()
            }
            Transport::Image(image) => container::run(self, image)?,
            Transport::Command(line) => owned(&["/bin/sh", "-c", line]),
        })
    }

    pub fn start(&self, askpass: Option<&Askpass>) -> io::Result<Stream> {
        let ((theirs, ours), (orders, watchdog)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", LAUNCHER, "sh"]).args(self.command_line()?).env_clear().envs(&self.variables.0);
        // In the workspace, a relative path could name a script that an agent has written.
        command.current_dir(self.context.variables.home().filter(|home| home.is_dir()).unwrap_or("/".into()));
        if let Some(askpass) = askpass {
            command.envs(askpass.variables()).process_group(0);
        }
        let mut transport = command.stdin(theirs).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let goodbye: String = GOODBYE.iter().map(|byte| format!("\\{byte:03o}")).collect();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG, "sh", &transport.id().unwrap_or_default().to_string(), &goodbye]).env_clear();
        command.stdin(orders).stdout(ours.try_clone()?).stderr(Stdio::null()).process_group(0).spawn()?;

        let complaints = Arc::<Complaints>::default();
        let listening = tokio::spawn(complaints.clone().listen(transport.stderr.take().expect("it is a pipe")));
        let reader = BufReader::new(transport.stdout.take().expect("it is a pipe"));
        Ok(Stream {
            reader,
            writer: pipe::Sender::from_owned_fd(ours.into())?,
            complaints,
            listening,
            transport,
            watchdog,
        })
    }
}

impl Stream {
    pub fn connected(mut self) -> Self {
        _ = self.watchdog.write_all(b"\n");
        self
    }

    /// Ends the transport with no goodbye, so that the helper waits for another.
    pub fn abandon(mut self) {
        _ = self.watchdog.write_all(b"\n\n");
        _ = self.transport.start_kill();
    }

    /// Waits for the transport to end by itself, which removes a throwaway container.
    pub async fn finish(self) {
        let Self { mut transport, writer, watchdog, .. } = self;
        drop((writer, watchdog));
        _ = transport.wait().await;
    }

    /// Says why the transport has ended, as the end of a sentence.
    pub async fn last_words(mut self) -> String {
        let status =
            tokio::time::timeout(EXIT_TIMEOUT, async { tokio::join!(self.transport.wait(), &mut self.listening).0 });
        let ending = match status.await {
            Ok(Ok(status)) => format!("the connection has ended ({status})"),
            _ => "no shell answers there".into(),
        };
        let said: Vec<_> =
            self.complaints.0.lock().unwrap().iter().rev().take(2).rev().map(|it| it.0.clone()).collect();
        self.abandon();
        if said.is_empty() { ending } else { said.join(". ") }
    }
}

impl Complaints {
    async fn listen(self: Arc<Self>, stderr: ChildStderr) {
        let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
        while let Ok(1..) = (&mut stderr).take(MAX_COMPLAINT_BYTES).read_until(b'\n', &mut line).await {
            let text = String::from_utf8_lossy(&std::mem::take(&mut line)).trim().trim_end_matches('.').to_owned();
            let mut lines = self.0.lock().unwrap();
            lines.extend(Some((text, false)).filter(|(text, _)| !text.is_empty()));
            if lines.len() > MAX_COMPLAINTS {
                lines.pop_front();
            }
        }
    }

    pub fn last(&self) -> Option<String> {
        self.0.lock().unwrap().back().map(|(text, _)| text.clone())
    }

    pub fn take_unshown(&self) -> Vec<String> {
        let mut lines = self.0.lock().unwrap();
        lines
            .iter_mut()
            .filter_map(|(text, is_shown)| (!std::mem::replace(is_shown, true)).then(|| text.clone()))
            .collect()
    }
}
