//! Turns the bytes that a terminal sends into input, however they are cut.

use std::collections::VecDeque;
use std::time::Duration;

use termina::escape::csi::{Csi, Mode};
use termina::escape::osc::{ColorOrQuery, DynamicColorNumber, Osc};
use termina::event::MouseButton::Left;
use termina::event::MouseEventKind::{Down, Drag, ScrollDown, ScrollUp, Up};
use termina::event::{KeyCode, KeyEventKind, Modifiers, MouseEvent};
use termina::{Event, Parser};

use crate::Appearance;
use crate::keys::Key;

const ESCAPE: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const CTRL_C: [&[u8]; 3] = [b"\x03", b"\x1b[99;5u", b"\x1b[27;5;99~"];
const LONE_ESCAPE_WAIT: Duration = Duration::from_millis(40);
const SEQUENCE_WAIT: Duration = Duration::from_millis(500);

/// What the user did, or what the terminal answered.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A key.
    Key(Key),
    /// Pasted text, with LF line ends.
    Paste(String),
    /// The mouse's left button, or its wheel.
    Mouse(MouseEvent),
    /// The window is in front again.
    Focused,
    /// What the terminal's background is like.
    Background(Appearance),
    /// The terminal has gone from dark to light, or back.
    AppearanceChanged,
    /// The terminal can report keys in kitty's way.
    HasKittyKeys,
    /// The terminal has answered all that it is going to.
    Answered,
}

/// Holds a sequence that has begun until the rest comes.
#[derive(Default)]
pub struct Decoder {
    parser: Parser,
    /// The start of what the parser holds.
    begun: Vec<u8>,
    /// Another escape came just before that. With an arrow key it is how some terminals say Alt.
    is_prefixed: bool,
    ready: VecDeque<Input>,
}

impl Decoder {
    /// Takes more bytes.
    pub fn feed(&mut self, bytes: &[u8]) {
        const MAX_BEGUN_BYTES: usize = 32;
        // The end of a paste can get lost, and must not take the keyboard with it.
        let bytes = if self.begun.starts_with(PASTE_START) && CTRL_C.contains(&bytes) { PASTE_END } else { bytes };
        for &byte in bytes {
            if byte == ESCAPE && self.begun == [ESCAPE] {
                self.end_prefix();
                self.is_prefixed = true;
                continue;
            }
            // This is xterm's form of a key with modifiers, which the parser knows only in kitty's.
            let xterm_key = self.begun.strip_prefix(b"\x1b[27;").filter(|_| byte == b'~').map(String::from_utf8_lossy);
            if let Some((modifiers, code)) = xterm_key.as_deref().and_then(|numbers| numbers.split_once(';')) {
                self.parser = Parser::default();
                self.parser.parse(format!("\x1b[{code};{modifiers}u").as_bytes(), true);
            } else {
                self.parser.parse(&[byte], true);
            }
            // The parser drops what it does not know, and says nothing.
            if byte == ESCAPE && !self.begun.starts_with(PASTE_START) && !self.begun.starts_with(b"\x1b]") {
                self.begun.clear();
            }
            if self.begun.len() < MAX_BEGUN_BYTES {
                self.begun.push(byte);
            }
            self.collect();
        }
    }

    /// Returns how long to wait for the rest of what has begun. A paste can take as long as it likes.
    pub fn timeout(&self) -> Option<Duration> {
        match &self.begun[..] {
            [ESCAPE] => Some(LONE_ESCAPE_WAIT),
            [ESCAPE, ..] if !self.begun.starts_with(PASTE_START) => Some(SEQUENCE_WAIT),
            _ => None,
        }
    }

    /// Stops waiting for the rest of a sequence. What came was Esc, or Alt with a key that sequences begin with.
    pub fn flush(&mut self) {
        self.end_prefix();
        let meant = match self.begun[..] {
            [ESCAPE] => "\x1b[27u".into(),
            [ESCAPE, key] => format!("\x1b[{key};3u"),
            _ => String::new(),
        };
        self.parser = Parser::default();
        self.parser.parse(meant.as_bytes(), true);
        self.begun.clear();
        self.collect();
    }

    /// Takes out the next whole input.
    pub fn pop(&mut self) -> Option<Input> {
        self.ready.pop_front()
    }

    fn end_prefix(&mut self) {
        self.ready
            .extend(std::mem::take(&mut self.is_prefixed).then(|| Key::named("escape")).flatten().map(Input::Key));
    }

    fn collect(&mut self) {
        while let Some(mut event) = self.parser.pop() {
            if let Event::Key(key) = &mut event
                && matches!(key.code, KeyCode::Up | KeyCode::Down | KeyCode::Left | KeyCode::Right)
                && std::mem::take(&mut self.is_prefixed)
            {
                key.modifiers |= Modifiers::ALT;
            }
            self.end_prefix();
            let is_control_code = self.begun.last().is_some_and(u8::is_ascii_control);
            self.begun.clear();
            self.ready.extend(input_of(event, is_control_code));
        }
    }
}

fn input_of(event: Event, is_control_code: bool) -> Option<Input> {
    Some(match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => Input::Key(Key::of(key, is_control_code)?),
        Event::Paste(text) => Input::Paste(text.replace("\r\n", "\n").replace('\r', "\n")),
        Event::Mouse(mouse) => match mouse.kind {
            Down(Left) | Drag(Left) | Up(Left) | ScrollUp | ScrollDown => Input::Mouse(mouse),
            _ => return None,
        },
        Event::FocusIn => Input::Focused,
        Event::Osc(Osc::ChangeDynamicColors(DynamicColorNumber::TextBackgroundColor, colors)) => {
            let ColorOrQuery::Color(color) = colors.first()? else { return None };
            Input::Background(Appearance::of_background(color.red, color.green, color.blue))
        }
        Event::Csi(Csi::Mode(Mode::ReportTheme(_))) => Input::AppearanceChanged,
        Event::Csi(Csi::Keyboard(_)) => Input::HasKittyKeys,
        Event::Csi(Csi::Device(_)) => Input::Answered,
        _ => return None,
    })
}
