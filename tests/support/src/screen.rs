//! A program in a pseudo-terminal, and what a terminal would show of it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use crate::world::TIMEOUT;

const SCROLLBACK_ROWS: usize = 10_000;
/// Modes that the parser does not keep, each as it is turned on and off.
const SWITCHES: [(&str, &str); 4] =
    [("\x1b[>5u", "\x1b[<u"), ("\x1b[?1004h", "\x1b[?1004l"), ("\x1b[?2026h", "\x1b[?2026l"), ("\x1b[?7l", "\x1b[?7h")];
/// As a terminal with kitty's keys and a dark background answers.
const ANSWERS: [(&str, &str); 3] =
    [("\x1b]11;?", "\x1b]11;rgb:1111/1111/1111\x1b\\"), ("\x1b[?u", "\x1b[?0u"), ("\x1b[c", "\x1b[?62c")];

struct Output {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

/// The program is killed when this is dropped.
pub struct Screen {
    child: Child,
    terminal: File,
    output: Arc<Mutex<Output>>,
    reader: std::thread::JoinHandle<()>,
}

impl Screen {
    /// Starts it as the leader of a session on a terminal of 100 by 30.
    #[allow(unsafe_code)]
    pub fn start(mut command: Command) -> Self {
        let terminal = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        rustix::io::fcntl_setfd(&terminal, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&terminal).and_then(|()| pty::unlockpt(&terminal)).unwrap();
        let device = pty::ptsname(&terminal, Vec::new()).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let open = || rustix::fs::open(&device, flags, rustix::fs::Mode::empty()).unwrap();
        command.stdin(open()).stdout(open()).stderr(open()).env("TERM", "xterm-256color");
        let take_terminal =
            || Ok(rustix::process::setsid().and_then(|_| rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()))?);
        // SAFETY: it makes two system calls, and allocates nothing.
        unsafe { command.pre_exec(take_terminal) };
        tcsetwinsize(&terminal, Winsize { ws_row: 30, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let output = Arc::new(Mutex::new(Output {
            parser: vt100::Parser::new(cells(30), cells(100), SCROLLBACK_ROWS),
            bytes: Vec::new(),
        }));
        let (child, own, shared) = (command.spawn().unwrap(), terminal.try_clone().unwrap(), output.clone());
        Self { child, terminal, output, reader: std::thread::spawn(move || emulate(own, &shared)) }
    }

    /// Sends bytes as the keyboard would.
    pub fn write(&self, text: &str) {
        _ = (&self.terminal).write_all(text.as_bytes());
    }

    /// Changes the size.
    pub fn resize(&self, columns: u16, rows: u16) {
        self.output.lock().unwrap().parser.screen_mut().set_size(cells(rows), cells(columns));
        tcsetwinsize(&self.terminal, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    /// Signals the program.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// What is on the screen.
    pub fn text(&self) -> String {
        self.output.lock().unwrap().parser.screen().contents()
    }

    /// The scrollback and the screen.
    pub fn history(&self) -> String {
        let mut screen = self.output.lock().unwrap().parser.screen().clone();
        screen.set_scrollback(usize::MAX);
        let depth = screen.scrollback();
        let top_row = |back| {
            screen.set_scrollback(back);
            screen.rows(0, u16::MAX).next().unwrap_or_default() + "\n"
        };
        (1..=depth).rev().map(top_row).collect::<String>() + &self.text()
    }

    /// All that the program wrote.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().bytes).into()
    }

    /// An error has the screen in it.
    pub fn wait(&self, what: &str, mut condition: impl FnMut(&Self) -> bool) -> Result<(), String> {
        let start = Instant::now();
        loop {
            let has_ended = self.has_ended();
            if condition(self) {
                return Ok(());
            }
            if has_ended || start.elapsed() > *TIMEOUT {
                return Err(format!("`{what}` did not come true on this screen:\n{}", self.text()));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Whether nothing has the terminal open any more.
    pub fn has_ended(&self) -> bool {
        self.reader.is_finished()
    }

    /// Waits for the end. It is an error if the terminal is not as it was found.
    pub fn end(&mut self) -> Result<ExitStatus, String> {
        self.wait("exit", Self::has_ended)?;
        self.check_restored().map(|()| self.child.wait().unwrap())
    }

    /// It is an error if the terminal is not as it was found.
    pub fn check_restored(&self) -> Result<(), String> {
        let (written, screen) = (self.written(), self.output.lock().unwrap().parser.screen().clone());
        let left_on = [
            (
                "raw mode",
                !tcgetattr(&self.terminal).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO),
            ),
            ("the alternate screen", screen.alternate_screen()),
            ("a hidden cursor", screen.hide_cursor()),
            ("bracketed paste", screen.bracketed_paste()),
            ("the mouse", screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None),
        ];
        let switches = SWITCHES.map(|(on, off)| (on, written.rfind(on) > written.rfind(off)));
        left_on
            .into_iter()
            .chain(switches)
            .find(|(_, is_on)| *is_on)
            .map_or(Ok(()), |(what, _)| Err(format!("{what:?} was left on")))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn cells(count: u16) -> std::num::NonZero<u16> {
    count.try_into().unwrap()
}

fn emulate(mut terminal: File, output: &Mutex<Output>) {
    let mut buffer = [0; 65536];
    // Linux ends a terminal's output with an error.
    while let Ok(count @ 1..) = terminal.read(&mut buffer) {
        let (mut output, text) = (output.lock().unwrap(), String::from_utf8_lossy(&buffer[..count]));
        // The parser does not know the code that clears the scrollback.
        let rest = buffer[..count].windows(4).rposition(|code| code == b"\x1b[3J");
        if let Some(at) = rest {
            output.parser.process(&buffer[..at]);
            let ((rows, columns), modes) =
                (output.parser.screen().size(), output.parser.screen().input_mode_formatted());
            output.parser = vt100::Parser::new(rows, columns, SCROLLBACK_ROWS);
            output.parser.process(modes.as_bytes());
        }
        output.parser.process(&buffer[rest.unwrap_or(0)..count]);
        output.bytes.extend(&buffer[..count]);
        ANSWERS
            .iter()
            .filter(|(question, _)| text.contains(question))
            .for_each(|(_, answer)| _ = terminal.write_all(answer.as_bytes()));
    }
}
