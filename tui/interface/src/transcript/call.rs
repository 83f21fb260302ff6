//! A tool call, or a shell command of the user's.

use std::time::Duration;

use pinion::types::{BashExecution, Content, ToolOutput, one_line, subject};
use pinion_text::{counted, duration};
use pinion_widgets::text::{hang, paragraphs, wrap};
use pinion_widgets::{Role, Row, Run};
use serde_json::{Value, json};

use super::{Format, output};

/// The arguments, by tool, that the head leaves out because the output shows them better.
const SHOWN_BELOW: [(&str, &str); 2] = [("write", "content"), ("edit", "edits")];
const FOLDED_HEAD_ROWS: usize = 3;
const FOLDED_VALUE_CHARS: usize = 60;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stage {
    /// The model has sent this many bytes of the arguments.
    Arriving(usize),
    #[default]
    Waiting,
    Running,
    Ended,
    NeverRun,
}

#[derive(Default, PartialEq)]
pub struct Call {
    pub id: String,
    pub(super) name: String,
    pub(super) arguments: Value,
    pub(super) stage: Stage,
    pub output: ToolOutput,
    pub(super) duration_ms: u64,
    /// A remark after the head, such as the call that the tool's plugin is making.
    pub(super) remark: String,
    pub(super) is_users: bool,
}

impl Call {
    pub fn of_user(command: &str, is_private: bool) -> Self {
        Self {
            name: if is_private { "!!" } else { "!" }.into(),
            arguments: json!({"command": command}),
            stage: Stage::Running,
            is_users: true,
            ..Self::default()
        }
    }

    /// Returns an id for a command of the user's. No model's call has such an id.
    pub fn shell_id(number: u64) -> String {
        format!("\0{number}")
    }

    /// Ends a command of the user's.
    pub fn end_as(&mut self, execution: Option<&BashExecution>) {
        self.stage = if execution.is_some() { Stage::Ended } else { Stage::NeverRun };
        if let Some(execution) = execution {
            self.output =
                ToolOutput { is_error: execution.exit_code != Some(0), ..ToolOutput::text(&execution.output) };
            self.remark = match execution.exit_code {
                _ if execution.cancelled => "stopped".into(),
                Some(code) if code != 0 => format!("exit code {code}"),
                _ => String::new(),
            };
        }
    }

    pub(super) fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Ended | Stage::NeverRun)
    }

    pub(super) fn rows(&self, format: &Format) -> Vec<Row> {
        let theme = &format.theme;
        let (mark, role) = match self.stage {
            Stage::Ended if self.output.is_error => ("✗ ", Role::Error),
            Stage::Ended => ("● ", Role::Success),
            Stage::Running => ("○ ", Role::Accent),
            _ => ("○ ", Role::Dim),
        };
        let gutter = Run::new("  │ ", theme.fg(Role::BorderMuted));
        let output = output::rows(self, format.inner().saturating_sub(2), format);
        let body = output.into_iter().map(|row| row.with_prefix(gutter.clone()));
        // Unfolded, the user sees what really ran.
        let own = self.output.details.as_ref().filter(|_| !format.is_unfolded);
        let own = own.and_then(|details| format.laid_out(&details["view"]["head"], format.inner()));
        let own = own.filter(|rows| !rows.is_empty());
        let head = own.map_or_else(|| self.head(format), |rows| format.folded(rows, FOLDED_HEAD_ROWS));
        hang(Run::new(mark, theme.fg(role)), head).into_iter().chain(body).collect()
    }

    fn lines_read(&self) -> Option<usize> {
        match &self.output.content[..] {
            [Content::Text { text }] if self.name == "read" && !self.output.is_error => {
                // A part of a file ends with a note for the model.
                let is_note = |last: &str| last.starts_with("[Line") && last.ends_with(']');
                Some(
                    text.rsplit_once("\n\n")
                        .filter(|(_, last)| is_note(last))
                        .map_or(&**text, |it| it.0)
                        .lines()
                        .count(),
                )
            }
            _ => None,
        }
    }

    fn head(&self, format: &Format) -> Vec<Row> {
        let (theme, (main, about)) = (&format.theme, subject(&self.arguments).unwrap_or_default());
        let muted = |text: String| Run::new(text, theme.fg(Role::Muted));
        let inside = about.strip_prefix(&format.workspace).and_then(|rest| rest.strip_prefix('/'));
        let mut lines = inside.filter(|rest| main == "path" && !rest.is_empty()).unwrap_or(about).lines();
        let mut runs =
            vec![Run::new(&self.name, theme.fg(if self.is_users { Role::BashMode } else { Role::ToolTitle }).bold())];
        runs.extend(lines.next().map(|first| Run::new(format!(" {first}"), theme.fg(Role::Text))));

        let shows_all = format.is_unfolded && (self.output.is_error || self.stage == Stage::NeverRun);
        let is_extra = |(name, value): &(&String, &Value)| {
            *name != main && !value.is_null() && (shows_all || !SHOWN_BELOW.contains(&(&self.name, name)))
        };
        let mut below: Vec<_> =
            lines.flat_map(|line| wrap(vec![Run::new(line, theme.fg(Role::Text))], format.inner())).collect();
        for (name, value) in self.arguments.as_object().into_iter().flatten().filter(is_extra) {
            let value = value.as_str().map_or_else(|| value.to_string(), Into::into);
            if format.is_unfolded && value.len() > FOLDED_VALUE_CHARS {
                below.extend(paragraphs(&format!("{name}: {value}"), theme.fg(Role::Muted), format.inner()));
            } else {
                runs.push(muted(format!("  {name}: {}", one_line(&value, FOLDED_VALUE_CHARS))));
            }
        }
        let arrived = if let Stage::Arriving(bytes @ 1000..) = self.stage { Some(bytes) } else { None };
        let remarks = [
            matches!(self.stage, Stage::NeverRun).then(|| "not run".into()),
            arrived.map(|bytes| format!("{} kB so far", bytes / 1000)),
            self.lines_read().map(|count| counted(count, "line")),
            (self.duration_ms >= 1000).then(|| duration(Duration::from_millis(self.duration_ms))),
            Some(self.remark.clone()).filter(|remark| !remark.is_empty()),
        ];
        runs.extend(remarks.into_iter().flatten().map(|remark| Run::new(format!(" · {remark}"), theme.fg(Role::Dim))));
        format.folded([wrap(runs, format.inner()), below].concat(), FOLDED_HEAD_ROWS)
    }
}
