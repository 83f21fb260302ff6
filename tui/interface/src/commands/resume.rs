//! `/resume` and `-r`.

use std::time::SystemTime;

use anyhow::{Result, ensure};
use pinion::tree::store::{Listed, Overview};
use pinion::types::one_line;
use pinion::{Options, Sessions};
use pinion_rpc::Command;
use pinion_text::counted;
use pinion_widgets::keys::actions::COMPLETE;
use pinion_widgets::{Choice, List, Role};
use tokio::sync::mpsc;

use crate::config::actions::*;
use crate::format::shortened;
use crate::session::Session;
use crate::state::{Panel, Reaction, Ui};

/// Of a session's prompts, this much can be searched.
const SEARCHED_CHARS: usize = 4000;

struct Saved {
    listed: Listed,
    name: Option<String>,
    first_prompt: String,
    last_prompt: String,
    prompts: String,
    messages: usize,
}

#[derive(Default)]
struct View {
    is_everywhere: bool,
    is_only_named: bool,
    is_by_start: bool,
    shows_paths: bool,
}

pub async fn resume(ui: &Ui, session: &Session, wanted: &str) -> Result<()> {
    let current = session.status().location.clone();
    let chosen = if wanted.is_empty() {
        session.ensure_local("/resume with no id")?;
        pick_session(ui, Some(session)).await?
    } else {
        Some(wanted.into())
    };
    if let Some(session_path) = chosen.filter(|chosen| *chosen != current) {
        session.switch(Command::SwitchSession { session_path }).await?;
    }
    Ok(())
}

/// Reads the sessions in another thread, the last used first, for as long as somebody listens.
fn read_all(options: Options, is_everywhere: bool) -> mpsc::UnboundedReceiver<pinion::Result<Saved>> {
    let (found, heard) = mpsc::unbounded_channel();
    let read = |sessions: &Sessions, listed: Listed| {
        let mut tree = sessions.read(&listed.location)?;
        let Overview { name, first_prompt, messages, .. } = Overview::of(&mut tree)?;
        let all = pinion::tree::store::prompts(&mut tree)?;
        let (prompts, last_prompt) =
            (one_line(&all.join(" "), SEARCHED_CHARS), one_line(all.last().map_or("", |it| it), 200));
        Ok(Saved { listed, name, first_prompt: one_line(&first_prompt, 200), last_prompt, prompts, messages })
    };
    tokio::task::spawn_blocking(move || {
        let listed =
            options.sessions().and_then(|all| Ok((if is_everywhere { all.everywhere() } else { all.here() }?, all)));
        match listed {
            Ok((listed, all)) => listed.into_iter().try_for_each(|one| found.send(read(&all, one)).map_err(drop)),
            Err(error) => found.send(Err(error)).map_err(drop),
        }
    });
    heard
}

/// Asks for a saved session, and returns its location.
pub async fn pick_session(ui: &Ui, open: Option<&Session>) -> Result<Option<String>> {
    let location = open.map(|open| open.status().location.clone());
    let current = location.as_deref();
    let (mut view, mut all, mut shown) = (View::default(), Vec::<Saved>::new(), Vec::<usize>::new());
    let mut panel = Panel::new("").searching(List::in_order(Vec::new()), "").confirming("opens");
    panel.hints.extend([(COMPLETE, "other folders"), (RENAME, "names"), (DELETE, "deletes")]);
    panel.hints.extend([(TOGGLE_NAMED, "named"), (TOGGLE_SORT, "order")]);
    let (mut dialog, mut reading, mut is_reading, mut found) =
        (ui.dialogs.show(panel), read_all(ui.settings.options(), false), true, Vec::new());
    loop {
        dialog.panel().title = view.title(is_reading);
        let selected = dialog.selected().and_then(|place| all.get(*shown.get(place)?));
        let preview = selected.map(|saved| (Role::Muted, format!("Last prompt: {}", saved.last_prompt)));
        dialog.panel().caption = (preview.into_iter().collect(), 2);
        tokio::select! {
            biased;
            count = reading.recv_many(&mut found, usize::MAX), if is_reading => {
                is_reading = count > 0;
                all.extend(found.drain(..).filter_map(|read| read.map_err(|error| ui.events.error(error)).ok()));
            }
            answer = dialog.next(&[TOGGLE_PATH, DELETE_UNLESS_TYPING]) => match (answer, dialog.selected().map(|place| shown[place])) {
                (Reaction::Cancelled, _) => return Ok(None),
                (Reaction::Confirmed, Some(index)) => return Ok(Some(all.swap_remove(index).listed.location)),
                (Reaction::Action(COMPLETE), _) => {
                    view.is_everywhere ^= true;
                    (all, reading, is_reading) = (Vec::new(), read_all(ui.settings.options(), view.is_everywhere), true);
                }
                (Reaction::Action(TOGGLE_NAMED), _) => view.is_only_named ^= true,
                (Reaction::Action(TOGGLE_SORT), _) => view.is_by_start ^= true,
                (Reaction::Action(TOGGLE_PATH), _) => view.shows_paths ^= true,
                (Reaction::Action(RENAME), Some(index)) => rename(ui, &mut all[index], open).await.unwrap_or_else(|error| ui.events.error(error)),
                (Reaction::Action(action), Some(index)) if action == DELETE || dialog.typed().is_empty() => {
                    match delete(ui, &all[index], current).await {
                        Ok(is_gone) => _ = is_gone.then(|| all.remove(index)),
                        Err(error) => ui.events.error(error),
                    }
                }
                _ => continue,
            },
        }
        shown = (0..all.len()).filter(|index| all[*index].name.is_some() || !view.is_only_named).collect();
        if view.is_by_start {
            shown.sort_by_key(|index| std::cmp::Reverse(&all[*index].listed.header.timestamp));
        }
        dialog.panel().set_choices(shown.iter().map(|index| view.choice(&all[*index], current)).collect());
    }
}

impl View {
    fn title(&self, is_reading: bool) -> String {
        let kind = if self.is_only_named { "Named sessions" } else { "Sessions" };
        let place = if self.is_everywhere { "all folders" } else { "this folder" };
        let order = if self.is_by_start { ", by start time" } else { "" };
        format!("{kind} of {place}{order}{}", if is_reading { "…" } else { "" })
    }

    fn choice(
        &self,
        Saved { listed, name, first_prompt, last_prompt, prompts, messages }: &Saved,
        current: Option<&str>,
    ) -> Choice {
        let detail = match self {
            Self { shows_paths: true, .. } => shortened(listed.location.as_ref(), 70),
            Self { is_everywhere: true, .. } => shortened(listed.header.cwd.as_ref(), 30),
            _ if listed.header.parent_session.is_some() => format!("fork: {last_prompt}"),
            _ => name.as_ref().map(|_| first_prompt.clone()).unwrap_or_default(),
        };
        let age = if current == Some(&listed.location) { "open".into() } else { age(listed.modified) };
        let title = name.as_ref().unwrap_or(first_prompt);
        let folder = if self.is_everywhere { &listed.header.cwd } else { "" };
        Choice {
            aside: format!("{} · {age:>4}", counted(*messages, "message")),
            keywords: format!("{title} {} {folder} {prompts}", listed.header.id),
            ..Choice::new(title, detail)
        }
    }
}

fn age(time: SystemTime) -> String {
    match time.elapsed().unwrap_or_default().as_secs() / 60 {
        0 => "now".into(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..1440 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

async fn rename(ui: &Ui, saved: &mut Saved, open: Option<&Session>) -> Result<()> {
    let panel = Panel::new("Rename session").editing(saved.name.as_deref().unwrap_or_default(), "No name");
    let Some(name) = ui.dialogs.ask(panel).await else { return Ok(()) };
    match open.filter(|open| open.status().location == saved.listed.location) {
        Some(open) => super::sessions::set_name(open, &name).await?,
        None => ui.settings.options().sessions()?.rename(&saved.listed.location, &name)?,
    }
    saved.name = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
    Ok(())
}

/// Deletes a session if the user agrees. Returns whether it is gone.
async fn delete(ui: &Ui, saved: &Saved, current: Option<&str>) -> Result<bool> {
    ensure!(current != Some(&saved.listed.location), "Cannot delete the current session. Run /new first.");
    let title = saved.name.as_ref().unwrap_or(&saved.first_prompt);
    let panel = Panel::new("Delete this session permanently?").saying(Role::Text, title);
    let is_wanted = ui.dialogs.choose(panel.listing(&["No", "Yes, delete it"])).await == Some(1);
    if is_wanted {
        ui.settings.options().sessions()?.remove(&saved.listed.location)?;
    }
    Ok(is_wanted)
}
