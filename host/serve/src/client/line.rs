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
use crate::transport::Greeted;
use crate::wire::{self, MAX_REQUEST_BYTES};
use crate::{Address, Error, Result, Target};

const PAUSES: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(3));
/// The id of the `attach` that follows a reconnection.
const RESUMING: u64 = 0;

type Listener = Arc<dyn Fn(Update) + Send + Sync>;

pub(super) enum Wish {
    Attach(Target, Listener),
    List,
    Stop(String),
    Command(Box<Input>),
}

pub(super) struct Job {
    pub wish: Wish,
    pub reply: oneshot::Sender<Result<Frame>>,
}

pub(super) struct Line {
    address: Address,
    jobs: mpsc::UnboundedReceiver<Job>,
    /// Those with no answer yet, by id.
    pending: BTreeMap<u64, Job>,
    last_id: u64,
    listener: Option<Listener>,
    /// The way back to the session, and how far its changes have come.
    place: Option<(Target, Position)>,
    trust_project: Option<bool>,
}

impl Wish {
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
            Self::Attach(target, _) => Request::Attach { id, target: target.clone(), resume: None },
            Self::List => Request::ListSessions { id },
            Self::Stop(session) => Request::StopSession { id, session: session.clone() },
            Self::Command(input) => {
                input.id.get_or_insert(id.into());
                return wire::encode(input, MAX_REQUEST_BYTES);
            }
        };
        wire::encode(&request, MAX_REQUEST_BYTES)
    }
}

impl Line {
    pub fn new(address: Address, jobs: mpsc::UnboundedReceiver<Job>) -> Self {
        Self {
            address,
            jobs,
            pending: BTreeMap::new(),
            last_id: RESUMING,
            listener: None,
            place: None,
            trust_project: None,
        }
    }

    pub async fn run(mut self, mut greeted: Greeted) {
        loop {
            let reason = self.converse(greeted).await;
            let can_resume = self.place.is_some();
            self.fail(|wish| !can_resume || wish.message().is_none(), &format!("{reason} No answer came."));
            self.tell(Update::Disconnected(reason));
            greeted = match self.reconnect().await {
                Ok(greeted) => greeted,
                Err(error) => return self.tell(Update::Detached(error.to_string())),
            };
        }
    }

    fn tell(&self, update: Update) {
        if let Some(listener) = &self.listener {
            listener(update);
        }
    }

    fn fail(&mut self, is_lost: impl Fn(&mut Wish) -> bool, reason: &str) {
        for (_, job) in self.pending.extract_if(.., |_, job| is_lost(&mut job.wish)) {
            _ = job.reply.send(Err(Error::Io(reason.into())));
        }
    }

    /// Meanwhile prompts wait, and all else fails.
    async fn reconnect(&mut self) -> Result<Greeted> {
        let address = self.address.clone();
        let mut trying = pin!(async {
            let mut pause = PAUSES.0;
            loop {
                tokio::time::sleep(pause).await;
                match address.greet().await {
                    Err(Error::Io(_) | Error::NoServer(_)) => pause = (pause * 2).min(PAUSES.1),
                    greeted => return greeted,
                }
            }
        });
        loop {
            let job = tokio::select! {
                greeted = &mut trying => return greeted,
                Some(job) = self.jobs.recv() => job,
            };
            let gives_up = matches!(&job.wish, Wish::Command(input) if matches!(input.command, Command::Interrupt));
            let keeps_prompts = self.place.is_some() && !gives_up;
            self.last_id += 1;
            self.pending.insert(self.last_id, job);
            self.fail(|wish| !keeps_prompts || wish.message().is_none(), "The server cannot be reached just now.");
        }
    }

    /// Returns why the connection has ended.
    async fn converse(&mut self, Greeted { mut frames, mut writer }: Greeted) -> String {
        // Writing has to go on beside reading, or both ends could wait for the other to read.
        let (outgoing, mut unwritten) = mpsc::unbounded_channel::<Vec<u8>>();
        let mut writing = pin!(async move {
            while let Some(frame) = unwritten.recv().await {
                writer.write_all(&frame).await.and(writer.flush().await)?;
            }
            std::io::Result::Ok(())
        });
        if let Some((target, position)) = self.place.clone() {
            let attach = Request::Attach { id: RESUMING, target, resume: Some(position) };
            wire::encode(&attach, MAX_REQUEST_BYTES).into_iter().for_each(|frame| _ = outgoing.send(frame));
        }
        for (id, mut job) in std::mem::take(&mut self.pending) {
            let typed = job.wish.message();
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
                    Ok(Some(frame)) => self.hear(frame),
                    Ok(None) => return "The server has closed the connection.".into(),
                },
            }
        }
    }

    fn begin(&mut self, id: u64, mut job: Job, outgoing: &mpsc::UnboundedSender<Vec<u8>>) {
        match job.wish.encode(id) {
            Ok(frame) => _ = outgoing.send(frame),
            Err(problem) => return job.reply.send(Err(Error::Refused(problem))).unwrap_or_default(),
        }
        match &job.wish {
            Wish::Command(input) if matches!(input.command, Command::ExtensionUiResponse(_)) => return,
            Wish::Attach(target, listener) => {
                (self.listener, self.trust_project) = (Some(listener.clone()), target.trust_project);
                self.place = None;
            }
            _ => {}
        }
        self.pending.insert(id, job);
    }

    fn hear(&mut self, frame: Frame) {
        let id = match frame {
            Frame::Snapshot(snapshot) => {
                self.place = Some((self.way_back(&snapshot.status), snapshot.position.clone()));
                return self.tell(Update::Snapshot(snapshot));
            }
            Frame::Change { seq, records } => {
                self.place.iter_mut().for_each(|(_, position)| position.seq = seq);
                return self.tell(Update::Change { seq, records });
            }
            Frame::Done { id: RESUMING } => return self.tell(Update::Reconnected),
            Frame::Detached { reason } | Frame::Refused { id: Some(RESUMING), error: reason } => {
                self.place = None;
                return self.tell(Update::Detached(reason));
            }
            Frame::Done { id } | Frame::Sessions { id, .. } | Frame::Refused { id: Some(id), .. } => Some(id),
            Frame::Response(ref response) => response.id.as_ref().and_then(|id| id.as_u64()),
            Frame::Welcome { .. } | Frame::Refused { id: None, .. } | Frame::Unknown => None,
        };
        if let Some(job) = id.and_then(|id| self.pending.remove(&id)) {
            _ = job.reply.send(Ok(frame));
        }
    }

    fn way_back(&mut self, status: &Status) -> Target {
        let target = Target { session: Some(status.location.clone()), ..Target::latest_in(&status.workspace) };
        // The user's word on trust was about the folder that is left.
        let has_moved = self.place.as_ref().is_some_and(|(last, _)| last.workspace != target.workspace);
        self.trust_project.take_if(|trusts| *trusts && has_moved);
        Target { trust_project: self.trust_project, ..target }
    }
}
