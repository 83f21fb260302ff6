//! Turns the terminal's modes on and off. What is on is global, because a panic on any thread has to undo it.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use signal_hook::consts::SIGABRT;

use super::keyboard::has_input;

pub(super) const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";
/// Saves the title, and turns on bracketed pastes, focus, changes of appearance, and keys with all their modifiers.
const ON: &str = "\x1b[22;2t\x1b[?2004h\x1b[?1004h\x1b[?2031h\x1b[>4;2m";
const OFF: &str = "\x1b[>4m\x1b[?2031l\x1b[?1004l\x1b[?2004l\x1b[23;2t\x1b[m\x1b[?7h\x1b[?25h\x1b[?2026l";
/// Turns on the alternate screen, and the mouse's buttons, wheel and dragging.
const FULLSCREEN_ON: &str = "\x1b[?1049h\x1b[?1002h\x1b[?1006h";
const FULLSCREEN_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1049l";
/// Every terminal answers the second question, so its answer marks the end of the others.
const ASK_KEYS_AND_DEVICE: &str = "\x1b[?u\x1b[c";
const DRAIN_QUIET: Duration = Duration::from_millis(20);
const DRAIN_LIMIT: Duration = Duration::from_millis(300);

struct SavedModes {
    before: Termios,
    is_fullscreen: bool,
    has_kitty_keys: bool,
    /// In inline mode, how far it is from the cursor to a free row.
    rows_below: usize,
}

impl SavedModes {
    fn resets(&self) -> impl Iterator<Item = &'static str> {
        let (screen, times) = if self.is_fullscreen { (FULLSCREEN_OFF, 1) } else { ("\r\n", self.rows_below) };
        [if self.has_kitty_keys { "\x1b[<u" } else { "" }, OFF].into_iter().chain(std::iter::repeat_n(screen, times))
    }
}

static SAVED_MODES: Mutex<Option<SavedModes>> = Mutex::new(None);

fn saved() -> MutexGuard<'static, Option<SavedModes>> {
    SAVED_MODES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn send(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

pub(super) fn enter(is_fullscreen: bool) -> io::Result<()> {
    let before = tcgetattr(io::stdin())?;
    let mut raw = before.clone();
    raw.make_raw();
    *saved() = Some(SavedModes { before, is_fullscreen, has_kitty_keys: false, rows_below: 0 });
    tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
    send(&[if is_fullscreen { FULLSCREEN_ON } else { "" }, ON, ASK_BACKGROUND, ASK_KEYS_AND_DEVICE].concat())
}

pub(super) fn use_kitty_keys() -> io::Result<()> {
    let is_new = saved().as_mut().is_some_and(|saved| !std::mem::replace(&mut saved.has_kitty_keys, true));
    // This asks for unambiguous keys, each with its shifted form.
    if is_new { send("\x1b[>5u") } else { Ok(()) }
}

pub(super) fn set_rows_below(rows: usize) {
    saved().iter_mut().for_each(|saved| saved.rows_below = rows);
}

/// Puts the terminal back as it was, if it is not. Any thread can call this.
pub fn restore() {
    let Some(saved) = saved().take() else { return };
    _ = send(&saved.resets().collect::<String>());
    // Answers and mouse reports that are on their way would be typed into the shell.
    let start = Instant::now();
    while start.elapsed() < DRAIN_LIMIT
        && has_input(DRAIN_QUIET)
        && rustix::io::read(io::stdin(), &mut [0; 1024]).is_ok_and(|count| count > 0)
    {}
    _ = tcsetattr(io::stdin(), OptionalActions::Now, &saved.before);
}

/// Restores the terminal from a signal handler, so it neither allocates nor waits for a lock.
fn restore_at_once() {
    if let Ok(Some(saved)) = SAVED_MODES.try_lock().as_deref() {
        saved.resets().for_each(|codes| _ = rustix::io::write(rustix::stdio::stdout(), codes.as_bytes()));
        _ = tcsetattr(rustix::stdio::stdin(), OptionalActions::Flush, &saved.before);
    }
}

/// A panic ends the process, since nothing could be seen of what went on. A full stack or heap ends it by SIGABRT.
#[allow(unsafe_code)]
pub(super) fn restore_on_crash() {
    const PANIC_EXIT: i32 = 101;
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let abort = || {
            restore_at_once();
            _ = signal_hook::low_level::emulate_default_handler(SIGABRT);
        };
        // SAFETY: the handler makes only system calls that are safe in one, and cannot panic.
        _ = unsafe { signal_hook::low_level::register(SIGABRT, abort) };
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(PANIC_EXIT);
        }));
    });
}
