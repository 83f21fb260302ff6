//! `--mode acp`: the Agent Client Protocol, version 1, on stdin and stdout.

mod calls;
mod commands;
mod config_options;
mod editor;
mod error;
mod listing;
mod prompt;
mod requests;
mod session;
mod updates;

use std::process::ExitCode;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{ClientNotification, ClientRequest, SessionId};
use agent_client_protocol::{Agent, Error, ErrorCode, Lines, on_receive_notification, on_receive_request};
use futures::FutureExt;
use futures::stream::{FuturesUnordered, StreamExt};
use pinion::Options;
use pinion_console::signals::{self, Stop};
use pinion_headless::json_lines::{self, Outgoing, Refused};
use requests::Server;
use serde_json::json;
use tokio::sync::mpsc;

enum Incoming {
    Request(Box<ClientRequest>, Box<Responder>),
    Cancel(SessionId),
}

/// Serves an editor until stdin ends or a signal comes. Each session begins from `options`.
pub async fn run(options: Options) -> anyhow::Result<ExitCode> {
    let (stop, (requests, incoming)) = (signals::listen()?, mpsc::unbounded_channel());
    let notifications = requests.clone();
    // A handler holds up all later messages, so these handlers only pass their messages on.
    let served = Agent
        .v1()
        .on_receive_request(
            async move |request: ClientRequest, responder, _| {
                requests
                    .send(Incoming::Request(request.into(), Box::new(responder)))
                    .map_err(|_| Error::request_cancelled())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |notification: ClientNotification, _| {
                if let ClientNotification::CancelNotification(cancel) = notification {
                    _ = notifications.send(Incoming::Cancel(cancel.session_id));
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(transport(Outgoing(stop.clone())), async |client| {
            Ok(serve(Server::new(options, client), incoming, &stop).await)
        })
        .await;
    served.map_err(|error| anyhow::anyhow!("The connection to the editor failed: {error}"))??;
    Ok(stop.borrow().map_or(ExitCode::SUCCESS, Into::into))
}

/// The sessions run in the task that writes here, so they wait for an editor that is behind.
fn transport(stdout: Outgoing) -> impl agent_client_protocol::ConnectTo<Agent> {
    let refusals = stdout.clone();
    let incoming = json_lines::incoming().filter_map(move |line| {
        let refuse = |Refused { envelope, problem }| {
            // A line with no method is an answer, whose id is one of pinion's own.
            let id = envelope.name.and(envelope.id);
            let code = if id.is_some() { ErrorCode::INVALID_REQUEST } else { ErrorCode::PARSE_ERROR };
            refusals.write(&[json!({"jsonrpc": "2.0", "id": id, "error": Error::new(code, problem)})])
        };
        let line = line.map_err(refuse).ok().map(Ok);
        // Otherwise the library parses all the lines that wait before it hands on the first.
        tokio::task::yield_now().map(|()| line)
    });
    let outgoing = futures::sink::unfold(stdout, async |stdout, line: String| {
        stdout.write_text((line + "\n").as_bytes());
        Ok(stdout)
    });
    Lines::new(Box::pin(outgoing), Box::pin(incoming))
}

async fn serve(server: Server, mut incoming: mpsc::UnboundedReceiver<Incoming>, stop: &Stop) -> pinion::Result<()> {
    let mut pending = FuturesUnordered::new();
    loop {
        tokio::select! {
            // Each request is begun before the next is taken, so that a cancel finds its prompt.
            biased;
            () = signals::stopped(stop) => break,
            Some(()) = pending.next() => {}
            Some(next) = incoming.recv() => match next {
                Incoming::Request(request, responder) => pending.push(server.respond(*request, *responder)),
                Incoming::Cancel(id) => server.get(&id).iter().for_each(|open| open.cancel()),
            },
            () = server.client.incoming_closed() => break,
        }
    }
    server.cancel_all();
    while pending.next().await.is_some() {}
    server.close_all().await
}
