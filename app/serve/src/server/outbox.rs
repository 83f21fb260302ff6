//! Writes to one client: its session's changes as they come, and the answers to what it has asked.

use std::io;
use std::pin::{Pin, pin};
use std::time::Duration;

use futures::future::OptionFuture;
use futures::{Sink, SinkExt};
use pinion_rpc::Refusal;
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::time::Instant;
use tokio_util::bytes::Bytes;

use super::journal::Unread;
use super::registry::Registry;
use super::subscription::Subscription;
use crate::protocol::{Frame, Summary};
use crate::wire::Encoding;

/// A client that watches the list of sessions gets it no more often than this.
const LIST_INTERVAL: Duration = Duration::from_millis(250);

pub enum Outgoing {
    /// The client can ask for one more thing once this is written.
    Answer(Frame, Option<OwnedSemaphorePermit>),
    Follow(Subscription),
    /// The list of sessions is to be sent under this id, now and at each change.
    Watch(u64),
}

struct ListWatch {
    id: u64,
    changed: watch::Receiver<()>,
    sent: Option<Vec<Summary>>,
    not_before: Instant,
}

struct Writer<'a, S> {
    sink: Pin<&'a mut S>,
    encoding: Encoding,
}

/// Returns once nothing more can come, or the client cannot be written to.
pub async fn write_all(
    registry: &Registry,
    encoding: Encoding,
    sink: impl Sink<Bytes, Error = io::Error>,
    mut outbox: mpsc::UnboundedReceiver<Outgoing>,
) -> io::Result<()> {
    let mut writer = Writer { sink: pin!(sink), encoding };
    let (mut subscription, mut list) = (None::<Subscription>, None::<ListWatch>);
    loop {
        let changed = OptionFuture::from(subscription.as_mut().map(Subscription::changed));
        let list_changed = OptionFuture::from(list.as_mut().map(ListWatch::changed));
        let mut answer = None;
        tokio::select! {
            biased;
            out = outbox.recv() => match out {
                Some(Outgoing::Answer(frame, permit)) => answer = Some((frame, permit)),
                Some(Outgoing::Follow(next)) => subscription = Some(next),
                Some(Outgoing::Watch(id)) => list = Some(ListWatch::new(registry, id)),
                None => return writer.sink.close().await,
            },
            Some(()) = list_changed => if let Some(list) = &mut list {
                answer = list.next_frame(registry).await.map(|frame| (frame, None));
            },
            Some(()) = changed => {}
        };
        let reason = subscription.as_ref().and_then(Subscription::end);
        if let Some(subscription) = &subscription {
            writer.catch_up(subscription).await?;
        }
        if let Some((frame, _permit)) = answer {
            writer.write(frame).await?;
        }
        if let Some(reason) = reason {
            subscription = None;
            writer.write(Frame::Detached { reason }).await?;
        }
        writer.sink.flush().await?;
    }
}

impl ListWatch {
    fn new(registry: &Registry, id: u64) -> Self {
        let mut changed = registry.listeners.list.subscribe();
        changed.mark_changed();
        Self { id, changed, sent: None, not_before: Instant::now() }
    }

    async fn changed(&mut self) {
        tokio::time::sleep_until(self.not_before).await;
        _ = self.changed.changed().await;
    }

    async fn next_frame(&mut self, registry: &Registry) -> Option<Frame> {
        let sessions = registry.summaries().await;
        self.not_before = Instant::now() + LIST_INTERVAL;
        let is_new = self.sent.replace(sessions.clone()).is_none_or(|sent| sent != sessions);
        is_new.then_some(Frame::Sessions { id: self.id, sessions })
    }
}

impl<S: Sink<Bytes, Error = io::Error>> Writer<'_, S> {
    /// Writes the changes so far and no later ones, or a busy session would keep an answer waiting.
    async fn catch_up(&mut self, subscription: &Subscription) -> io::Result<()> {
        let end = subscription.hosted.journal().position.seq;
        while let Some(unread) = subscription.take(end) {
            match unread {
                Unread::Snapshot(snapshot) => self.write(Frame::Snapshot(snapshot)).await?,
                Unread::Changes(changes) => {
                    for change in changes {
                        self.sink.feed(change.encoded(self.encoding)).await?;
                    }
                }
            }
        }
        Ok(())
    }

    async fn write(&mut self, frame: Frame) -> io::Result<()> {
        let encoded = self.encoding.encode(&frame).or_else(|error| {
            self.encoding.encode(&match frame {
                Frame::Response(response) => Frame::Response(Refusal::new("response", error).answering(response.id)),
                _ => Frame::Detached { reason: error },
            })
        });
        self.sink.feed(encoded.map_err(io::Error::other)?).await
    }
}
