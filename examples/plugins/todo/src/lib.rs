//! A to-do list that is kept in the session, so it follows forks, rewinds and resumes.

use pinion_sdk::commands::Commands;
use pinion_sdk::hooks::{Hooks, Verdict};
use pinion_sdk::tool::{Call, Failure, Output, Result, TableView, Tool, View};
use pinion_sdk::{session, ui};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const ENTRY_KIND: &str = "action";

/// The session holds the actions and not the list, so that calls which run at once cannot undo each other.
#[derive(Deserialize, Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Add { text: String },
    Finish { number: usize },
    List,
}

struct Item {
    number: usize,
    text: String,
    is_done: bool,
}

struct List(Vec<Item>);

impl List {
    fn from_session() -> Result<Self> {
        let mut items = Vec::new();
        for action in session::own_entries(ENTRY_KIND, u32::MAX)? {
            match action {
                Action::Add { text } => items.push(Item { number: items.len() + 1, text, is_done: false }),
                Action::Finish { number } => items.iter_mut().for_each(|item| item.is_done |= item.number == number),
                Action::List => {}
            }
        }
        Ok(Self(items))
    }

    fn text(&self) -> String {
        let line = |item: &Item| format!("{}. [{}] {}", item.number, if item.is_done { 'x' } else { ' ' }, item.text);
        if self.0.is_empty() {
            "The list is empty.".into()
        } else {
            self.0.iter().map(line).collect::<Vec<_>>().join("\n")
        }
    }

    fn table(&self) -> View {
        let row = |item: &Item| {
            vec![item.number.to_string(), item.text.clone(), if item.is_done { "done" } else { "open" }.into()]
        };
        View::Table(TableView {
            columns: ["#", "task", "state"].map(Into::into).into(),
            rows: self.0.iter().map(row).collect(),
        })
    }

    fn show_open_items(&self) {
        let open: Vec<_> = self.0.iter().filter(|item| !item.is_done).map(|item| item.text.clone()).collect();
        ui::set_widget("todo", (!open.is_empty()).then_some(open));
    }
}

impl Tool for Action {
    fn run(self, _: &Call) -> Result<Output> {
        match self {
            Self::List => {}
            Self::Finish { number } if number > List::from_session()?.0.len() => {
                return Err(Failure(format!("There is no item {number}. List the items to see their numbers.")));
            }
            _ => session::append(ENTRY_KIND, &self)?,
        }
        let list = List::from_session()?;
        list.show_open_items();
        Ok(Output::text(list.text()).with_view(list.table()))
    }
}

impl Commands for List {
    fn run(_name: &str, _arguments: &str) -> Result<()> {
        ui::notify(Self::from_session()?.text());
        Ok(())
    }
}

impl Hooks for List {
    /// Each of the manifest's events puts the user on another branch, which has a list of its own.
    fn event(_name: &str, _data: Value) -> Result<Verdict<Value>> {
        Self::from_session()?.show_open_items();
        Ok(Verdict::Pass)
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Action, commands: List, hooks: List }
