//! Reads what one client sends, and has it carried out. Whatever is wrong with it ends only this connection.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;

use pinion::NextSession;
use pinion_rpc::answer::Switched;
use pinion_rpc::{Command, Envelope, Input, Refusal, Response};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::ReadHalf;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;
use tokio_util::bytes::BytesMut;

use super::hosted::{HostedSession, NOT_LOADED, Respond, Subscription};
use super::outbox::{self, Outgoing};
use super::registry::Registry;
use crate::Error;
use crate::protocol::{Frame, Request, VERSION};
use crate::transport::{CONNECT_TIMEOUT, Stream};
use crate::wire::{self, Frames, MAX_HELLO_BYTES, MAX_REQUEST_BYTES};

/// Past this many unanswered requests, the client is not read from until it has taken an answer.
const MAX_UNANSWERED: usize = 64;

struct Connection<'a> {
    registry: &'a Registry,
    frames: Frames<ReadHalf<Stream>>,
    /// The frames that were read while the client went to another session, and are meant for that one.
    held: VecDeque<BytesMut>,
    outbox: mpsc::UnboundedSender<Outgoing>,
    unanswered: Arc<Semaphore>,
    hosted: Option<Arc<HostedSession>>,
}

pub async fn serve(registry: &Registry, token: blake3::Hash, stream: Stream) {
    let ((reader, writer), (outbox, outgoing)) = (tokio::io::split(stream), mpsc::unbounded_channel());
    let (frames, unanswered) = (Frames::new(reader, MAX_HELLO_BYTES), Arc::new(Semaphore::new(MAX_UNANSWERED)));
    let mut connection = Connection { registry, frames, held: VecDeque::new(), outbox, unanswered, hosted: None };
    let reading = async move {
        if let Err(error) = connection.serve_frames(token).await {
            connection.answer(Frame::Refused { id: None, error }, None);
        }
        drop(connection);
        // The writer gets time to finish, unless the client has stopped reading.
        tokio::time::sleep(CONNECT_TIMEOUT).await;
    };
    tokio::select! {
        () = reading => {}
        _ = outbox::write_all(writer, outgoing) => {}
    }
}

impl Connection<'_> {
    /// Serves the client until it hangs up. An error is a sentence for the client.
    async fn serve_frames(&mut self, token: blake3::Hash) -> Result<(), String> {
        match timeout(CONNECT_TIMEOUT, self.frames.next()).await.map_err(|_| "No hello frame was received.")?? {
            // Hashes are compared in constant time.
            Some(Request::Hello { token: given, .. })
                if given.as_ref().is_none_or(|given| blake3::hash(given.as_bytes()) != token) =>
            {
                return Err("Invalid token. Use the one in server/token in the server's agent directory.".into());
            }
            Some(Request::Hello { version: VERSION, .. }) => self.answer(Frame::Welcome { version: VERSION }, None),
            Some(Request::Hello { version, .. }) => {
                return Err(format!(
                    "The server uses protocol version {VERSION}, but the client uses {version}. Upgrade the older one."
                ));
            }
            Some(_) => return Err("The first frame must be a hello.".into()),
            None => return Ok(()),
        }
        self.frames.allow(MAX_REQUEST_BYTES);
        loop {
            let permit = self.unanswered.clone().acquire_owned().await.ok();
            let body = match self.held.pop_front() {
                Some(body) => body,
                None => match self.frames.next_body().await? {
                    Some(body) => body,
                    None => return Ok(()),
                },
            };
            if let Err((envelope, problem)) = wire::check_limits(&body) {
                self.answer(refusal(envelope, problem), permit);
                continue;
            }
            let record: Value = wire::decode(&body)?;
            drop(body);
            if is_request(record["type"].as_str()) {
                let request = Request::deserialize(&record).map_err(|cause| format!("Invalid request: {cause}."))?;
                let frame = self.handle_request(request).await?;
                self.answer(frame, permit);
                continue;
            }
            let input = Input::read(&record);
            drop(record);
            match (input, self.hosted.clone()) {
                (Err(response), _) => self.answer(Frame::Response(response), permit),
                (Ok(Input { id, command }), None) => {
                    let refusal = Refusal::new(command.name(), "Attach to a session first.");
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

    fn follow(&mut self, subscription: Subscription) {
        self.hosted = Some(subscription.hosted.clone());
        _ = self.outbox.send(Outgoing::Follow(subscription));
    }

    async fn handle_request(&mut self, request: Request) -> Result<Frame, String> {
        let (id, done) = match request {
            Request::Hello { .. } => return Err("Duplicate hello frame.".into()),
            Request::ListSessions { id } => {
                return Ok(Frame::Sessions { id, sessions: self.registry.summaries().await });
            }
            Request::StopSession { id, session } => (id, self.registry.stop(&session).await),
            Request::Attach { id, target, resume } => {
                let attached = self.registry.attach(target, resume, self.registry.options.budget).await;
                (id, attached.map(|subscription| self.follow(subscription)))
            }
        };
        Ok(done.map_or_else(|error| Frame::Refused { id: Some(id), error: error.to_string() }, |()| Frame::Done { id }))
    }

    /// Moves only this client to the next session. A plugin may ask it something first.
    async fn leave(&mut self, hosted: &HostedSession, input: Input, next: NextSession) -> Result<Response, String> {
        let Input { id, command } = input;
        let Some(session) = hosted.session() else {
            return Ok(Refusal::new(command.name(), NOT_LOADED).answering(id));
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
                    body = self.frames.next_body(), if self.held.len() < MAX_UNANSWERED => body?,
                };
                let body = body.ok_or("The client disconnected.")?;
                let record = wire::check_limits(&body).ok().map(|()| wire::decode(&body)).transpose()?;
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
