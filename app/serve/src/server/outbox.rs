//! Writes to one client: its session's changes as they come, and the answers to what it has asked.

use std::io;

use pinion_rpc::Refusal;
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::hosted::Subscription;
use super::journal::Unread;
use crate::protocol::Frame;
use crate::wire::{self, MAX_REPLY_BYTES};

pub enum Outgoing {
    /// The client can ask for one more thing once this is written.
    Answer(Frame, Option<OwnedSemaphorePermit>),
    Follow(Subscription),
}

/// Returns once nothing more can come, or the client cannot be written to.
pub async fn write_all(
    stream: impl AsyncWrite + Unpin,
    mut outbox: mpsc::UnboundedReceiver<Outgoing>,
) -> io::Result<()> {
    let (mut stream, mut subscription) = (BufWriter::new(stream), None::<Subscription>);
    loop {
        let changed = async { subscription.as_mut()?.changed.changed().await.ok() };
        let out = tokio::select! {
            biased;
            out = outbox.recv() => match out {
                Some(Outgoing::Follow(next)) => {
                    subscription = Some(next);
                    None
                }
                Some(answer) => Some(answer),
                None => return stream.shutdown().await,
            },
            Some(()) = changed => None,
        };
        let reason = subscription.as_ref().and_then(|subscription| subscription.hosted.end.borrow().clone());
        if let Some(subscription) = &subscription {
            catch_up(&mut stream, subscription).await?;
        }
        if let Some(Outgoing::Answer(frame, _permit)) = out {
            write(&mut stream, frame).await?;
        }
        if let Some(reason) = reason {
            subscription = None;
            write(&mut stream, Frame::Detached { reason }).await?;
        }
        stream.flush().await?;
    }
}

/// Writes the changes so far and no later ones, or a busy session would keep an answer waiting.
async fn catch_up(stream: &mut (impl AsyncWrite + Unpin), subscription: &Subscription) -> io::Result<()> {
    let Subscription { hosted, number, .. } = subscription;
    let end = hosted.journal().position.seq;
    let take = || hosted.journal().take(*number, end);
    while let Some(unread) = take() {
        match unread {
            Unread::Snapshot(snapshot) => write(stream, Frame::Snapshot(snapshot)).await?,
            Unread::Changes(frames) => {
                for frame in frames {
                    stream.write_all(&frame).await?;
                }
            }
        }
    }
    Ok(())
}

async fn write(stream: &mut (impl AsyncWrite + Unpin), frame: Frame) -> io::Result<()> {
    let encoded = wire::encode(&frame, MAX_REPLY_BYTES).or_else(|error| {
        let instead = match frame {
            Frame::Response(response) => Frame::Response(Refusal::new("response", error).answering(response.id)),
            _ => Frame::Detached { reason: error },
        };
        wire::encode(&instead, MAX_REPLY_BYTES)
    });
    stream.write_all(&encoded.map_err(io::Error::other)?).await
}
