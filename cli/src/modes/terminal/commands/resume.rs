//! `/resume` and `-r`.

use std::rc::Rc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use pinion::tree::Overview;
use pinion::tree::store::Listed;
use pinion::{Options, Sessions};
use pinion_rpc::Command;
use pinion_tui::keys::actions::COMPLETE;
use pinion_tui::{Choice, List, Role};
use tokio::sync::mpsc;

use crate::modes::terminal::actions::*;
use crate::modes::terminal::app::{App, Chat};
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::footer::{counted, shortened};
use crate::modes::terminal::opening::switch;
use crate::output::one_line;

/// Of a session's prompts, this much can be searched.
const SEARCHED_CHARS: usize = 4000;

struct Saved {
    listed: Listed,
    name: Option<String>,
    first_prompt: String,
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

pub async fn resume(chat: &Chat, wanted: &str) -> Result<()> {
    let current = chat.status().location.clone();
    let session = if wanted.is_empty() {
        chat.ensure_near("/resume with no id")?;
        pick_session(chat, Some(&current)).await?
    } else {
        Some(wanted.into())
    };
    if let Some(session_path) = session.filter(|session| *session != current) {
        switch(chat, Command::SwitchSession { session_path }).await?;
    }
    Ok(())
}

/// Reads them in another thread, the last used first, for as long as somebody listens.
fn read_all(options: Options, is_everywhere: bool) -> mpsc::UnboundedReceiver<pinion::Result<Saved>> {
    let (found, heard) = mpsc::unbounded_channel();
    let read = |sessions: &Sessions, listed: Listed| {
        let mut tree = sessions.read(&listed.location)?;
        let Overview { name, first_prompt, messages, .. } = Overview::of(&mut tree)?;
        let prompts = one_line(&tree.prompts()?.join(" "), SEARCHED_CHARS);
        Ok(Saved { listed, name, first_prompt: one_line(&first_prompt, 200), prompts, messages })
    };
    tokio::task::spawn_blocking(move || {
        let listed = Sessions::new(&options)
            .and_then(|all| Ok((if is_everywhere { all.everywhere() } else { all.here() }?, all)));
        match listed {
            Ok((listed, all)) => listed.into_iter().try_for_each(|one| found.send(read(&all, one)).map_err(drop)),
            Err(error) => found.send(Err(error)).map_err(drop),
        }
    });
    heard
}

/// Returns its location.
pub async fn pick_session(app: &Rc<App>, current: Option<&str>) -> Result<Option<String>> {
    let (mut view, mut all, mut shown) = (View::default(), Vec::<Saved>::new(), Vec::new());
    let panel = Panel::new("")
        .searching(List::in_order(Vec::new()), "")
        .confirming("opens")
        .with_key(COMPLETE, "other folders");
    let panel = panel
        .with_key(RENAME, "names")
        .with_key(DELETE, "deletes")
        .with_key(TOGGLE_NAMED, "named")
        .with_key(TOGGLE_SORT, "order");
    let (mut dialog, mut reading, mut is_reading, mut found) =
        (app.show(panel), read_all(app.options(), false), true, Vec::new());
    loop {
        dialog.panel().title = view.title(is_reading);
        tokio::select! {
            biased;
            count = reading.recv_many(&mut found, usize::MAX), if is_reading => {
                is_reading = count > 0;
                all.extend(found.drain(..).filter_map(|read| read.map_err(|error| app.fail(error)).ok()));
            }
            answer = dialog.next(&[TOGGLE_PATH, DELETE_UNLESS_TYPING]) => match (answer, dialog.selected().map(|place| shown[place])) {
                (Answer::Cancelled, _) => return Ok(None),
                (Answer::Confirmed, Some(index)) => return Ok(Some(all.swap_remove(index).listed.location)),
                (Answer::Action(COMPLETE), _) => {
                    view.is_everywhere ^= true;
                    (all, reading, is_reading) = (Vec::new(), read_all(app.options(), view.is_everywhere), true);
                }
                (Answer::Action(TOGGLE_NAMED), _) => view.is_only_named ^= true,
                (Answer::Action(TOGGLE_SORT), _) => view.is_by_start ^= true,
                (Answer::Action(TOGGLE_PATH), _) => view.shows_paths ^= true,
                (Answer::Action(RENAME), Some(index)) => rename(app, &mut all[index], current).await.unwrap_or_else(|error| app.fail(error)),
                (Answer::Action(action), Some(index)) if action == DELETE || dialog.typed().is_empty() => {
                    match delete(app, &all[index], current).await {
                        Ok(is_gone) => _ = is_gone.then(|| all.remove(index)),
                        Err(error) => app.fail(error),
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
        let (kind, place) = (
            if self.is_only_named { "Named sessions" } else { "Sessions" },
            if self.is_everywhere { "all folders" } else { "this folder" },
        );
        format!(
            "{kind} of {place}{}{}",
            if self.is_by_start { ", by their start" } else { "" },
            if is_reading { "…" } else { "" }
        )
    }

    fn choice(&self, Saved { listed, name, first_prompt, prompts, messages }: &Saved, current: Option<&str>) -> Choice {
        let detail = match self {
            Self { shows_paths: true, .. } => shortened(listed.location.as_ref(), 70),
            Self { is_everywhere: true, .. } => shortened(listed.header.cwd.as_ref(), 30),
            _ => name.as_ref().map(|_| first_prompt.clone()).unwrap_or_default(),
        };
        let age = if current == Some(&listed.location) { "open".into() } else { age(listed.modified) };
        let title = name.as_ref().unwrap_or(first_prompt);
        Choice {
            aside: format!("{} · {age:>4}", counted(*messages, "message")),
            keywords: format!(
                "{title} {} {} {prompts}",
                listed.header.id,
                if self.is_everywhere { &listed.header.cwd } else { "" }
            ),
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

async fn rename(app: &Rc<App>, saved: &mut Saved, current: Option<&str>) -> Result<()> {
    let Some(name) =
        app.ask(Panel::new("Name that session").editing(saved.name.as_deref().unwrap_or_default(), "No name")).await
    else {
        return Ok(());
    };
    match app.chat().filter(|_| current == Some(&saved.listed.location)) {
        Some(chat) => super::session::set_name(&chat, &name).await?,
        None => Sessions::new(&app.options())?.rename(&saved.listed.location, &name)?,
    }
    saved.name = Some(name.trim().to_owned()).filter(|name| !name.is_empty());
    Ok(())
}

/// Returns whether it is gone.
async fn delete(app: &Rc<App>, saved: &Saved, current: Option<&str>) -> Result<bool> {
    ensure!(current != Some(&saved.listed.location), "That session is the open one. Leave it with /new first.");
    let panel = Panel::new("Delete this session for good?")
        .saying(Role::Text, saved.name.as_ref().unwrap_or(&saved.first_prompt));
    let is_wanted =
        app.choose(panel.choosing(vec![Choice::new("No", ""), Choice::new("Yes, delete it", "")])).await == Some(1);
    if is_wanted {
        Sessions::new(&app.options())?.remove(&saved.listed.location)?;
    }
    Ok(is_wanted)
}
