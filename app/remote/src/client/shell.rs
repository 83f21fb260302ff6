//! The user's own shell on the other machine.

use std::sync::Arc;

use pinion_agent::async_trait;
use pinion_machine::{Shell, ShellLine, ShellState};

use super::connection::Connection;
use super::escapes::StringFilter;
use super::process::LOST;
use crate::channel::{Channel, Event, Signal, Stream};
use crate::protocol::{Fault, Request};

pub(super) struct RemoteShell {
    connection: Arc<Connection>,
    channel: Channel,
    state: ShellState,
    size: Option<(u16, u16)>,
    filter: StringFilter,
}

impl RemoteShell {
    pub async fn start(connection: Arc<Connection>, line: ShellLine) -> Result<Self, Fault> {
        if *connection.state.borrow() != super::connection::State::Up {
            return Err(connection.unreachable());
        }
        let channel = connection.open_channel();
        connection.call::<()>(Request::Shell { channel: channel.sender.id, line }).await?;
        Ok(Self { connection, channel, state: ShellState::default(), size: None, filter: StringFilter::default() })
    }
}

#[async_trait]
impl Shell for RemoteShell {
    async fn next(&mut self) -> Vec<u8> {
        match self.channel.receiver.next().await {
            Some(Event::Data(_, output)) => return self.filter.pass(&output),
            Some(Event::Shell(state)) => self.state = state,
            Some(_) => {}
            None if self.state.is_finished => std::future::pending().await,
            None => {
                let exit_code = self.state.exit_code.or(Some(LOST));
                self.state = ShellState { exit_code, is_finished: true, ..self.state };
                return format!("\r\n[It has ended, because {}.]\r\n", self.connection.unreachable()).into();
            }
        }
        Vec::new()
    }

    fn state(&mut self) -> ShellState {
        self.state
    }

    async fn type_in(&mut self, keys: &[u8]) {
        self.channel.sender.send(Stream::Main, keys.into()).await;
    }

    fn resize(&mut self, size: (u16, u16)) {
        if self.size.replace(size) != Some(size) {
            self.channel.sender.tell(Event::Signal(Signal::Resize(size)));
        }
    }

    fn redraw(&self) {
        self.channel.sender.tell(Event::Signal(Signal::Redraw));
    }

    async fn stop(&mut self) {
        self.channel.sender.tell(Event::Signal(Signal::Kill));
    }
}
