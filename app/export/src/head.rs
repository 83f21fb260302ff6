//! What the page says of the session as a whole.

use maud::{Markup, html};
use pinion_session::Tree;
use pinion_types::Usage;

use crate::figures::{count, counted, date, dollars};
use crate::overview::{Overview, Spender};
use crate::text::plain;

const COLUMNS: [&str; 6] = ["Tokens", "Input", "Output", "Cache read", "Cache write", "Cost"];

pub fn render(title: &str, tree: &Tree, overview: &Overview) -> Markup {
    let header = tree.header();
    html! {
        header #top {
            h1 { (title) }
            dl.facts {
                dt { "Workspace" } dd { (plain(&header.cwd)) }
                @if let Ok(time) = header.timestamp.parse() { dt { "Began" } dd { (date(time)) } }
                @if let Some(time) = overview.last_time { dt { "Last entry" } dd { (date(time)) } }
                dt { "Session" } dd { (plain(&header.id)) }
                dt { "Total" }
                dd {
                    (counted(overview.prompts, "prompt", "prompts")) ", "
                    (counted(overview.replies, "reply", "replies")) ", "
                    (counted(overview.calls, "tool call", "tool calls"))
                }
            }
            @if !overview.spent.is_empty() { (spending(overview)) }
            @if tree.damaged_lines() > 0 {
                p.problem {
                    (counted(tree.damaged_lines() as u64, "line", "lines")) " of the session could not be read."
                }
            }
        }
    }
}

fn spending(overview: &Overview) -> Markup {
    html! {
        div.spending {
            table {
                thead {
                    tr { @for name in COLUMNS { th { (name) } } }
                }
                tbody {
                    @for (spender, usage) in &overview.spent {
                        @match spender {
                            Spender::Model(name) => (row(if name.is_empty() { "Unnamed model" } else { name }, usage)),
                            Spender::Summaries => (row("Summaries", usage)),
                            Spender::Tools => (row("Tools", usage)),
                        }
                    }
                }
                tfoot { (row("Total, all branches", &overview.spent.values().copied().sum())) }
            }
        }
    }
}

fn row(name: &str, usage: &Usage) -> Markup {
    html! {
        tr {
            th { (name) }
            @for tokens in [usage.input, usage.output, usage.cache_read, usage.cache_write] { td { (count(tokens)) } }
            td { (dollars(usage.cost.total)) }
        }
    }
}
