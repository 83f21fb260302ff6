//! Ctrl+R: the prompts of this run, and of this folder's recent sessions.

use std::collections::HashSet;

use anyhow::Result;
use pinion::Options;
use pinion::tree::store;
use pinion::types::one_line;
use pinion_widgets::{Choice, List, Role};

use crate::config::actions::SEARCH_HISTORY;
use crate::session::Session;
use crate::state::{Panel, Reaction, Ui, as_prompt};

const MAX_SESSIONS: usize = 30;
const SEARCHED_CHARS: usize = 2000;
const CAPTION_ROWS: usize = 4;

/// Reads the prompts of recent sessions, the newest first.
fn saved_prompts(options: &Options) -> pinion::Result<Vec<String>> {
    let sessions = options.sessions()?;
    let prompts_of = |listed: store::Listed| store::prompts(&mut sessions.read(&listed.location).ok()?).ok();
    let recent = sessions.here()?.into_iter().take(MAX_SESSIONS);
    Ok(recent.filter_map(prompts_of).flat_map(|prompts| prompts.into_iter().rev()).map(|it| as_prompt(&it)).collect())
}

pub async fn search_history(ui: &Ui, session: &Session) -> Result<()> {
    let (mut prompts, options) = (ui.composer.get().editor.history().collect::<Vec<_>>(), ui.settings.options());
    let (mut older, mut has_all) = (tokio::task::spawn_blocking(move || saved_prompts(&options)), !session.is_local());
    let choices = |prompts: &mut Vec<String>| {
        let mut seen = HashSet::new();
        prompts.retain(|prompt| seen.insert(prompt.clone()));
        prompts.iter().map(|prompt| Choice::new(one_line(prompt, SEARCHED_CHARS), "")).collect()
    };
    let mut dialog = ui.dialogs.show(Panel::new("Prompt history").searching(List::in_order(choices(&mut prompts)), ""));
    loop {
        let lines = dialog.selected().into_iter().flat_map(|index| prompts[index].lines().take(CAPTION_ROWS));
        dialog.panel().caption =
            (lines.map(|line| (Role::Muted, one_line(line, SEARCHED_CHARS))).collect(), CAPTION_ROWS);
        tokio::select! {
            found = &mut older, if !has_all => {
                prompts.extend(found??);
                has_all = true;
                dialog.panel().set_choices(choices(&mut prompts));
            }
            answer = dialog.next(&[SEARCH_HISTORY]) => match (answer, dialog.selected()) {
                (Reaction::Cancelled, _) => return Ok(()),
                (Reaction::Confirmed, Some(index)) => {
                    ui.composer.edit().editor.set_text(&prompts[index]);
                    return Ok(());
                }
                (Reaction::Action(_), Some(index)) => {
                    let next = dialog.panel().list.as_ref().and_then(|list| list.shown().iter().copied().find(|other| *other > index));
                    dialog.panel().select(next);
                }
                _ => {}
            },
        }
    }
}
