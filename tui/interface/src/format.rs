//! Formats the short texts that several parts of the screen show.

use std::path::{Path, PathBuf};

use pinion_widgets::text::{hang, wrap};
use pinion_widgets::{Role, Row, Run, Style, Theme};

use crate::config::variable;

/// Formats a count of tokens, such as `200k`.
pub fn tokens(count: u64) -> String {
    pinion_text::tokens(count).replace('K', "k")
}

/// Formats a path with `~` for the home folder, and without its first folders if it is longer than `most`.
pub fn shortened(path: &Path, most: usize) -> String {
    if let Some((remote, path)) = pinion::Mirror::split(path) {
        return format!("{remote}:{}", without_start(&path.to_string_lossy(), most.saturating_sub(remote.len() + 1)));
    }
    let inside = Some(variable("HOME")).filter(|home| home.len() > 1).and_then(|home| path.strip_prefix(home).ok());
    let whole = inside.map_or(path.into(), |rest| Path::new("~").join(rest).components().collect::<PathBuf>());
    without_start(&whole.to_string_lossy(), most)
}

fn without_start(whole: &str, most: usize) -> String {
    if pinion_widgets::text::width(whole) <= most {
        return whole.into();
    }
    let ends = whole.match_indices('/').map(|(at, _)| format!("…{}", &whole[at..]));
    let forms: Vec<_> = [whole.to_string()].into_iter().chain(ends).collect();
    forms.into_iter().min_by_key(|form| pinion_widgets::text::width(form).max(most)).unwrap_or_default()
}

/// Names the plugin that something comes from.
pub fn badge(plugin: &str, theme: &Theme) -> Run {
    Run::new(format!("[plugin {plugin}]"), theme.fg(Role::CustomMessageLabel))
}

/// Wraps one paragraph, all of whose rows begin where its first word does.
pub fn indented(line: &str, style: Style, width: usize) -> Vec<Row> {
    let (indent, text) = line.split_at((line.len() - line.trim_start_matches(' ').len()).min(width / 2));
    hang(Run::raw(indent), wrap(vec![Run::new(text, style)], width - indent.len()))
}

/// Gives each line of a text its colour. From the first hunk header on, it is a unified diff.
pub fn with_diff_roles(text: &str) -> Vec<(Role, String)> {
    let mut is_diff = false;
    let with_role = |line: &str| {
        is_diff |= line.starts_with("@@ -");
        let role = match line.chars().next() {
            _ if !is_diff => Role::Text,
            Some('+') => Role::ToolDiffAdded,
            Some('-') => Role::ToolDiffRemoved,
            Some('@') => Role::Accent,
            _ => Role::ToolDiffContext,
        };
        (role, line.into())
    };
    text.lines().map(with_role).collect()
}
