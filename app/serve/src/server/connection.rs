//! Reads what one client sends, and has it carried out. Whatever is wrong with it ends only this connection.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{Sink, StreamExt, TryStreamExt};
use pinion::NextSession;
use pinion_rpc::answer::Switched;
use pinion_rpc::{Command, Envelope, Input, Refusal, Response};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;
use tokio_util::bytes::Bytes;
use tokio_util::codec::{BytesCodec, FramedWrite};

use super::hosted::{HostedSession, NOT_LOADED, Respond};
use super::outbox::{self, Outgoing};
use super::registry::Registry;
use super::subscription::Subscription;
use super::{Web, shared};
use crate::Error;
use crate::protocol::{Frame, Request, VERSION};
use crate::transport::{CONNECT_TIMEOUT, Stream};
use crate::wire::{Encoding, Frames, MAX_HELLO_BYTES, MAX_REQUEST_BYTES};

/// Past this many unanswered requests, the client is not read from until it has taken an answer.
const MAX_UNANSWERED: usize = 64;
const MAX_LISTED_MESSAGES: usize = 1000;
const NOT_ATTACHED: &str = "Attach to a session first.";
const NO_HELLO: &str = "No hello frame was received.";

/// A client's frames, each still encoded. An error is a sentence for the client.
type Incoming<'a> = BoxStream<'a, Result<Bytes, String>>;

struct Connection<'a> {
    registry: &'a Registry,
    encoding: Encoding,
    frames: Incoming<'a>,
    /// The frames that were read while the client went to another session, and are meant for that one.
    held: VecDeque<Bytes>,
    outbox: mpsc::UnboundedSender<Outgoing>,
    unanswered: Arc<Semaphore>,
    hosted: Option<Arc<HostedSession>>,
    /// How many of the last messages the client wants in a snapshot.
    tail: Option<usize>,
}

/// Serves a byte stream, whose first frame has to hold the token.
pub async fn serve_stream(registry: &Registry, token: blake3::Hash, stream: Stream) {
    let (reader, writer) = tokio::io::split(stream);
    let (mut frames, writer) = (Frames::new(reader, MAX_HELLO_BYTES), FramedWrite::new(writer, BytesCodec::new()));
    let first = timeout(CONNECT_TIMEOUT, frames.next()).await.unwrap_or(Err(NO_HELLO.into()));
    let Some(first) = first.transpose() else { return };
    let is_sharing = matches!(first, Ok(Request::Share { .. }));
    // Hashes are compared in constant time.
    let greeted =
        first.and_then(|first| greet(first, |given| given.is_some_and(|it| blake3::hash(it.as_bytes()) == token)));
    if is_sharing && greeted.is_ok() {
        return shared::host(registry, frames, writer.into_inner()).await;
    }
    frames.allow(MAX_REQUEST_BYTES);
    let frames = futures::stream::try_unfold(frames, async |mut frames| {
        Ok(frames.next_body().await?.map(|body| (body, frames)))
    });
    serve(registry, Encoding::Cbor, greeted, frames.boxed(), writer).await;
}

impl Registry {
    /// Serves the protocol on a transport that has one JSON value in each message. `accepts` judges the hello's token.
    pub async fn serve_json(
        &self,
        mut incoming: Incoming<'_>,
        outgoing: impl Sink<Bytes, Error = io::Error>,
        accepts: impl FnOnce(Option<&str>) -> bool,
    ) {
        let first = timeout(CONNECT_TIMEOUT, incoming.next()).await.unwrap_or(Some(Err(NO_HELLO.into())));
        let Some(first) = first else { return };
        let is_small = |body: Bytes| Some(body).filter(|body| body.len() <= MAX_HELLO_BYTES).ok_or(NO_HELLO.into());
        let greeted = first.and_then(is_small).and_then(|body| greet(Encoding::Json.decode(&body)?, accepts));
        serve(self, Encoding::Json, greeted, incoming, outgoing).await;
    }
}

/// Checks a client's first frame. An error is a sentence for the client.
fn greet(first: Request, accepts: impl FnOnce(Option<&str>) -> bool) -> Result<(), String> {
    let (Request::Hello { version, token } | Request::Share { version, token }) = first else {
        return Err("The first frame must be a hello.".into());
    };
    if !accepts(token.as_deref()) {
        return Err("Invalid token. Use the one in server/token in the server's agent directory.".into());
    }
    if version != VERSION {
        return Err(format!(
            "The server uses protocol version {VERSION}, but the client uses {version}. Upgrade the older one."
        ));
    }
    Ok(())
}

async fn serve<'a>(
    registry: &'a Registry,
    encoding: Encoding,
    greeted: Result<(), String>,
    frames: Incoming<'a>,
    writer: impl Sink<Bytes, Error = io::Error>,
) {
    let ((outbox, outgoing), unanswered) = (mpsc::unbounded_channel(), Arc::new(Semaphore::new(MAX_UNANSWERED)));
    let mut connection =
        Connection { registry, encoding, frames, held: VecDeque::new(), outbox, unanswered, hosted: None, tail: None };
    let reading = async move {
        if let Err(error) = async {
            greeted?;
            connection.serve_frames().await
        }
        .await
        {
            connection.answer(Frame::Refused { id: None, error }, None);
        }
        drop(connection);
        // The writer gets time to finish, unless the client has stopped reading.
        tokio::time::sleep(CONNECT_TIMEOUT).await;
    };
    tokio::select! {
        () = reading => {}
        _ = outbox::write_all(registry, encoding, writer, outgoing) => {}
    }
}

impl Connection<'_> {
    /// Serves the client until it hangs up. An error is a sentence for the client.
    async fn serve_frames(&mut self) -> Result<(), String> {
        self.answer(Frame::Welcome { version: VERSION }, None);
        loop {
            let permit = self.unanswered.clone().acquire_owned().await.ok();
            let body = match self.held.pop_front() {
                Some(body) => body,
                None => match self.frames.try_next().await? {
                    Some(body) => body,
                    None => return Ok(()),
                },
            };
            if let Err((envelope, problem)) = self.encoding.check_limits(&body) {
                self.answer(refusal(envelope, problem), permit);
                continue;
            }
            let record: Value = self.encoding.decode(&body)?;
            drop(body);
            if is_request(record["type"].as_str()) {
                let request = Request::deserialize(&record).map_err(|cause| format!("Invalid request: {cause}."))?;
                if let Some(frame) = self.handle_request(request).await? {
                    self.answer(frame, permit);
                }
                continue;
            }
            let input = Input::read(&record);
            drop(record);
            match (input, self.hosted.clone()) {
                (Err(response), _) => self.answer(Frame::Response(response), permit),
                (Ok(Input { id, command }), None) => {
                    let refusal = Refusal::new(command.name(), NOT_ATTACHED);
                    self.answer(Frame::Response(refusal.answering(id)), permit);
                }
                (Ok(input), Some(hosted)) => match input.command.next_session() {
                    Some(next) => {
                        let response = self.leave(&hosted, input, next).await?;
                        self.answer(Frame::Response(response), permit);
                    }
                    None => hosted.submit(input, self.responder(permit)).await,
                },
            }
        }
    }

    fn answer(&self, frame: Frame, permit: Option<OwnedSemaphorePermit>) {
        _ = self.outbox.send(Outgoing::Answer(frame, permit));
    }

    fn responder(&self, permit: Option<OwnedSemaphorePermit>) -> Respond {
        let outbox = self.outbox.clone();
        Box::new(move |response| _ = outbox.send(Outgoing::Answer(Frame::Response(response), permit)))
    }

    fn follow(&mut self, mut subscription: Subscription) {
        subscription.tail = self.tail;
        self.hosted = Some(subscription.hosted.clone());
        _ = self.outbox.send(Outgoing::Follow(subscription));
    }

    /// Returns the answer, unless the outbox is to make it.
    async fn handle_request(&mut self, request: Request) -> Result<Option<Frame>, String> {
        let registry = self.registry;
        let web = || {
            registry.web.get().map(|web| &**web as &dyn Web).ok_or(Error::Refused("This server has no page.".into()))
        };
        let (id, answer) = match request {
            Request::Hello { .. } | Request::Share { .. } => return Err("Duplicate hello frame.".into()),
            Request::ListSessions { id, watch: Some(true) } => {
                _ = self.outbox.send(Outgoing::Watch(id));
                return Ok(None);
            }
            Request::ListSessions { id, .. } => (id, Ok(Frame::Sessions { id, sessions: registry.summaries().await })),
            Request::ListMessages { id, start, end } => {
                let list = |hosted: &Arc<HostedSession>| {
                    let (journal, count) = (hosted.journal(), end.saturating_sub(start).min(MAX_LISTED_MESSAGES));
                    Frame::Messages {
                        id,
                        messages: journal.replica.messages.iter().skip(start).take(count).cloned().collect(),
                    }
                };
                (id, self.hosted.as_ref().map(list).ok_or(Error::Refused(NOT_ATTACHED.into())))
            }
            Request::StopSession { id, session } => (id, registry.stop(&session).await.map(|()| Frame::Done { id })),
            Request::Attach { id, target, resume, tail } => {
                self.tail = tail;
                let attached = registry.attach(target, resume).await;
                (id, attached.map(|subscription| self.follow(subscription)).map(|()| Frame::Done { id }))
            }
            Request::OpenWeb { id, web: options } => {
                (id, async { web()?.open(options).await }.await.map(|link| Frame::Link { id, link }))
            }
            Request::CloseWeb { id } => {
                futures::future::OptionFuture::from(web().ok().map(Web::close)).await;
                (id, Ok(Frame::Done { id }))
            }
        };
        Ok(Some(answer.unwrap_or_else(|error| Frame::Refused { id: Some(id), error: error.to_string() })))
    }

    /// Moves only this client to the next session. A plugin may ask it something first.
    async fn leave(&mut self, hosted: &HostedSession, input: Input, next: NextSession) -> Result<Response, String> {
        let Input { id, command } = input;
        let Some(session) = hosted.session() else {
            let problem =
                if hosted.is_shared() { "This session runs in a terminal. Do that there." } else { NOT_LOADED };
            return Ok(Refusal::new(command.name(), problem).answering(id));
        };
        let text = match &next {
            NextSession::Fork(entry) => match pinion_rpc::prompt_with_id(&session, entry) {
                Ok(text) => Some(text),
                Err(error) => return Ok(Refusal::of(command.name(), &error).answering(id)),
            },
            _ => None,
        };
        // The answer to a dialog must get through while the plugin waits for it.
        let asked = {
            let mut asking = pin!(session.ask_to_leave(&next));
            loop {
                let body = tokio::select! {
                    biased;
                    asked = &mut asking => break asked,
                    body = self.frames.try_next(), if self.held.len() < MAX_UNANSWERED => body?,
                };
                let body = body.ok_or("The client disconnected.")?;
                let record =
                    self.encoding.check_limits(&body).ok().map(|()| self.encoding.decode(&body)).transpose()?;
                match record.map(|record| Input::read(&record)) {
                    Some(Ok(input @ Input { command: Command::ExtensionUiResponse(_), .. })) => {
                        hosted.submit(input, self.responder(None)).await
                    }
                    _ => self.held.push_back(body),
                }
            }
        };
        let notify = session.options().notices;
        let attached = match asked {
            Ok(()) => self.registry.attach_beside(session, next.clone()).await,
            Err(error) => Err(error.into()),
        };
        let switched = match attached {
            Ok(subscription) => {
                self.follow(subscription);
                Switched { cancelled: false, text }
            }
            Err(Error::Session(pinion::Error::Blocked(reason))) => {
                notify(pinion::Notice::Warning(reason));
                Switched { cancelled: true, text: None }
            }
            Err(error) => return Ok(Refusal::new(command.name(), error.to_string()).answering(id)),
        };
        Ok(switched.answer_for(&next).answering(id))
    }
}

/// Returns whether a frame of this type is for the server itself.
fn is_request(name: Option<&str>) -> bool {
    name.is_some_and(|name| Request::TYPES.contains(&name))
}

fn refusal(envelope: Envelope, error: String) -> Frame {
    match envelope.id.as_ref().and_then(Value::as_u64) {
        id @ Some(_) if is_request(envelope.name.as_deref()) => Frame::Refused { id, error },
        _ => Frame::Response(Input::refuse(envelope, error)),
    }
}
