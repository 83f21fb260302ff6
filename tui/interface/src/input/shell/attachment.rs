//! The real terminal while it is attached to the user's shell.

use std::io::{self, Write};

use pinion_widgets::Keyboard;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

/// Leaves the alternate screen, and turns off the modes of a program that is left while it runs.
const RESET: &str = "\x1b[?1047l\x1b[?1l\x1b>\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[<u\x1b[m\r\n";

/// The real terminal in raw mode, which passes all keys and codes through.
pub struct Attachment {
    keyboard: Keyboard,
    before: Termios,
}

impl Attachment {
    pub fn new() -> io::Result<Self> {
        let (keyboard, before) = (Keyboard::new()?, tcgetattr(io::stdin())?);
        let mut raw = before.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self { keyboard, before })
    }

    pub async fn typed(&mut self) -> io::Result<Vec<u8>> {
        self.keyboard.next_bytes().await
    }

    pub fn show(&self, output: &[u8]) {
        let mut stdout = io::stdout().lock();
        // The event loop notices a terminal that is gone.
        _ = stdout.write_all(output).and_then(|()| stdout.flush());
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.show(RESET.as_bytes());
        _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.before);
    }
}
