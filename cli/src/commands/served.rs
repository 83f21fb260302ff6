//! `pinion attach`, `send`, `ps` and `stop`: the commands on a server's sessions.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use pinion::Options;
use pinion_console::messages::short_id;
use pinion_console::{exit_code, print_line, report, shorten, table};
use pinion_interface::{Served, Start};
use pinion_rpc::answer::{Answer, Disposition};
use pinion_rpc::{Queue, Record, Tone, Typed, UiMethod, UiRequest};
use pinion_serve::{Address, Client, Summary, Target, Update};
use pinion_text::dollars;
use tokio::sync::Notify;

use crate::flags::{TerminalFlags, WithCommon, WithRemote};

/// How long `send` waits for a server that has gone before it answered.
const RECONNECT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);
const TOKEN_VARIABLE: &str = "PINION_SERVER_TOKEN";

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Attach to a session on the server. It keeps running after you detach
    Attach(WithRemote<Attach>),
    /// Send a prompt to a session on the server and print the session id, without waiting
    Send(WithRemote<Send>),
    /// List the server's sessions
    Ps(WithCommon<Ps>),
    /// Stop and unload a session on the server
    Stop(WithCommon<Stop>),
}

#[derive(Debug, clap::Args)]
pub struct Attach {
    /// Session path, id or partial id [default: this folder's latest, or a new one]
    session: Option<String>,
    #[command(flatten)]
    which: SessionFlags,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    terminal: TerminalFlags,
}

#[derive(Debug, clap::Args)]
pub struct Send {
    /// The prompt. During a run, it is queued until the model finishes
    message: String,
    /// Session path, id or partial id [default: this folder's latest, or a new one]
    #[arg(long)]
    session: Option<String>,
    /// During a run, send it with the next request
    #[arg(long)]
    steer: bool,
    #[command(flatten)]
    which: SessionFlags,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Debug, clap::Args)]
pub struct Ps {
    /// Print one JSON object per session
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Debug, clap::Args)]
pub struct Stop {
    /// Session id or partial id
    session: String,
    #[command(flatten)]
    server: ServerFlags,
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        exit_code(match self {
            Self::Attach(args) => return args.run(attach).await,
            Self::Send(args) => args.run(send).await,
            Self::Ps(args) => list(args.common.options()?, args.own).await,
            Self::Stop(WithCommon { own, common }) => {
                Ok(own.server.connect(&common.options()?).await?.stop(&own.session).await?)
            }
        })
    }
}

async fn attach(options: Options, args: Attach) -> Result<ExitCode> {
    ensure!(
        pinion_interface::is_attended(),
        "attach requires a terminal. To send a prompt without one, run `pinion send MESSAGE`."
    );
    let is_local = args.server.is_local();
    let (client, target) = (args.server.connect(&options).await?, args.which.target(args.session, &options, is_local));
    let workspace = target.workspace.clone().filter(|_| is_local).unwrap_or_else(|| options.workspace.clone());
    let start = Start { served: Some(Served { client, target, is_local }), ..Start::default() };
    pinion_interface::run(Options { workspace, ..options }, args.terminal.overrides(), start).await
}

/// The way to this folder's latest session, if the local server has it loaded.
pub async fn latest(options: &Options) -> Option<Served> {
    let client = Client::connect(Address::local(options).ok()?).await.ok()?;
    let id = options.sessions().ok()?.here().ok()?.into_iter().next()?.header.id;
    client.sessions().await.ok()?.iter().find(|served| served.id == id && served.is_loaded)?;
    let (workspace, trust_project) = (Some(options.workspace.clone()), options.trust_project);
    Some(Served { client, target: Target { session: Some(id), new: false, workspace, trust_project }, is_local: true })
}

/// Returns the dialog's id, if the record asks whether to run without a guard.
fn unguarded_question(record: &Record) -> Option<String> {
    let Record::ExtensionUiRequest(request) = record else { return None };
    let is_it = matches!(&request.method, UiMethod::Confirm { title, .. } if title == pinion::UNGUARDED_QUESTION);
    is_it.then(|| request.id.clone())
}

async fn send(options: Options, args: Send) -> Result<()> {
    let (id, lost) = (Arc::new(OnceLock::new()), Arc::new(Notify::new()));
    let (client, listener_id, listener_lost) = (args.server.connect(&options).await?, id.clone(), lost.clone());
    let (asked, mut unguarded) = tokio::sync::mpsc::unbounded_channel::<String>();
    let listener = move |update| match update {
        Update::Snapshot(snapshot) => {
            _ = listener_id.set(snapshot.status.session_id.clone());
            snapshot.ongoing.iter().for_each(report_problem);
        }
        Update::Change { records, .. } => {
            records.iter().for_each(report_problem);
            records.iter().filter_map(unguarded_question).for_each(|dialog| _ = asked.send(dialog));
        }
        Update::Disconnected(_) => listener_lost.notify_one(),
        Update::Reconnected | Update::Detached(_) => {}
    };
    client.attach(args.which.target(args.session, &options, args.server.is_local()), listener).await?;
    let (typed, queue) =
        (Typed { message: args.message, ..Typed::default() }, if args.steer { Queue::Steer } else { Queue::FollowUp });
    let timed_out = async {
        lost.notified().await;
        tokio::time::sleep(RECONNECT_TIMEOUT).await;
    };
    // Nobody is here to agree to a run without a guard.
    let refusing = async {
        while let Some(dialog) = unguarded.recv().await {
            client.answer(&dialog, pinion_rpc::DialogAnswer { confirmed: Some(false), ..Default::default() });
        }
        std::future::pending().await
    };
    let answer = tokio::select! {
        never = refusing => never,
        answer = client.send(pinion_rpc::Command::Prompt { typed, streaming_behavior: Some(queue) }) => answer?,
        () = timed_out => anyhow::bail!("The server disconnected. It may or may not have received the prompt."),
    };
    if let Answer::Prompt { disposition: Disposition::Queued } = answer {
        report("The session is busy, so the prompt is queued.");
    }
    Ok(print_line(short_id(id.get().map_or("", String::as_str)))?)
}

fn report_problem(record: &Record) {
    match record {
        Record::Error { error } => report(error),
        Record::ExtensionUiRequest(UiRequest { method: UiMethod::Notify { message, notify_type }, .. })
            if *notify_type != Tone::Info =>
        {
            report(message);
        }
        _ => {}
    }
}

async fn list(options: Options, args: Ps) -> Result<()> {
    let sessions = args.server.connect(&options).await?.sessions().await?;
    if args.json {
        return sessions.iter().try_for_each(|session| Ok(print_line(&serde_json::to_string(session)?)?));
    }
    if sessions.is_empty() {
        report("No session is loaded. Start one with `pinion attach` or `pinion send MESSAGE`.");
        return Ok(());
    }
    let row = |Summary { id, workspace, title, model, state, is_loaded, clients, cost, .. }: Summary| {
        let state = format!("{state:?}{}", if is_loaded { "" } else { ", unloaded" }).to_lowercase();
        let workspace = pinion::Mirror::shown(workspace);
        [short_id(&id).into(), state, clients.to_string(), dollars(cost), model, workspace, shorten(&title, 50)]
    };
    let head = ["SESSION", "STATE", "CLIENTS", "COST", "MODEL", "FOLDER", "TITLE"];
    Ok(table(Some(head), sessions.into_iter().map(row))?)
}

#[derive(Debug, clap::Args)]
struct ServerFlags {
    /// tcp://HOST:PORT or tls://HOST:PORT, with the token in $PINION_SERVER_TOKEN [default: the agent directory's socket]
    #[arg(long, value_name = "ADDRESS", help_heading = "Server")]
    server: Option<String>,

    /// Connect through a shell command's stdin and stdout, such as "ssh HOST pinion serve --stdio"
    #[arg(long, value_name = "COMMAND", conflicts_with = "server", help_heading = "Server")]
    via: Option<String>,
}

#[derive(Debug, clap::Args)]
struct SessionFlags {
    /// Start a new session
    #[arg(long, conflicts_with = "session")]
    new: bool,

    /// The session's folder [default: the current folder, or the server's with --server or --via]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

impl ServerFlags {
    /// Returns whether the server is known to have the same files as this process.
    fn is_local(&self) -> bool {
        self.server.is_none() && self.via.is_none()
    }

    async fn connect(&self, options: &Options) -> Result<Client> {
        let has_remote = pinion::Mirror::split(&options.workspace).is_some();
        ensure!(self.is_local() || !has_remote, "--remote and --image work only with this machine's server.");
        let address = match (&self.via, self.server.as_ref().map(|address| address.split_once("://"))) {
            (Some(command), _) => Address::Command(command.clone()),
            (None, None) => Address::local(options)?,
            (None, Some(Some((scheme @ ("tcp" | "tls"), rest)))) => {
                let token = std::env::var(TOKEN_VARIABLE).ok().context(format!(
                    "Set {TOKEN_VARIABLE} to the contents of server/token in the server's agent directory."
                ))?;
                let host_and_port = rest.trim_end_matches('/').into();
                Address::Tcp { host_and_port, token: token.trim().into(), tls: scheme == "tls" }
            }
            (None, Some(_)) => bail!("--server must be tcp://HOST:PORT or tls://HOST:PORT. For ssh, use --via."),
        };
        Ok(Client::connect(address).await?)
    }
}

impl SessionFlags {
    fn target(&self, session: Option<String>, options: &Options, is_local: bool) -> Target {
        let local = || options.resolve(self.workspace.as_ref().unwrap_or(&options.workspace));
        let workspace = if is_local { Some(local()) } else { self.workspace.clone() };
        Target { session, new: self.new, workspace, trust_project: options.trust_project }
    }
}
