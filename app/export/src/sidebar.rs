//! The list of branches, and the outline of the tree.

use std::io::{self, Write};

use maud::{Markup, html};
use pinion_session::NodeId;

use crate::branches::{Branch, Branches};
use crate::content::{CHUNK, put};
use crate::overview::{Overview, RowKind};

/// Deeper branches would leave no room for their text.
const MAX_INDENT: usize = 4;

pub fn write(branches: &Branches, overview: &Overview, out: &mut impl Write) -> io::Result<()> {
    write!(out, "<nav><details open><summary>Session tree</summary><div class=\"lists\">")?;
    if branches.all.len() > 1 {
        write!(out, "<div class=\"branches\"><h2>Branches</h2>")?;
        for (index, branch) in branches.all.iter().enumerate() {
            put(out, html! { a href={ "#b" (index + 1) } { b { (branch.name) } " " (topic(branch, overview)) } })?;
        }
        write!(out, "</div>")?;
    }
    write!(out, "<div class=\"outline\"><h2>Entries</h2>")?;
    let rows: Vec<_> = in_tree_order(branches).filter(|node| has_row(*node, branches, overview)).collect();
    for chunk in rows.chunks(CHUNK) {
        put(out, html! { div.chunk { @for node in chunk { (row(*node, branches, overview)) } } })?;
    }
    write!(out, "</div></div></details></nav>")
}

/// Its first prompt, or failing that its first entry.
fn topic<'a>(branch: &Branch, overview: &'a Overview) -> &'a str {
    let prompt = branch.entries.iter().find(|node| overview.previews[node].row_kind == RowKind::User);
    &overview.previews[prompt.unwrap_or(&branch.entries[0])].text
}

/// Every entry, with each branch right after the entry that it follows.
fn in_tree_order(branches: &Branches) -> impl Iterator<Item = NodeId> {
    let roots = branches.all.iter().filter(|branch| branch.from.is_none());
    let mut waiting: Vec<_> = roots.rev().map(|branch| &branch.entries[..]).collect();
    std::iter::from_fn(move || {
        let (&node, rest) = waiting.pop()?.split_first()?;
        waiting.extend(Some(rest).filter(|rest| !rest.is_empty()));
        waiting.extend(branches.place(node).forks.iter().map(|fork| &branches.all[*fork].entries[..]));
        Some(node)
    })
}

fn has_row(node: NodeId, branches: &Branches, overview: &Overview) -> bool {
    let place = branches.place(node);
    let begins_branch = place.branch > 0 && branches.all[place.branch].entries[0] == node;
    overview.previews[&node].row_kind != RowKind::Minor || place.is_tagged() || begins_branch
}

fn row(node: NodeId, branches: &Branches, overview: &Overview) -> Markup {
    let (place, preview) = (branches.place(node), &overview.previews[&node]);
    let branch = &branches.all[place.branch];
    let row_kind = match preview.row_kind {
        RowKind::User => "asks",
        RowKind::Reply => "answers",
        RowKind::Summary | RowKind::Minor => "notes",
    };
    html! {
        a class={ (row_kind) " indent" (branch.depth.min(MAX_INDENT)) } href={ "#" (place.anchor) } {
            @if place.branch > 0 && branch.entries[0] == node { span.start { "↳ " (branch.name) } }
            (place.tags())
            (preview.text)
        }
    }
}
