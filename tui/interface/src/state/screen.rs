//! The terminal, and lending it to the shell or to a program of the user's.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use anyhow::{Context, Result};
use pinion_widgets::Terminal;
use tokio::sync::watch;

use crate::config::UiConfig;
use crate::state::EventQueue;

const SETUP_FAILED: &str = "Cannot set up the terminal";

/// Who has the terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Pinion,
    /// The shell has it until the process is continued.
    Shell,
    /// The user's editor or command has it.
    Program,
}

pub struct Screen {
    pub terminal: RefCell<Terminal>,
    /// The columns and rows of the last frame.
    pub size: watch::Sender<(u16, u16)>,
    holder: Cell<Holder>,
    events: Arc<EventQueue>,
}

impl Screen {
    pub fn open(config: &UiConfig, events: Arc<EventQueue>) -> Result<Self> {
        let terminal = Terminal::open(config.capabilities, config.is_fullscreen()).context(SETUP_FAILED)?;
        let size = watch::Sender::new(terminal.size());
        Ok(Self { terminal: terminal.into(), size, holder: Holder::Pinion.into(), events })
    }

    pub fn is_ours(&self) -> bool {
        self.holder.get() == Holder::Pinion
    }

    /// Stalls `reading` from the moment the terminal is lent, so that it takes no key that is meant for a program.
    pub async fn while_ours<T>(&self, reading: impl Future<Output = T>) -> T {
        let mut reading = pin!(reading);
        std::future::poll_fn(|context| if self.is_ours() { reading.as_mut().poll(context) } else { Poll::Pending })
            .await
    }

    /// Gives the terminal to the shell, and calls `stop`. Returns false if there is no shell.
    pub fn suspend(&self, stop: impl FnOnce()) -> bool {
        let has_shell = Terminal::can_suspend();
        if has_shell {
            self.lend(Holder::Shell);
            stop();
        }
        has_shell
    }

    /// Answers SIGCONT.
    pub fn resume(&self) {
        if self.holder.get() != Holder::Program {
            self.take_back();
        }
    }

    pub fn lend(&self, to: Holder) {
        if self.is_ours() {
            self.holder.set(to);
            self.terminal.borrow_mut().leave();
            // The loop has to learn that no frame is due.
            self.events.request_frame();
        }
    }

    pub fn take_back(&self) {
        self.holder.set(Holder::Pinion);
        let is_fullscreen = self.terminal.borrow().is_fullscreen;
        self.enter(is_fullscreen);
    }

    /// Sets the terminal up anew. The interface ends if that fails.
    pub fn enter(&self, is_fullscreen: bool) {
        let entered = self.terminal.borrow_mut().enter(is_fullscreen);
        entered.unwrap_or_else(|cause| self.events.exit(Err(cause).context(SETUP_FAILED)));
        self.events.request_frame();
    }
}
