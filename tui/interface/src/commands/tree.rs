//! `/tree`.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use pinion::tree::Entry;
use pinion_console::messages::local_time_ms;
use pinion_rpc::Command;
use pinion_rpc::answer::Answer;
use pinion_widgets::keys::Action;
use pinion_widgets::keys::actions::CONFIRM;
use pinion_widgets::{Choice, Editor, List, Role, Row, Run, Style, Theme};

use super::outline::{self, Line, Node, NodeKind};
use crate::config::actions::*;
use crate::config::settings::{FILTERS, SKIP_SUMMARY, TREE_FILTER};
use crate::session::{Session, answer};
use crate::state::{Dialogs, Panel, Ui};

/// The key for each filter, in the order of [`FILTERS`].
const FILTER_KEYS: [&Action; 5] = [FILTER_DEFAULT, FILTER_NO_TOOLS, FILTER_USER, FILTER_LABELED, FILTER_ALL];

struct View {
    nodes: Vec<Node>,
    /// An index into [`FILTERS`].
    filter: usize,
    folded: HashSet<usize>,
    shows_times: bool,
    lines: Vec<Line>,
}

pub async fn tree(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let filter = FILTERS.iter().position(|name| *name == ui.settings.config().word(TREE_FILTER)).unwrap_or(0);
    let panel = Panel::new("Session tree").searching(List::in_order(Vec::new()), "").confirming("jumps");
    let panel = panel.with_key(EDIT_LABEL, "labels").with_key(NEXT_FILTER, "filters").with_key(FOLD_OR_UP, "folds");
    let mut dialog = ui.dialogs.show(panel);
    let read = answer!(session.work("Reading the session", Command::GetOutline), Answer::GetOutline(read) => read);
    let (leaf, nodes) = (read.leaf.filter(|leaf| *leaf < read.entries.len()), outline::nodes(read));
    let is_place = |node: &Node| node.kind != NodeKind::Bookkeeping;
    ensure!(nodes.iter().any(is_place), "The session is empty. Send a prompt first.");
    let (mut view, mut wanted) =
        (View { nodes, filter, folded: HashSet::new(), shows_times: false, lines: Vec::new() }, leaf);
    let here = outline::nearest(&view.nodes, leaf, is_place);
    loop {
        view.show(&mut dialog.panel(), wanted, &ui.settings.config().theme);
        let Some(action) = dialog.action(&[BRANCHING, &[COPY]].concat()).await else { return Ok(()) };
        let place = dialog.selected();
        wanted = place.map(|place| view.lines[place].node).or(wanted);
        match (action, place.zip(wanted)) {
            (CONFIRM, Some((_, index))) => {
                let node = &view.nodes[index];
                if wanted == here && node.kind != NodeKind::Prompt {
                    ui.activity.flash("Already at this point.");
                    return Ok(());
                }
                if let Some((summarize, what_matters)) = ask_for_summary(ui).await {
                    drop(dialog);
                    return go_to(ui, session, &node.id, summarize, what_matters).await;
                }
            }
            (EDIT_LABEL, Some((_, index))) => label(&ui.dialogs, session, &mut view.nodes[index]).await?,
            (COPY, Some((_, index))) => copy(ui, session, &view.nodes[index].id).await?,
            (FOLD_OR_UP | UNFOLD_OR_DOWN, Some((place, _))) => {
                wanted = Some(view.fold_or_jump(place, action == FOLD_OR_UP))
            }
            (TOGGLE_TIMES, _) => view.shows_times ^= true,
            (NEXT_FILTER, _) => view.filter = (view.filter + 1) % FILTERS.len(),
            (PREVIOUS_FILTER, _) => view.filter = (view.filter + FILTERS.len() - 1) % FILTERS.len(),
            _ if let Some(filter) = FILTER_KEYS.iter().position(|key| *key == action) => {
                view.filter = if view.filter == filter { 0 } else { filter };
            }
            _ => {}
        }
    }
}

impl View {
    fn is_shown(&self, node: &Node) -> bool {
        match FILTERS[self.filter] {
            "no-tools" => matches!(node.kind, NodeKind::Prompt | NodeKind::Reply),
            "user-only" => node.kind == NodeKind::Prompt,
            "labeled-only" => node.label.is_some(),
            "all" => true,
            _ => node.kind != NodeKind::Bookkeeping || node.label.is_some(),
        }
    }

    /// Fills the panel and selects `wanted`, or the nearest node above it that is shown.
    fn show(&mut self, panel: &mut Panel, wanted: Option<usize>, theme: &Theme) {
        self.lines = outline::lines(&self.nodes, |node| self.is_shown(node), &self.folded);
        let wanted = outline::nearest(&self.nodes, wanted, |node| self.is_shown(node));
        let filter = if self.filter > 0 { format!(": {}", FILTERS[self.filter]) } else { String::new() };
        panel.title = format!("Session tree{filter}");
        panel.set_choices(self.lines.iter().map(|line| self.choice(line, theme)).collect());
        panel.select(self.lines.iter().position(|line| Some(line.node) == wanted));
    }

    fn choice(&self, line: &Line, theme: &Theme) -> Choice {
        let Node { speaker: (speaker, role), text, label, unix_ms, is_active, .. } = &self.nodes[line.node];
        let activity = if *is_active { "• " } else { "  " };
        let mark = if self.folded.contains(&line.node) { "+ " } else { activity };
        let runs = [
            Run::new(&line.guides, theme.fg(Role::Dim)),
            Run::new(mark, theme.fg(Role::Accent)),
            Run::new(label.as_ref().map(|label| format!("[{label}] ")).unwrap_or_default(), theme.fg(Role::Warning)),
            Run::new(format!("{speaker}: "), theme.fg(*role)),
            Run::new(text, if *is_active { Style::new() } else { theme.fg(Role::Muted) }),
        ];
        let aside = if self.shows_times { local_time_ms(*unix_ms) } else { String::new() };
        let label = Row::from(runs);
        Choice { keywords: label.text(), label, aside, detail: String::new() }
    }

    /// Folds or unfolds a branch, or jumps to the next. Returns the node to select.
    fn fold_or_jump(&mut self, place: usize, is_upwards: bool) -> usize {
        let (line, (above, below)) = (&self.lines[place], self.lines.split_at(place));
        let target = match is_upwards {
            true if line.begins_branch && line.has_children && self.folded.insert(line.node) => None,
            true => above.iter().rfind(|other| other.begins_branch),
            false if self.folded.remove(&line.node) => None,
            false => below.iter().skip(1).find(|other| other.begins_branch).or(below.last()),
        };
        target.unwrap_or(line).node
    }
}

async fn label(dialogs: &Dialogs, session: &Session, node: &mut Node) -> Result<()> {
    let panel = Panel::new("Label").editing(node.label.as_deref().unwrap_or_default(), "No label");
    if let Some(label) = dialogs.ask(panel).await {
        node.label = Some(label.trim().to_owned()).filter(|label| !label.is_empty());
        session.command(Command::SetLabel { entry_id: node.id.clone(), label: node.label.clone() }).await?;
    }
    Ok(())
}

async fn copy(ui: &Ui, session: &Session, id: &str) -> Result<()> {
    let entry =
        answer!(session.command(Command::GetEntry { entry_id: id.into() }), Answer::GetEntry { entry } => entry);
    ui.copy(outline::describe(&serde_json::from_value::<Entry>(entry)?.body, &mut HashMap::new()).3);
    Ok(())
}

/// Asks whether to write a summary, and what matters in it. `None` goes back to the tree.
async fn ask_for_summary(Ui { settings, dialogs, .. }: &Ui) -> Option<(bool, Option<String>)> {
    if settings.config().is_on(SKIP_SUMMARY) {
        return Some((false, None));
    }
    let choices = ["No summary", "Summarise it", "Summarise it with instructions"];
    match dialogs.choose(Panel::new("Summarise the branch you are leaving?").listing(&choices)).await? {
        2 => Some((true, Some(dialogs.ask(Panel::new("Summary instructions").typing(Editor::default(), "")).await?))),
        choice => Some((choice == 1, None)),
    }
}

async fn go_to(ui: &Ui, session: &Session, id: &str, summarize: bool, what_matters: Option<String>) -> Result<()> {
    let command =
        Command::Navigate { entry_id: id.into(), summarize: Some(summarize), custom_instructions: what_matters };
    let moved = session.navigate(if summarize { "Summarising the branch" } else { "Switching branch" }, command).await;
    if let Ok(Answer::Navigate { text }) = &moved {
        ui.events.info("Continuing from this point.");
        ui.composer.edit().put_back(text.as_deref().unwrap_or_default());
    }
    session.after_holding(moved)
}
