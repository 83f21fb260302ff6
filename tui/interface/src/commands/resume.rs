//! `/resume` and `-r`.

use anyhow::{Result, anyhow, ensure};
use pinion_rpc::answer::Answer;
use pinion_rpc::{Command, SavedSession};
use pinion_text::counted;
use pinion_widgets::keys::actions::COMPLETE;
use pinion_widgets::{Choice, List, Role};
use tokio::sync::mpsc;

use crate::config::actions::*;
use crate::format::shortened;
use crate::session::{Session, answer};
use crate::state::{Panel, Reaction, Ui};

#[derive(Default)]
struct View {
    is_everywhere: bool,
    is_only_named: bool,
    is_by_start: bool,
    shows_paths: bool,
}

pub async fn resume(ui: &Ui, session: &Session, wanted: &str) -> Result<()> {
    let current = session.status().location.clone();
    let chosen = if wanted.is_empty() { pick_session(ui, Some(session)).await? } else { Some(wanted.into()) };
    if let Some(session_path) = chosen.filter(|chosen| *chosen != current) {
        session.switch(Command::SwitchSession { session_path }).await?;
    }
    Ok(())
}

/// Reads the sessions, the last used first, for as long as somebody listens. Those of a server come page by page.
fn read_all(ui: &Ui, open: Option<&Session>, is_everywhere: bool) -> mpsc::UnboundedReceiver<Result<SavedSession>> {
    let ((found, heard), options) = (mpsc::unbounded_channel(), ui.settings.options());
    let Some(session) = open.filter(|open| !open.is_local()) else {
        tokio::task::spawn_blocking(move || match SavedSession::read_all(&options, is_everywhere, 0) {
            Ok(mut all) => all.try_for_each(|read| found.send(read.map_err(Into::into)).map_err(drop)),
            Err(error) => found.send(Err(error.into())).map_err(drop),
        });
        return heard;
    };
    session.spawn(async move |_, session| {
        let mut skip = Some(0);
        while skip.is_some() && !found.is_closed() {
            let listing = session.command(Command::ListSavedSessions { everywhere: Some(is_everywhere), skip });
            let page =
                answer!(listing, Answer::ListSavedSessions { sessions, problems, next } => (sessions, problems, next));
            page.0
                .into_iter()
                .map(Ok)
                .chain(page.1.into_iter().map(|it| Err(anyhow!(it))))
                .for_each(|it| _ = found.send(it));
            skip = page.2;
        }
        Ok(())
    });
    heard
}

/// Asks for a saved session, and returns its location.
pub async fn pick_session(ui: &Ui, open: Option<&Session>) -> Result<Option<String>> {
    let location = open.map(|open| open.status().location.clone());
    let current = location.as_deref();
    let (mut view, mut all, mut shown) = (View::default(), Vec::<SavedSession>::new(), Vec::<usize>::new());
    let mut panel = Panel::new("").searching(List::in_order(Vec::new()), "").confirming("opens");
    panel.hints.extend([(COMPLETE, "other folders"), (RENAME, "names"), (DELETE, "deletes")]);
    panel.hints.extend([(TOGGLE_NAMED, "named"), (TOGGLE_SORT, "order")]);
    let (mut dialog, mut reading, mut is_reading, mut found) =
        (ui.dialogs.show(panel), read_all(ui, open, false), true, Vec::new());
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
                (Reaction::Confirmed, Some(index)) => return Ok(Some(all.swap_remove(index).location)),
                (Reaction::Action(COMPLETE), _) => {
                    view.is_everywhere ^= true;
                    (all, reading, is_reading) = (Vec::new(), read_all(ui, open, view.is_everywhere), true);
                }
                (Reaction::Action(TOGGLE_NAMED), _) => view.is_only_named ^= true,
                (Reaction::Action(TOGGLE_SORT), _) => view.is_by_start ^= true,
                (Reaction::Action(TOGGLE_PATH), _) => view.shows_paths ^= true,
                (Reaction::Action(RENAME), Some(index)) => rename(ui, &mut all[index], open).await.unwrap_or_else(|error| ui.events.error(error)),
                (Reaction::Action(action), Some(index)) if action == DELETE || dialog.typed().is_empty() => {
                    match delete(ui, &all[index], open).await {
                        Ok(is_gone) => _ = is_gone.then(|| all.remove(index)),
                        Err(error) => ui.events.error(error),
                    }
                }
                _ => continue,
            },
        }
        shown = (0..all.len()).filter(|index| all[*index].name.is_some() || !view.is_only_named).collect();
        if view.is_by_start {
            shown.sort_by_key(|index| std::cmp::Reverse(&all[*index].created));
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

    fn choice(&self, saved: &SavedSession, current: Option<&str>) -> Choice {
        let SavedSession { id, location, workspace, name, first_prompt, last_prompt, prompts, messages, .. } = saved;
        let detail = match self {
            Self { shows_paths: true, .. } => shortened(location.as_ref(), 70),
            Self { is_everywhere: true, .. } => shortened(workspace.as_ref(), 30),
            _ if saved.is_fork => format!("fork: {last_prompt}"),
            _ => name.as_ref().map(|_| first_prompt.clone()).unwrap_or_default(),
        };
        let age = if current == Some(location) { "open".into() } else { age(saved.modified) };
        let title = name.as_ref().unwrap_or(first_prompt);
        let folder = if self.is_everywhere { workspace } else { "" };
        Choice {
            aside: format!("{} · {age:>4}", counted(*messages, "message")),
            keywords: format!("{title} {id} {folder} {prompts}"),
            ..Choice::new(title, detail)
        }
    }
}

fn age(unix_ms: u64) -> String {
    match pinion::types::now_ms().saturating_sub(unix_ms) / 60_000 {
        0 => "now".into(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..1440 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

async fn rename(ui: &Ui, saved: &mut SavedSession, open: Option<&Session>) -> Result<()> {
    let panel = Panel::new("Rename session").editing(saved.name.as_deref().unwrap_or_default(), "No name");
    let Some(name) = ui.dialogs.ask(panel).await else { return Ok(()) };
    match open {
        Some(open) if open.status().location == saved.location => super::sessions::set_name(open, &name).await?,
        Some(open) => {
            _ = open.command(Command::RenameSession { location: saved.location.clone(), name: name.clone() }).await?
        }
        None => ui.settings.options().sessions()?.rename(&saved.location, &name)?,
    }
    saved.name = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
    Ok(())
}

/// Deletes a session if the user agrees. Returns whether it is gone.
async fn delete(ui: &Ui, saved: &SavedSession, open: Option<&Session>) -> Result<bool> {
    let is_open = open.is_some_and(|open| open.status().location == saved.location);
    ensure!(!is_open, "Cannot delete the current session. Run /new first.");
    let title = saved.name.as_ref().unwrap_or(&saved.first_prompt);
    let panel = Panel::new("Delete this session permanently?").saying(Role::Text, title);
    let is_wanted = ui.dialogs.choose(panel.listing(&["No", "Yes, delete it"])).await == Some(1);
    match open {
        _ if !is_wanted => {}
        Some(open) => _ = open.command(Command::DeleteSession { location: saved.location.clone() }).await?,
        None => ui.settings.options().sessions()?.remove(&saved.location)?,
    }
    Ok(is_wanted)
}
