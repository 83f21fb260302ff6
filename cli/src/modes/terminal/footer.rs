//! The lines below the editor.

use std::io::Read;
use std::path::{Path, PathBuf};

use pinion::types::{UserMessage, text_of};
use pinion::{AgentSession, SandboxMode};
use pinion_tui::{Role, Row, Run, Theme};

use super::look::variable;
use crate::output::one_line;

/// What takes more than a glance to find out, and so is kept between frames.
pub struct Facts {
    pub folder: PathBuf,
    pub name: Option<String>,
    branch: Option<String>,
    context_tokens: u64,
    cost: f64,
    /// The start of each message that waits, with the name of its queue.
    pub queued: Vec<(&'static str, String)>,
}

impl Facts {
    pub fn of(session: &AgentSession) -> Self {
        let (folder, (steering, follow_ups)) = (session.options().workspace, session.agent().queued());
        let starts = |queue, messages: Vec<UserMessage>| {
            let typed = messages.into_iter().filter(|message| !message.is_from_host());
            typed.map(move |message| (queue, one_line(&text_of(&message.content.0), 300)))
        };
        let (name, spent) = session.with_tree(|tree, _| (tree.name().ok().flatten(), tree.spent().unwrap_or_default()));
        Self {
            branch: branch_in(&folder),
            folder,
            name,
            context_tokens: session.agent().context_tokens(),
            cost: spent.cost.total,
            queued: starts("steer", steering).chain(starts("then", follow_ups)).collect(),
        }
    }

    /// One row if it fits, and else two.
    pub fn rows(&self, session: &AgentSession, width: usize, theme: &Theme) -> Vec<Row> {
        let (setup, jobs, sandbox) = (session.agent().setup(), session.running_jobs(), session.sandbox_mode());
        let joined = |parts: Vec<Option<(String, Role)>>| {
            let runs: Vec<_> =
                parts.into_iter().flatten().map(|(text, role)| [Run::new(text, theme.fg(role))]).collect();
            Row::from(runs.join(&Run::new(" · ", theme.fg(Role::Dim))))
        };
        let percent = self.context_tokens.saturating_mul(100) / setup.model.context_window.max(1);
        let fullness = match percent {
            ..70 => Role::Muted,
            70..90 => Role::Warning,
            _ => Role::Error,
        };
        let place = |cells: usize| {
            let branch = self.branch.as_ref().map(|branch| format!(" ({branch})")).unwrap_or_default();
            let folder = shortened(&self.folder, cells.saturating_sub(branch.len()));
            joined(vec![Some((folder + &branch, Role::Muted)), self.name.clone().map(|name| (name, Role::Text))])
        };
        let model = joined(vec![
            Some((setup.model.reference(), Role::Text)),
            setup.model.reasoning.then(|| (format!("thinking {}", setup.thinking.level), Role::Muted)),
        ]);
        let guard = joined(vec![
            Some((format!("sandbox {sandbox}"), if sandbox == SandboxMode::Off { Role::Error } else { Role::Muted })),
            (jobs > 0).then(|| (counted(jobs, "job"), Role::Accent)),
        ]);
        let usage = joined(vec![
            Some((format!("{percent}% of {}", tokens(setup.model.context_window)), fullness)),
            Some((dollars(self.cost), Role::Muted)),
        ]);
        let both =
            |one: &Row, other: &Row| Row::from([&*one.runs, &other.runs].join(&Run::new(" · ", theme.fg(Role::Dim))));
        let (left, right) = (both(&place(usize::MAX), &guard), both(&model, &usage));
        if left.width() + right.width() + 4 <= width {
            return vec![left.against(right, width)];
        }
        let model = model.cut(width * 2 / 3);
        vec![place(width.saturating_sub(model.width() + 2)).against(model, width), guard.against(usage, width)]
    }
}

/// Such as `200k`.
pub fn tokens(count: u64) -> String {
    crate::output::tokens(count).replace('K', "k")
}

pub fn dollars(cost: f64) -> String {
    format!("${cost:.*}", if cost > 0.0 && cost < 0.1 { 3 } else { 2 })
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// With `~` for the home folder, and without its first folders if it is longer than `most`.
pub fn shortened(path: &Path, most: usize) -> String {
    let inside = Some(variable("HOME")).filter(|home| home.len() > 1).and_then(|home| path.strip_prefix(home).ok());
    let whole = inside.map_or(path.into(), |rest| Path::new("~").join(rest).components().collect::<PathBuf>());
    let whole = whole.to_string_lossy();
    let ends = whole.match_indices('/').map(|(at, _)| format!("…{}", &whole[at..]));
    let forms: Vec<_> = [whole.to_string()].into_iter().chain(ends).collect();
    forms.iter().find(|form| pinion_tui::text::width(form) <= most).or(forms.last()).cloned().unwrap_or_default()
}

/// It reads git's files itself, since running git would run what the repository configures.
fn branch_in(folder: &Path) -> Option<String> {
    let first_line = |path: &Path| {
        let file = std::fs::File::open(Some(path).filter(|path| path.is_file())?).ok()?;
        Some(std::io::read_to_string(file.take(4096)).ok()?.lines().next()?.trim().to_owned())
    };
    let root = folder.ancestors().find(|folder| folder.join(".git").exists())?;
    let linked = first_line(&root.join(".git")).and_then(|line| Some(root.join(line.strip_prefix("gitdir:")?.trim())));
    let head = first_line(&linked.unwrap_or_else(|| root.join(".git")).join("HEAD"))?;
    match head.strip_prefix("ref: refs/heads/") {
        // A repository that keeps its references in a reftable has this in place of the name.
        Some(".invalid") => None,
        Some(branch) => Some(branch.into()),
        None => head.get(..7).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).map(Into::into),
    }
}
