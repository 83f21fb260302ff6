//! Ctrl+R: the prompts of this run, and of this folder's recent sessions.

use std::collections::HashSet;

use anyhow::Result;
use pinion::{Options, Sessions};
use pinion_tui::{Choice, List, Role};

use crate::modes::terminal::actions::SEARCH_HISTORY;
use crate::modes::terminal::app::Chat;
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::output::one_line;

const MAX_SESSIONS: usize = 30;
const SEARCHED_CHARS: usize = 2000;
const CAPTION_ROWS: usize = 4;

/// The newest first.
fn saved_prompts(options: &Options) -> pinion::Result<Vec<String>> {
    let sessions = Sessions::new(options)?;
    let prompts_of = |listed: pinion::tree::store::Listed| sessions.read(&listed.location).ok()?.prompts().ok();
    Ok(sessions
        .here()?
        .into_iter()
        .take(MAX_SESSIONS)
        .filter_map(prompts_of)
        .flat_map(|prompts| prompts.into_iter().rev())
        .collect())
}

pub async fn search_history(chat: &Chat) -> Result<()> {
    let (mut prompts, options) = (chat.state().editor.history().collect::<Vec<_>>(), chat.options());
    let (mut older, mut has_all) = (tokio::task::spawn_blocking(move || saved_prompts(&options)), !chat.link.is_near());
    let choices = |prompts: &mut Vec<String>| {
        let mut seen = HashSet::new();
        prompts.retain(|prompt| seen.insert(prompt.clone()));
        prompts.iter().map(|prompt| Choice::new(one_line(prompt, SEARCHED_CHARS), "")).collect()
    };
    let mut dialog = chat.show(Panel::new("Earlier prompts").searching(List::in_order(choices(&mut prompts)), ""));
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
                (Answer::Cancelled, _) => return Ok(()),
                (Answer::Confirmed, Some(index)) => {
                    chat.state().editor.set_text(&prompts[index]);
                    return Ok(());
                }
                (Answer::Action(_), Some(index)) => {
                    let next = dialog.panel().list.as_ref().and_then(|list| list.shown().iter().copied().find(|other| *other > index));
                    dialog.panel().select(next);
                }
                _ => {}
            },
        }
    }
}
