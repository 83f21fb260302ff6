//! The task behind a client: it pairs answers with what was asked, and gets the connection back.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use pinion_rpc::{Command, Input, Status, Typed};
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};

use super::Update;
use crate::protocol::{Frame, Position, Request};
use crate::transport::Connected;
use crate::wire::{self, MAX_REQUEST_BYTES};
use crate::{Address, Error, Result, Target, WebOptions};

pub(super) const RETRY_DELAYS: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(3));
/// The id of the `attach` that follows a reconnection.
const RESUME_ID: u64 = 0;

type Listener = Arc<dyn Fn(Update) + Send + Sync>;

pub(super) enum Operation {
    Attach(Target, Listener),
    List,
    Stop(String),
    OpenWeb(WebOptions),
    CloseWeb,
    Command(Box<Input>),
}

pub(super) struct Job {
    pub operation: Operation,
    pub reply: oneshot::Sender<Result<Frame>>,
}

pub(super) struct ClientTask {
    address: Address,
    jobs: mpsc::UnboundedReceiver<Job>,
    /// The jobs with no answer yet, by id.
    pending: BTreeMap<u64, Job>,
    last_id: u64,
    listener: Option<Listener>,
    /// The session to attach to after a drop, and how far its changes have come.
    resume_point: Option<(Target, Position)>,
    trust_project: Option<bool>,
}

impl Operation {
    fn message(&mut self) -> Option<&mut Typed> {
        let Self::Command(input) = self else { return None };
        match &mut input.command {
            Command::Prompt { typed, .. } | Command::Steer(typed) | Command::FollowUp(typed) => Some(typed),
            _ => None,
        }
    }

    fn encode(&mut self, id: u64) -> std::result::Result<Vec<u8>, String> {
        if let Some(typed) = self.message() {
            typed.key.get_or_insert_with(|| uuid::Uuid::new_v4().simple().to_string());
        }
        let request = match self {
            Self::Attach(target, _) => Request::Attach { id, target: target.clone(), resume: None, tail: None },
            Self::List => Request::ListSessions { id, watch: None },
            // The server reads a request as JSON, where an address is text.
            Self::OpenWeb(web) => {
                return wire::encode(&serde_json::json!(Request::OpenWeb { id, web: web.clone() }), MAX_REQUEST_BYTES);
            }
            Self::CloseWeb => Request::CloseWeb { id },
            Self::Stop(session) => Request::StopSession { id, session: session.clone() },
            Self::Command(input) => {
                input.id.get_or_insert(id.into());
                return wire::encode(input, MAX_REQUEST_BYTES);
            }
        };
        wire::encode(&request, MAX_REQUEST_BYTES)
    }
}

impl ClientTask {
    pub fn new(address: Address, jobs: mpsc::UnboundedReceiver<Job>) -> Self {
        Self {
            address,
            jobs,
            pending: BTreeMap::new(),
            last_id: RESUME_ID,
            listener: None,
            resume_point: None,
            trust_project: None,
        }
    }

    pub async fn run(mut self, mut connected: Connected) {
        loop {
            let reason = self.serve_frames(connected).await;
            self.fail(self.resume_point.is_some(), &format!("{reason} No response was received."));
            self.emit(Update::Disconnected(reason));
            connected = match self.reconnect().await {
                Ok(connected) => connected,
                Err(error) => return self.emit(Update::Detached(error.to_string())),
            };
        }
    }

    fn emit(&self, update: Update) {
        if let Some(listener) = &self.listener {
            listener(update);
        }
    }

    /// Fails the pending jobs, except that prompts can be kept to be sent again.
    fn fail(&mut self, keeps_prompts: bool, reason: &str) {
        for (_, job) in self.pending.extract_if(.., |_, job| !keeps_prompts || job.operation.message().is_none()) {
            _ = job.reply.send(Err(Error::Io(reason.into())));
        }
    }

    /// Tries until the server is back. Meanwhile prompts wait, and all else fails.
    async fn reconnect(&mut self) -> Result<Connected> {
        let address = self.address.clone();
        let mut trying = pin!(async {
            let mut pause = RETRY_DELAYS.0;
            loop {
                tokio::time::sleep(pause).await;
                match address.handshake().await {
                    Err(Error::Io(_) | Error::NoServer(_)) => pause = (pause * 2).min(RETRY_DELAYS.1),
                    connected => return connected,
                }
            }
        });
        loop {
            let job = tokio::select! {
                connected = &mut trying => return connected,
                Some(job) = self.jobs.recv() => job,
            };
            let gives_up =
                matches!(&job.operation, Operation::Command(input) if matches!(input.command, Command::Interrupt));
            let keeps_prompts = self.resume_point.is_some() && !gives_up;
            self.last_id += 1;
            self.pending.insert(self.last_id, job);
            self.fail(keeps_prompts, "The server is temporarily unreachable.");
        }
    }

    /// Exchanges frames until the connection ends. Returns why it has ended.
    async fn serve_frames(&mut self, Connected { mut frames, mut writer }: Connected) -> String {
        // Writing has to go on beside reading, or both ends could wait for the other to read.
        let (outgoing, mut unwritten) = mpsc::unbounded_channel::<Vec<u8>>();
        let mut writing = pin!(async move {
            while let Some(frame) = unwritten.recv().await {
                writer.write_all(&frame).await.and(writer.flush().await)?;
            }
            std::io::Result::Ok(())
        });
        if let Some((target, position)) = self.resume_point.clone() {
            let attach = Request::Attach { id: RESUME_ID, target, resume: Some(position), tail: None };
            wire::encode(&attach, MAX_REQUEST_BYTES).into_iter().for_each(|frame| _ = outgoing.send(frame));
        }
        for (id, mut job) in std::mem::take(&mut self.pending) {
            let typed = job.operation.message();
            typed.into_iter().for_each(|typed| typed.resent = Some(typed.key.is_some()));
            self.begin(id, job, &outgoing);
        }
        let mut can_write = true;
        loop {
            tokio::select! {
                // What the server said before it hung up is still to be read.
                _ = &mut writing, if can_write => can_write = false,
                Some(job) = self.jobs.recv() => {
                    self.last_id += 1;
                    self.begin(self.last_id, job, &outgoing);
                }
                frame = frames.next() => match frame {
                    Ok(Some(Frame::Refused { id: None, error })) | Err(error) => return error,
                    Ok(Some(frame)) => self.handle(frame),
                    Ok(None) => return "The server has closed the connection.".into(),
                },
            }
        }
    }

    fn begin(&mut self, id: u64, mut job: Job, outgoing: &mpsc::UnboundedSender<Vec<u8>>) {
        match job.operation.encode(id) {
            Ok(frame) => _ = outgoing.send(frame),
            Err(problem) => return job.reply.send(Err(Error::Refused(problem))).unwrap_or_default(),
        }
        match &job.operation {
            Operation::Command(input) if matches!(input.command, Command::ExtensionUiResponse(_)) => return,
            Operation::Attach(target, listener) => {
                (self.listener, self.trust_project) = (Some(listener.clone()), target.trust_project);
                self.resume_point = None;
            }
            _ => {}
        }
        self.pending.insert(id, job);
    }

    fn handle(&mut self, frame: Frame) {
        let id = match frame {
            Frame::Snapshot(snapshot) => {
                self.resume_point = Some((self.resume_target(&snapshot.status), snapshot.position.clone()));
                return self.emit(Update::Snapshot(snapshot));
            }
            Frame::Change { seq, records } => {
                self.resume_point.iter_mut().for_each(|(_, position)| position.seq = seq);
                return self.emit(Update::Change { seq, records });
            }
            Frame::Done { id: RESUME_ID } => return self.emit(Update::Reconnected),
            Frame::Detached { reason } | Frame::Refused { id: Some(RESUME_ID), error: reason } => {
                self.resume_point = None;
                return self.emit(Update::Detached(reason));
            }
            Frame::Done { id }
            | Frame::Sessions { id, .. }
            | Frame::Messages { id, .. }
            | Frame::Link { id, .. }
            | Frame::Refused { id: Some(id), .. } => Some(id),
            Frame::Response(ref response) => response.id.as_ref().and_then(|id| id.as_u64()),
            Frame::Welcome { .. } | Frame::Refused { id: None, .. } | Frame::Unknown => None,
        };
        if let Some(job) = id.and_then(|id| self.pending.remove(&id)) {
            _ = job.reply.send(Ok(frame));
        }
    }

    fn resume_target(&mut self, status: &Status) -> Target {
        let target = Target { session: Some(status.location.clone()), ..Target::latest_in(&status.workspace) };
        // The user's decision on trust applied only to the previous folder.
        let has_moved = self.resume_point.as_ref().is_some_and(|(last, _)| last.workspace != target.workspace);
        self.trust_project.take_if(|trusts| *trusts && has_moved);
        Target { trust_project: self.trust_project, ..target }
    }
}
