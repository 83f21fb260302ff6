//! Writes to one client: its session's changes as they come, and the answers to what it has asked.

use std::io;

use pinion_rpc::Refusal;
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::journal::Unread;
use super::room::Seat;
use crate::protocol::Frame;
use crate::wire::{self, MAX_REPLY_BYTES};

pub(super) enum Out {
    /// The client can ask for one more thing once this is written.
    Answer(Frame, Option<OwnedSemaphorePermit>),
    Follow(Seat),
}

/// Returns once nothing more can come, or the client cannot be written to.
pub(super) async fn write_all(
    stream: impl AsyncWrite + Unpin,
    mut outbox: mpsc::UnboundedReceiver<Out>,
) -> io::Result<()> {
    let (mut stream, mut seat) = (BufWriter::new(stream), None::<Seat>);
    loop {
        let changed = async { seat.as_mut()?.changed.changed().await.ok() };
        let out = tokio::select! {
            biased;
            out = outbox.recv() => match out {
                Some(Out::Follow(next)) => {
                    seat = Some(next);
                    None
                }
                Some(answer) => Some(answer),
                None => return stream.shutdown().await,
            },
            Some(()) = changed => None,
        };
        let reason = seat.as_ref().and_then(|seat| seat.room.end.borrow().clone());
        if let Some(seat) = &seat {
            catch_up(&mut stream, seat).await?;
        }
        if let Some(Out::Answer(frame, _permit)) = out {
            write(&mut stream, frame).await?;
        }
        if let Some(reason) = reason {
            seat = None;
            write(&mut stream, Frame::Detached { reason }).await?;
        }
        stream.flush().await?;
    }
}

/// Only up to the change that is the last now, or a busy session would keep an answer waiting.
async fn catch_up(stream: &mut (impl AsyncWrite + Unpin), seat: &Seat) -> io::Result<()> {
    let end = seat.end();
    while let Some(unread) = seat.take(end) {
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
