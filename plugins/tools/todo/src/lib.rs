//! The `todo` tool. The list is kept in the session, so it follows forks, rewinds and resumes.

use pinion_sdk::hooks::{Hooks, Verdict};
use pinion_sdk::tool::{Call, Output, Result, Tool};
use pinion_sdk::{session, ui};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const ENTRY_KIND: &str = "list";
const WIDGET_ROWS: usize = 5;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Doing,
    Done,
}

#[derive(Deserialize, Serialize)]
struct Item {
    text: String,
    status: Status,
}

#[derive(Default, Deserialize, Serialize)]
struct List {
    items: Vec<Item>,
}

impl List {
    fn lines(&self) -> impl Iterator<Item = String> {
        self.items.iter().map(|Item { text, status }| {
            let mark = match status {
                Status::Open => ' ',
                Status::Doing => '>',
                Status::Done => 'x',
            };
            format!("[{mark}] {}", text.split_whitespace().collect::<Vec<_>>().join(" "))
        })
    }

    fn progress(&self) -> String {
        format!("{} of {} done", self.items.iter().filter(|item| item.status == Status::Done).count(), self.items.len())
    }

    fn first_unfinished(&self) -> Option<usize> {
        self.items.iter().position(|item| item.status != Status::Done)
    }

    /// A subagent's list is not shown, since it would replace its parent's.
    fn show(&self) -> Result<()> {
        if !session::is_subagent()? {
            let rows =
                |first| [self.progress()].into_iter().chain(self.lines().skip(first).take(WIDGET_ROWS)).collect();
            ui::set_widget("list", self.first_unfinished().map(rows));
        }
        Ok(())
    }
}

impl Tool for List {
    fn run(self, _: &Call) -> Result<Output> {
        session::append(ENTRY_KIND, &self)?;
        self.show()?;
        let lines: Vec<_> = self.lines().collect();
        let view = json!({"type": "lines", "folded": [self.progress()], "unfolded": lines, "head": ["todo"]});
        Ok(Output::text(format!("{}.", self.progress())).with_details(json!({"view": view})))
    }
}

impl Hooks for List {
    fn event(name: &str, _: Value) -> Result<Verdict<Value>> {
        let list: Self = session::own_entries(ENTRY_KIND, 1)?.pop().unwrap_or_default();
        Ok(match name {
            "compaction_summary" if list.first_unfinished().is_some() => Verdict::Change(
                json!({"append": format!("Your to-do list:\n{}", Vec::from_iter(list.lines()).join("\n"))}),
            ),
            "session_start" if list.items.is_empty() => Verdict::Pass,
            _ => list.show().map(|()| Verdict::Pass)?,
        })
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: List, hooks: List }
