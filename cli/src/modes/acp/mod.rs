//! `--mode acp`: the Agent Client Protocol, version 1, on stdin and stdout.

mod calls;
mod choices;
mod commands;
mod editor;
mod listing;
mod markdown;
mod prompt;
mod requests;
mod servers;
mod thread;
mod updates;

use std::process::ExitCode;

use agent_client_protocol::v1::schema::{ClientNotification, ClientRequest};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, Error, ErrorCode, Lines, on_receive_notification, on_receive_request};
use futures::FutureExt;
use futures::stream::{FuturesUnordered, StreamExt};
use pinion::Options;
use requests::Server;
use serde_json::json;
use tokio::sync::mpsc;

use super::lines::{self, Outgoing, Refused};
use crate::signals::{self, Stop};

enum Incoming {
    Request(Box<ClientRequest>, Responder),
    Notification(ClientNotification),
}

pub async fn run(options: Options) -> anyhow::Result<ExitCode> {
    let (stop, (requests, incoming)) = (signals::listen()?, mpsc::unbounded_channel());
    let notifications = requests.clone();
    // A handler holds up all later messages, so these only pass theirs on.
    let served = Agent
        .v1()
        .on_receive_request(
            async move |request: ClientRequest, responder, _| {
                requests.send(Incoming::Request(request.into(), responder)).map_err(|_| Error::request_cancelled())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |notification: ClientNotification, _| {
                _ = notifications.send(Incoming::Notification(notification));
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(transport(Outgoing(stop.clone())), async |client| {
            Ok(serve(options, client, incoming, &stop).await)
        })
        .await;
    served.map_err(|error| anyhow::anyhow!("The connection to the editor failed: {error}"))??;
    Ok(stop.borrow().map_or(ExitCode::SUCCESS, Into::into))
}

/// The sessions run in the task that writes here, so they wait for an editor that is behind.
fn transport(stdout: Outgoing) -> impl agent_client_protocol::ConnectTo<Agent> {
    let refusals = stdout.clone();
    let incoming = lines::incoming().filter_map(move |line| {
        let refuse = |Refused { envelope, problem }| {
            // With no method it is an answer, whose id is one of pinion's own.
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

async fn serve(
    options: Options,
    client: ConnectionTo<Client>,
    mut incoming: mpsc::UnboundedReceiver<Incoming>,
    stop: &Stop,
) -> pinion::Result<()> {
    let (server, mut pending) = (Server::new(options, client.clone()), FuturesUnordered::new());
    loop {
        tokio::select! {
            // Each request is begun before the next is taken, so that a cancel finds its prompt.
            biased;
            () = signals::stopped(stop) => break,
            Some(()) = pending.next() => {}
            Some(next) = incoming.recv() => match next {
                Incoming::Request(request, responder) => pending.push(server.respond(*request, responder)),
                Incoming::Notification(ClientNotification::CancelNotification(cancel)) => server.cancel(&cancel.session_id),
                Incoming::Notification(_) => {}
            },
            () = client.incoming_closed() => break,
        }
    }
    server.cancel_all();
    while pending.next().await.is_some() {}
    server.close_all().await
}

/// A sentence that the editor shows.
fn failure(error: impl Into<pinion::Error>) -> Error {
    let error = error.into();
    let code = match error {
        pinion::Error::NoModel { .. } | pinion::Error::NoKey { .. } => Error::auth_required().code,
        pinion::Error::Invalid(_) => ErrorCode::INVALID_PARAMS,
        _ => ErrorCode::INTERNAL_ERROR,
    };
    Error::new(code, error.to_string())
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, message)
}
