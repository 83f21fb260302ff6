//! The live view of `/agents`: the tree of subagents, and one's conversation with a line to steer it.

use pinion_sdk::crew::{self, Member};
use pinion_sdk::tool::Result;
use pinion_sdk::ui::{Size, Surface, SurfaceEvent};

use crate::text;

const REFRESH_MS: u64 = 250;
const SHOWN_MESSAGES: u32 = 60;
const MAX_ROWS: usize = 30;

#[derive(Default)]
struct Panel {
    selected: usize,
    /// The subagent whose conversation is shown.
    opened: Option<String>,
    /// How many lines of that lie below the view.
    scrolled: usize,
    typed: String,
    /// Takes the place of the hints until the next key.
    notice: Option<String>,
}

pub fn run(surface: &Surface, opened: Option<String>) -> Result<()> {
    let (mut panel, mut size) = (Panel { opened, ..Panel::default() }, Size { columns: 80, rows: 24 });
    let (mut members, mut drawn) = (crew::members()?, Vec::new());
    loop {
        match surface.next(Some(REFRESH_MS)) {
            SurfaceEvent::Closed => return Ok(()),
            SurfaceEvent::Key(key) if key.name == "escape" && panel.opened.is_none() => return Ok(()),
            SurfaceEvent::Key(key) => {
                panel.notice = panel.press(&key.name, key.text, &members).unwrap_or_else(|it| Some(it.0))
            }
            SurfaceEvent::Paste(text) if panel.opened.is_some() => panel.typed += &text,
            SurfaceEvent::Resized(room) => size = room,
            _ => {}
        }
        members = crew::members()?;
        let lines = panel.lines(&members, size.columns as usize, (size.rows as usize).min(MAX_ROWS));
        if lines != drawn {
            surface.draw(&lines);
            drawn = lines;
        }
    }
}

impl Panel {
    /// Returns a notice, if the key has done something that does not show.
    fn press(&mut self, key: &str, text: Option<String>, members: &[Member]) -> Result<Option<String>> {
        let selected = members.get(self.selected).map(|member| member.name.clone());
        match (self.opened.clone(), key) {
            (opened, "ctrl+x") => opened.or(selected).map_or(Ok(()), |name| crew::stop(&name))?,
            (None, "up") => self.selected = self.selected.saturating_sub(1),
            (None, "down") => self.selected += 1,
            (None, "enter") => (self.opened, self.scrolled) = (selected, 0),
            (None, _) => {}
            (Some(_), "escape") => (self.opened, self.typed) = (None, String::new()),
            (Some(_), "up") => self.scrolled += 1,
            (Some(_), "down") => self.scrolled = self.scrolled.saturating_sub(1),
            (Some(_), "backspace") => _ = self.typed.pop(),
            (Some(name), "enter") => {
                crew::send(&name, &self.typed)?;
                (self.typed, self.scrolled) = (String::new(), 0);
                return Ok(Some("Sent. It reads that with its next request.".into()));
            }
            (Some(_), _) => self.typed.extend(text),
        }
        Ok(None)
    }

    fn lines(&mut self, members: &[Member], columns: usize, rows: usize) -> Vec<String> {
        let hint = |keys: &str| format!("\x1b[2m{}\x1b[0m", self.notice.as_deref().unwrap_or(keys));
        self.selected = self.selected.min(members.len().saturating_sub(1));
        self.opened.take_if(|name| members.iter().all(|member| member.name != *name));
        let Some(member) = members.iter().find(|member| Some(&member.name) == self.opened.as_ref()) else {
            let (room, mark) = (rows.saturating_sub(1).max(1), |at| if at == self.selected { '›' } else { ' ' });
            let all =
                members.iter().enumerate().map(|(at, member)| format!("{} {}", mark(at), plain(&text::line(member))));
            let shown = all.skip((self.selected + 1).saturating_sub(room)).take(room);
            return shown.chain([hint("enter opens · ctrl+x stops · esc closes")]).collect();
        };
        let messages = crew::messages(&member.name, SHOWN_MESSAGES).unwrap_or_default();
        let all =
            text::transcript(&messages).into_iter().chain(Some(member.reason.clone()).filter(|it| !it.is_empty()));
        let (all, room): (Vec<_>, _) =
            (all.flat_map(|line| wrapped(&plain(&line), columns)).collect(), rows.saturating_sub(3));
        self.scrolled = self.scrolled.min(all.len().saturating_sub(room));
        let shown = &all[..all.len() - self.scrolled];
        let head = format!("\x1b[1m{}\x1b[0m", plain(text::line(member).trim_start()));
        let typed = wrapped(&format!("❯ {}▏", plain(&self.typed)), columns).pop().unwrap_or_default();
        let foot = [typed, hint("enter sends · ↑↓ scrolls · ctrl+x stops · esc goes back")];
        [&[head], &shown[shown.len().saturating_sub(room)..], &foot].concat()
    }
}

/// A subagent's words must not bring their own styles.
fn plain(line: &str) -> String {
    line.replace(char::is_control, " ")
}

fn wrapped(line: &str, columns: usize) -> Vec<String> {
    Vec::from_iter(line.chars()).chunks(columns.max(1)).map(String::from_iter).collect()
}
