//! `--mode rpc`: pi's protocol. Commands come in on stdin, and responses and events go out, one JSON object on each line.

mod commands;
mod dialogs;
mod framing;

use std::process::ExitCode;
use std::sync::Arc;

use dialogs::Dialogs;
use futures::future::{FutureExt, LocalBoxFuture};
use futures::stream::{FuturesUnordered, StreamExt};
use pinion::{AgentSession, Options};
use serde_json::Value;

use super::json::Lines;
use crate::signals;

pub async fn run(options: Options) -> anyhow::Result<ExitCode> {
    let stop = signals::listen()?;
    let (lines, mut stopped) = (Lines(stop.clone()), stop.subscribe());
    let dialogs = Arc::new(Dialogs::new(lines.clone()));
    let (to_stderr, to_client) = (options.notices.clone(), dialogs.clone());
    let notices = Arc::new(move |notice| {
        to_client.pass_on(&notice);
        to_stderr(notice);
    });
    let session = AgentSession::open(Options { ui: Some(dialogs.clone()), notices, ..options })?;
    let events = lines.clone();
    session.agent().subscribe(Arc::new(move |batch| events.write(batch)));

    let handler = commands::Handler::new(&session, &lines);
    let (mut input, mut is_open) = (framing::records(), true);
    let mut pending: FuturesUnordered<LocalBoxFuture<()>> = [session.start().boxed_local()].into_iter().collect();
    while is_open || !pending.is_empty() {
        tokio::select! {
            // Each command is begun before the next is read, so that they take effect in order.
            biased;
            _ = stopped.wait_for(Option::is_some) => break,
            Some(()) = pending.next() => {}
            () = session.plugin_prompted() => pending.push(handler.run_plugin_prompts().boxed_local()),
            record = input.recv(), if is_open => match record {
                Some(Ok(record)) if record["type"] == "extension_ui_response" => dialogs.answer(&record),
                Some(Ok(record)) => pending.push(handler.handle(record).boxed_local()),
                Some(Err(problem)) => handler.respond(&Value::Null, "parse", Err(problem)),
                None => {
                    is_open = false;
                    dialogs.close();
                }
            },
        }
    }
    dialogs.close();
    session.agent().abort();
    while session.agent().is_busy() && pending.next().await.is_some() {}
    drop(pending);
    session.close().await?;
    Ok(stop.borrow().map_or(ExitCode::SUCCESS, Into::into))
}
