//! The two ways to follow a session: server-sent events, and the whole protocol over a WebSocket.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use aide::generate::GenContext;
use aide::{OperationOutput, UseApi, openapi};
use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocketUpgrade};
use axum::extract::{Extension, Path, Query, State};
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::future::ready;
use futures::{SinkExt, StreamExt};
use pinion_serve::protocol::{Frame, Position};
use pinion_serve::wire::MAX_REQUEST_BYTES;
use pinion_serve::{Subscription, Unread};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sessions::{SessionPath, attach};
use crate::access::Caller;
use crate::failure::Result;
use crate::schemas::{content, written};
use crate::site::Site;

/// A client sends little, and the library's default would take 128 KiB for each.
const READ_BUFFER_BYTES: usize = 8 << 10;

#[derive(Deserialize, JsonSchema)]
pub struct EventQuery {
    /// How many of the last messages a snapshot has. By default it has all.
    tail: Option<usize>,
}

/// Documents the stream.
pub struct EventStream;

impl OperationOutput for EventStream {
    type Inner = Frame;

    fn inferred_responses(
        _: &mut GenContext,
        _: &mut openapi::Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        let description = "Each event's data is a snapshot, a change or the end. To resume, send Last-Event-ID.".into();
        let content = [content("text/event-stream", written::<Frame>())].into();
        vec![(Some(openapi::StatusCode::Code(200)), openapi::Response { description, content, ..Default::default() })]
    }
}

pub async fn events(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Path(SessionPath { id }): Path<SessionPath>,
    Query(query): Query<EventQuery>,
    headers: HeaderMap,
) -> Result<UseApi<Response, EventStream>> {
    // An id that is not known costs a snapshot, as one that is too old does.
    let last = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.split_once(':'));
    let resume = last.and_then(|(epoch, seq)| Some(Position { epoch: epoch.into(), seq: seq.parse().ok()? }));
    let mut session = attach(&site, &id, resume).await?;
    session.tail = query.tail;
    let batches = futures::stream::unfold(Some(session), async |session| {
        let mut session = session?;
        let (events, has_ended) = next_events(&mut session).await;
        Some((futures::stream::iter(events), Some(session).filter(|_| !has_ended)))
    });
    let events =
        batches.flatten().map(Ok::<_, Infallible>).take_until(async move { site.until_shut_out(&caller).await });
    // The header keeps a proxy from holding events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response().into())
}

/// Waits for some events. Returns them, and whether they are the last.
async fn next_events(session: &mut Subscription) -> (Vec<Event>, bool) {
    let data = |json: &[u8]| Event::default().data(String::from_utf8_lossy(json));
    let whole = |frame: Frame| data(&serde_json::to_vec(&frame).expect("a frame is made of JSON values"));
    loop {
        let (end, Position { epoch, seq }) = (session.end(), session.position());
        let id = |seq| format!("{epoch}:{seq}");
        match (session.take(seq), end) {
            (Some(Unread::Changes(changes)), _) => {
                return (changes.iter().map(|change| data(&change.json()).id(id(change.seq))).collect(), false);
            }
            (Some(Unread::Snapshot(snapshot)), _) => {
                let id = id(snapshot.position.seq);
                return (vec![whole(Frame::Snapshot(snapshot)).id(id)], false);
            }
            (None, Some(reason)) => return (vec![whole(Frame::Detached { reason })], true),
            (None, None) => session.changed().await,
        }
    }
}

pub async fn socket(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let upgrade = upgrade.max_message_size(MAX_REQUEST_BYTES).max_frame_size(MAX_REQUEST_BYTES);
    upgrade.read_buffer_size(READ_BUFFER_BYTES).on_upgrade(async move |socket| {
        let (_counted, (sink, stream)) = (site.connections.token(), socket.split());
        let incoming = stream.filter_map(|message| {
            ready(match message {
                Ok(Message::Text(text)) => Some(Ok(Bytes::from(text))),
                Ok(Message::Binary(_)) => Some(Err("Send each frame as JSON, in a text message.".into())),
                Ok(Message::Ping(_) | Message::Pong(_) | Message::Close(_)) => None,
                Err(cause) => Some(Err(format!("Cannot read the message: {cause}."))),
            })
        });
        let as_text = |json: Bytes| ready(json.try_into().map(Message::Text).map_err(io::Error::other));
        let accepts = |token: Option<&str>| match &caller {
            Caller::Program => token.is_none_or(|token| site.has_token(token)),
            Caller::Browser(device) => token.is_some_and(|key| device.has_key(key)),
        };
        tokio::select! {
            () = site.registry.serve_json(incoming.boxed(), sink.sink_map_err(io::Error::other).with(as_text), accepts) => {}
            () = site.until_shut_out(&caller) => {}
        }
    })
}
