//! A chat gateway. Each channel has its own folder and its own saved session, and all share one engine.
//!
//! Each line of stdin is `CHANNEL: TEXT`, and so is each answer. Channels run at the same time.
//!
//! `cargo run -p pinion --example gateway -- FOLDER`

use std::collections::HashMap;
use std::path::PathBuf;

use pinion::{AgentSession, Budget, Engine, Options, SandboxMode, SessionChoice};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = PathBuf::from(std::env::args().nth(1).ok_or("Name a folder for the channels.")?);
    let mut options = Options::new(&root);
    options.engine = Some(Engine::new(&options));
    options.sandbox = Some(SandboxMode::Strict);
    options.budget = Budget { turns: Some(50), ..Budget::default() };

    let (mut channels, mut tasks) = (HashMap::new(), JoinSet::new());
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        // The name becomes a path.
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric());
        let Some((name, text)) = line.split_once(": ").filter(|(name, _)| is_name(name)) else {
            eprintln!("Write CHANNEL: TEXT, with letters and digits in the channel's name.");
            continue;
        };
        let channel = channels.entry(name.to_owned()).or_insert_with(|| {
            let (sender, messages) = mpsc::channel(100);
            let options = Options { workspace: root.join(name), session: SessionChoice::Continue, ..options.clone() };
            tasks.spawn(serve(name.to_owned(), options, messages));
            sender
        });
        if channel.try_send(text.to_owned()).is_err() {
            println!("{name}: This channel takes no more messages for now.");
        }
    }
    drop(channels);
    Ok(tasks.join_all().await.into_iter().collect::<pinion::Result<()>>()?)
}

async fn serve(name: String, options: Options, mut messages: mpsc::Receiver<String>) -> pinion::Result<()> {
    std::fs::create_dir_all(&options.workspace)?;
    let session = AgentSession::open(options)?;
    while let Some(text) = messages.recv().await {
        let outcome = session.prompt(text.as_str().into()).await?;
        let answer = outcome.reply().error_message.clone().unwrap_or_else(|| outcome.reply().text());
        answer.lines().for_each(|line| println!("{name}: {line}"));
    }
    session.close().await
}
