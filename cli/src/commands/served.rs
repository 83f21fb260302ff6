//! `pinion attach`, `send`, `ps` and `stop`: the commands on a server's sessions.

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use pinion::Options;
use pinion_rpc::answer::{Answer, Disposition};
use pinion_rpc::{Queue, Record, Tone, Typed, UiMethod, UiRequest};
use pinion_serve::{Summary, Update};
use tokio::sync::Notify;

use super::sessions::short_id;
use crate::flags::{Place, ServerFlags, SessionFlags, TerminalFlags};
use crate::modes::terminal::{self, Served, Start};
use crate::output::{self, one_line, print_line};

/// How long `send` waits for a server that has gone before it answered.
const COMEBACK_WAIT: std::time::Duration = std::time::Duration::from_secs(30);

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open a served session in the terminal. Leaving it leaves the run going
    Attach(Attach),
    /// Send a prompt to a served session, and print the session's id without waiting for the run
    Send(Send),
    /// List the server's sessions
    Ps(Ps),
    /// Abort a served session's work, and unload it
    Stop(Stop),
}

#[derive(Debug, clap::Args)]
pub struct Attach {
    /// A path, or an id or part of one [default: this folder's latest, or a new one]
    session: Option<String>,
    #[command(flatten)]
    which: SessionFlags,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    terminal: TerminalFlags,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, clap::Args)]
pub struct Send {
    /// The prompt. During a run, it waits until the model is done
    message: String,
    /// A path, or an id or part of one [default: this folder's latest, or a new one]
    #[arg(long)]
    session: Option<String>,
    /// During a run, send it with the next request
    #[arg(long)]
    steer: bool,
    #[command(flatten)]
    which: SessionFlags,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, clap::Args)]
pub struct Ps {
    /// One JSON object for each
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, clap::Args)]
pub struct Stop {
    /// An id or part of one
    session: String,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    place: Place,
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        super::exit_code(match self {
            Self::Attach(args) => return attach(args).await,
            Self::Send(args) => send(args).await,
            Self::Ps(args) => list(args).await,
            Self::Stop(Stop { session, server, place }) => {
                Ok(server.connect(&place.options()?).await?.stop(&session).await?)
            }
        })
    }
}

async fn attach(args: Attach) -> Result<ExitCode> {
    ensure!(terminal::is_attended(), "attach needs a terminal. `pinion send` takes a prompt without one.");
    let (options, is_near) = (args.place.options()?, args.server.is_near());
    let (client, target) = (args.server.connect(&options).await?, args.which.target(args.session, &options, is_near));
    let workspace = target.workspace.clone().filter(|_| is_near).unwrap_or_else(|| options.workspace.clone());
    let start = Start { served: Some(Served { client, target, is_near }), ..args.terminal.start() };
    terminal::run(Options { workspace, ..options }, start).await
}

/// The dialog's id.
fn question_on_guards(record: &Record) -> Option<String> {
    let Record::ExtensionUiRequest(request) = record else { return None };
    let is_it = matches!(&request.method, UiMethod::Confirm { title, .. } if title == pinion::UNGUARDED_QUESTION);
    is_it.then(|| request.id.clone())
}

async fn send(args: Send) -> Result<()> {
    let (options, id, lost) = (args.place.options()?, Arc::new(OnceLock::new()), Arc::new(Notify::new()));
    let (client, heard_id, heard_loss) = (args.server.connect(&options).await?, id.clone(), lost.clone());
    let (asked, mut unguarded) = tokio::sync::mpsc::unbounded_channel::<String>();
    let listener = move |update| match update {
        Update::Snapshot(snapshot) => {
            _ = heard_id.set(snapshot.status.session_id.clone());
            snapshot.ongoing.iter().for_each(pass_on);
        }
        Update::Change { records, .. } => {
            records.iter().for_each(pass_on);
            records.iter().filter_map(question_on_guards).for_each(|dialog| _ = asked.send(dialog));
        }
        Update::Disconnected(_) => heard_loss.notify_one(),
        Update::Reconnected | Update::Detached(_) => {}
    };
    client.attach(args.which.target(args.session, &options, args.server.is_near()), listener).await?;
    let (typed, queue) =
        (Typed { message: args.message, ..Typed::default() }, if args.steer { Queue::Steer } else { Queue::FollowUp });
    let given_up = async {
        lost.notified().await;
        tokio::time::sleep(COMEBACK_WAIT).await;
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
        () = given_up => anyhow::bail!("The server has gone, and it is not known whether it took the prompt."),
    };
    if let Answer::Prompt { disposition: Disposition::Queued } = answer {
        output::report("The session is busy, so the prompt is queued.");
    }
    Ok(print_line(short_id(id.get().map_or("", String::as_str)))?)
}

fn pass_on(record: &Record) {
    match record {
        Record::Error { error } => output::report(error),
        Record::ExtensionUiRequest(UiRequest { method: UiMethod::Notify { message, notify_type }, .. })
            if *notify_type != Tone::Info =>
        {
            output::report(message);
        }
        _ => {}
    }
}

async fn list(args: Ps) -> Result<()> {
    let sessions = args.server.connect(&args.place.options()?).await?.sessions().await?;
    if args.json {
        return sessions.iter().try_for_each(|session| Ok(print_line(&serde_json::to_string(session)?)?));
    }
    if sessions.is_empty() {
        output::report("No session is loaded. `pinion attach` and `pinion send` begin one.");
        return Ok(());
    }
    let row = |Summary { id, workspace, title, model, state, is_loaded, clients, cost, .. }: Summary| {
        let state = format!("{state:?}{}", if is_loaded { "" } else { ", unloaded" }).to_lowercase();
        [
            short_id(&id).into(),
            state,
            clients.to_string(),
            output::dollars(cost),
            model,
            workspace,
            one_line(&title, 50),
        ]
    };
    let head = ["SESSION", "STATE", "CLIENTS", "COST", "MODEL", "FOLDER", "TITLE"].map(String::from);
    Ok(output::table([head].into_iter().chain(sessions.into_iter().map(row)).collect())?)
}
