//! A session that runs in a terminal, and that the server's clients can join.
//!
//! After the welcome the roles are turned round: the server sends orders, and the terminal sends lists of records.

use std::sync::Arc;

use pinion_rpc::{Ending, Input, Record, Sink};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncWriteExt, ReadHalf, WriteHalf};

use super::hosted::HostedSession;
use super::registry::Registry;
use crate::protocol::{Frame, VERSION};
use crate::transport::Stream;
use crate::wire::{self, Frames, MAX_REPLY_BYTES};

/// What the server tells the terminal.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Clients can now find the session.
    Listed,
    Run(Box<Input>),
    /// A client has stopped the session.
    Stop,
}

/// Ends the session for its clients, however the connection ends.
struct FinishGuard(Arc<HostedSession>);

impl Drop for FinishGuard {
    fn drop(&mut self) {
        self.0.finish(None);
    }
}

pub async fn host(registry: &Registry, mut frames: Frames<ReadHalf<Stream>>, mut writer: WriteHalf<Stream>) {
    let (hosted, mut commands) = HostedSession::new(registry.listeners.clone());
    let _finishing = FinishGuard(hosted.clone());
    frames.allow(MAX_REPLY_BYTES);
    let welcome = async {
        send(&mut writer, &Frame::Welcome { version: VERSION }).await?;
        // The first list holds all that a snapshot needs.
        apply(&hosted, frames.next().await.ok()??);
        hosted.touch(None);
        registry.adopt(&hosted).await.ok()?;
        send(&mut writer, &Order::Listed).await
    };
    let Some(()) = welcome.await else { return };
    let reading = async {
        while let Some(records) = frames.next().await.ok()? {
            apply(&hosted, records);
        }
        Some(())
    };
    let writing = async {
        let mut ending = hosted.ending.subscribe();
        loop {
            let input = tokio::select! {
                input = commands.recv() => input?,
                _ = async { ending.wait_for(|ending| *ending == Some(Ending::Abort)).await.map(drop) } => break,
            };
            send(&mut writer, &Order::Run(input.into())).await?;
        }
        send(&mut writer, &Order::Stop).await
    };
    tokio::select! {
        _ = reading => {}
        _ = writing => {}
    }
}

fn apply(hosted: &HostedSession, records: Vec<Record>) {
    for record in records {
        match record {
            Record::Event(event) => hosted.events(&[event]),
            record => hosted.record(record),
        }
    }
}

async fn send(writer: &mut WriteHalf<Stream>, frame: &impl Serialize) -> Option<()> {
    writer.write_all(&wire::encode(frame, MAX_REPLY_BYTES).ok()?).await.ok()
}
