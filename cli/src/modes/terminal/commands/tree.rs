//! `/tree`.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use pinion::tree::Entry;
use pinion_rpc::Command;
use pinion_rpc::answer::Answer as Reply;
use pinion_tui::keys::Action;
use pinion_tui::{Choice, Editor, List, Role, Row, Run, Style, Theme};

use super::outline::{self, Class, Line, Point};
use crate::modes::terminal::actions::*;
use crate::modes::terminal::app::{Chat, answer};
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::opening::move_on;
use crate::modes::terminal::settings::{FILTERS, SKIP_SUMMARY, TREE_FILTER};
use crate::modes::terminal::{outside, prompt};

/// In the order of [`FILTERS`].
const FILTER_KEYS: [&Action; 5] = [FILTER_DEFAULT, FILTER_NO_TOOLS, FILTER_USER, FILTER_LABELED, FILTER_ALL];

struct View {
    points: Vec<Point>,
    /// An index into [`FILTERS`].
    filter: usize,
    folded: HashSet<usize>,
    shows_times: bool,
    lines: Vec<Line>,
}

pub async fn tree(chat: &Chat, _: &str) -> Result<()> {
    let filter = FILTERS.iter().position(|name| *name == chat.look().word(TREE_FILTER)).unwrap_or(0);
    let panel = Panel::new("Session tree").searching(List::in_order(Vec::new()), "").confirming("goes there");
    let mut dialog =
        chat.show(panel.with_key(EDIT_LABEL, "labels").with_key(NEXT_FILTER, "filters").with_key(FOLD_OR_UP, "folds"));
    let read = answer!(chat.work("Reading the session", Command::GetOutline), Reply::GetOutline(read) => read);
    let (leaf, points) = (read.leaf.filter(|leaf| *leaf < read.entries.len()), outline::points(read));
    ensure!(
        points.iter().any(|point| point.class != Class::Bookkeeping),
        "There is nowhere to go yet. Send a prompt first."
    );
    let (mut view, mut wanted) =
        (View { points, filter, folded: HashSet::new(), shows_times: false, lines: Vec::new() }, leaf);
    let here = outline::nearest(&view.points, leaf, |point| point.class != Class::Bookkeeping);
    loop {
        view.show(&mut dialog.panel(), wanted, &chat.look().theme);
        let answer = loop {
            match dialog.next(&[BRANCHING, &[COPY]].concat()).await {
                Answer::Other => {}
                answer => break answer,
            }
        };
        let place = dialog.selected();
        wanted = place.map(|place| view.lines[place].point).or(wanted);
        match (answer, place.zip(wanted)) {
            (Answer::Cancelled, _) => return Ok(()),
            (Answer::Confirmed, Some((_, index))) => {
                let point = &view.points[index];
                if wanted == here && point.class != Class::Prompt {
                    chat.flash("The session is there already.");
                    return Ok(());
                }
                if let Some((summarize, instructions)) = ask_for_summary(chat).await {
                    drop(dialog);
                    return go_to(chat, &point.id, summarize, instructions).await;
                }
            }
            (Answer::Action(EDIT_LABEL), Some((_, index))) => label(chat, &mut view.points[index]).await?,
            (Answer::Action(COPY), Some((_, index))) => copy(chat, &view.points[index].id).await?,
            (Answer::Action(action @ (FOLD_OR_UP | UNFOLD_OR_DOWN)), Some((place, _))) => {
                wanted = Some(view.fold_or_jump(place, action == FOLD_OR_UP))
            }
            (Answer::Action(TOGGLE_TIMES), _) => view.shows_times ^= true,
            (Answer::Action(NEXT_FILTER), _) => view.filter = (view.filter + 1) % FILTERS.len(),
            (Answer::Action(PREVIOUS_FILTER), _) => view.filter = (view.filter + FILTERS.len() - 1) % FILTERS.len(),
            (Answer::Action(action), _) if let Some(filter) = FILTER_KEYS.iter().position(|key| *key == action) => {
                view.filter = if view.filter == filter { 0 } else { filter };
            }
            _ => {}
        }
    }
}

impl View {
    fn is_shown(&self, point: &Point) -> bool {
        match FILTERS[self.filter] {
            "no-tools" => matches!(point.class, Class::Prompt | Class::Reply),
            "user-only" => point.class == Class::Prompt,
            "labeled-only" => point.label.is_some(),
            "all" => true,
            _ => point.class != Class::Bookkeeping || point.label.is_some(),
        }
    }

    /// Selects `wanted`, or the nearest above it that is shown.
    fn show(&mut self, panel: &mut Panel, wanted: Option<usize>, theme: &Theme) {
        self.lines = outline::lines(&self.points, |point| self.is_shown(point), &self.folded);
        let wanted = outline::nearest(&self.points, wanted, |point| self.is_shown(point));
        panel.title = format!(
            "Session tree{}",
            if self.filter > 0 { format!(": {}", FILTERS[self.filter]) } else { String::new() }
        );
        panel.set_choices(self.lines.iter().map(|line| self.choice(line, theme)).collect());
        panel.select(self.lines.iter().position(|line| Some(line.point) == wanted));
    }

    fn choice(&self, line: &Line, theme: &Theme) -> Choice {
        let Point { speaker: (speaker, role), text, label, unix_ms, is_active, .. } = &self.points[line.point];
        let mark = match () {
            () if self.folded.contains(&line.point) => "+ ",
            () if *is_active => "• ",
            () => "  ",
        };
        let runs = [
            Run::new(&line.guides, theme.fg(Role::Dim)),
            Run::new(mark, theme.fg(Role::Accent)),
            Run::new(label.as_ref().map(|label| format!("[{label}] ")).unwrap_or_default(), theme.fg(Role::Warning)),
            Run::new(format!("{speaker}: "), theme.fg(*role)),
            Run::new(text, if *is_active { Style::new() } else { theme.fg(Role::Muted) }),
        ];
        let aside = if self.shows_times { crate::commands::local_time_ms(*unix_ms) } else { String::new() };
        let label = Row::from(runs);
        Choice { keywords: label.text(), label, aside, detail: String::new() }
    }

    /// Returns the point to select.
    fn fold_or_jump(&mut self, place: usize, is_upwards: bool) -> usize {
        let (line, (above, below)) = (&self.lines[place], self.lines.split_at(place));
        let target = match is_upwards {
            true if line.begins_branch && line.has_children && self.folded.insert(line.point) => None,
            true => above.iter().rfind(|other| other.begins_branch),
            false if self.folded.remove(&line.point) => None,
            false => below.iter().skip(1).find(|other| other.begins_branch).or(below.last()),
        };
        target.unwrap_or(line).point
    }
}

async fn label(chat: &Chat, point: &mut Point) -> Result<()> {
    if let Some(label) =
        chat.ask(Panel::new("Label").editing(point.label.as_deref().unwrap_or_default(), "No label")).await
    {
        point.label = Some(label.trim().to_owned()).filter(|label| !label.is_empty());
        chat.command(Command::SetLabel { entry_id: point.id.clone(), label: point.label.clone() }).await?;
    }
    Ok(())
}

async fn copy(chat: &Chat, id: &str) -> Result<()> {
    let entry = answer!(chat.command(Command::GetEntry { entry_id: id.into() }), Reply::GetEntry { entry } => entry);
    outside::copy(chat, outline::describe(&serde_json::from_value::<Entry>(entry)?.body, &mut HashMap::new()).3);
    Ok(())
}

/// Whether to write one, and what matters in it. `None` goes back to the tree.
async fn ask_for_summary(chat: &Chat) -> Option<(bool, Option<String>)> {
    if chat.look().is_on(SKIP_SUMMARY) {
        return Some((false, None));
    }
    let choices =
        ["No summary", "Summarise it", "Summarise it, and say what matters"].map(|label| Choice::new(label, ""));
    match chat.choose(Panel::new("Tell the model of the branch that you leave?").choosing(choices.into())).await? {
        2 => Some((true, Some(chat.ask(Panel::new("What matters?").typing(Editor::default(), "")).await?))),
        choice => Some((choice == 1, None)),
    }
}

async fn go_to(chat: &Chat, id: &str, summarize: bool, custom_instructions: Option<String>) -> Result<()> {
    let command = Command::Navigate { entry_id: id.into(), summarize: Some(summarize), custom_instructions };
    let moved = move_on(chat, if summarize { "Summarising the branch" } else { "Going there" }, command).await;
    if let Ok(Reply::Navigate { text }) = &moved {
        chat.tell("The session goes on from here.");
        prompt::put_back(chat, text.as_deref().unwrap_or_default());
    }
    prompt::after_holding(chat, moved)
}
