//! Acts out what a user does at the terminal, and checks what they see.

use std::process::Command;
use std::time::Duration;

use pinion_test_support::{Screen, World};
use regex::Regex;
use rustix::process::Signal;

/// Longer than the time for which a request for consent takes no key.
const READING: Duration = Duration::from_millis(420);

/// Returns the exit code, all that was written, and the scrollback with the screen.
pub fn act_out(world: &World, command: Command, script: &str) -> Result<(Option<i32>, String, String), String> {
    let mut screen = Screen::start(command);
    // Until it has drawn, the terminal may not be in raw mode.
    screen.wait("a frame", |screen| screen.written().contains("\x1b[?2026l"))?;
    for line in script.lines().map(str::trim_start).filter(|line| !line.is_empty()) {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        let text = rest.replace("\\n", "\n").replace("\\r", "\r").replace("\\e", "\x1b").replace("\\x1d", "\x1d");
        match verb {
            "type" => screen.write(&text),
            "send" => screen.write(&format!("{text}\r")),
            "paste" => screen.write(&format!("\x1b[200~{text}\x1b[201~")),
            "press" => rest.split(' ').for_each(|key| screen.write(&code_of(key))),
            "see" => screen.wait(line, |screen| screen.text().contains(&text))?,
            "miss" => screen.wait(line, |screen| !screen.text().contains(&text))?,
            "match" => {
                let pattern = Regex::new(rest).unwrap();
                screen.wait(line, |screen| pattern.is_match(&screen.text()))?;
            }
            "read" => {
                screen.wait(line, |screen| screen.text().contains(&text)).map(|()| std::thread::sleep(READING))?
            }
            "resize" => rest
                .split_once(' ')
                .map(|(columns, rows)| screen.resize(columns.parse().unwrap(), rows.parse().unwrap()))
                .unwrap(),
            "signal" => screen.signal(Signal::from_named_raw(rest.parse().unwrap()).unwrap()),
            "sh" => _ = crate::run::shell(world, rest)?,
            "restored" => screen.check_restored()?,
            "exit" => screen.wait(line, Screen::has_ended)?,
            _ => return Err(format!("`{line}` is nothing that a user does")),
        }
    }
    screen.wait("leaving", |screen| {
        screen.write(&code_of("ctrl+c"));
        std::thread::sleep(Duration::from_millis(60));
        screen.has_ended()
    })?;
    Ok((screen.end()?.code(), screen.written(), screen.history()))
}

/// As a terminal with kitty's keys sends it.
fn code_of(key: &str) -> String {
    let holds = |name| usize::from(key.contains(name));
    let modifiers = 1 + holds("shift+") + 2 * holds("alt+") + 4 * holds("ctrl+");
    let (number, end) = match key.rsplit('+').next().unwrap() {
        "enter" => (13, 'u'),
        "tab" => (9, 'u'),
        "escape" => (27, 'u'),
        "backspace" => (127, 'u'),
        "up" => (1, 'A'),
        "down" => (1, 'B'),
        "right" => (1, 'C'),
        "left" => (1, 'D'),
        "end" => (1, 'F'),
        "home" => (1, 'H'),
        "pageUp" => (5, '~'),
        "pageDown" => (6, '~'),
        letter => (letter.parse::<char>().unwrap() as u32, 'u'),
    };
    format!("\x1b[{number};{modifiers}{end}")
}
