//! The page from top to bottom.

use std::io::{self, BufWriter, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{Markup, PreEscaped, html};
use pinion_session::{NodeId, Tree};
use sha2::{Digest, Sha256};

use crate::branches::Branches;
use crate::content::{CHUNK, put};
use crate::entry::Renderer;
use crate::overview::Overview;
use crate::text::excerpt;
use crate::{head, sidebar};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// Writes every branch of `tree` to `out` as an HTML page, which fetches nothing.
///
/// It buffers its writes, and flushes `out` at the end. An error from the session's store holds a
/// [`pinion_session::Error`].
pub fn html(tree: &mut Tree, out: &mut dyn Write) -> io::Result<()> {
    let out = &mut BufWriter::new(out);
    let branches = Branches::of(tree).map_err(io::Error::other)?;
    let overview = Overview::of(tree).map_err(io::Error::other)?;
    let name = tree.name().map_err(io::Error::other)?.as_deref().map(excerpt);
    let title = name.as_deref().or(overview.first_prompt.as_deref()).filter(|title| !title.is_empty());
    let title = title.unwrap_or("Session");

    write!(out, "<!doctype html>\n<html lang=\"en\">")?;
    put(out, metadata(title))?;
    write!(out, "<body>")?;
    sidebar::write(&branches, &overview, out)?;
    write!(out, "<main>")?;
    put(out, head::render(title, tree, &overview))?;
    for index in 0..branches.all.len() {
        write_branch(tree, &branches, index, out)?;
    }
    if branches.all.is_empty() {
        put(out, html! { p.note { "This session has no entries." } })?;
    }
    writeln!(out, "</main><script type=\"module\">{SCRIPT}</script></body></html>")?;
    out.flush()
}

fn metadata(title: &str) -> Markup {
    let script = STANDARD.encode(Sha256::digest(SCRIPT));
    let policy = format!(
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{script}'; \
         base-uri 'none'; form-action 'none'"
    );
    html! {
        head {
            meta charset="utf-8";
            (PreEscaped(crate::MARK))
            meta http-equiv="Content-Security-Policy" content=(policy);
            // The policy does not cover looking up the hosts of links.
            meta http-equiv="x-dns-prefetch-control" content="off";
            meta name="referrer" content="no-referrer";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (title) }
            link rel="icon" href="data:,";
            style { (PreEscaped(STYLE)) }
        }
    }
}

fn write_branch(tree: &mut Tree, branches: &Branches, index: usize, out: &mut impl Write) -> io::Result<()> {
    let branch = &branches.all[index];
    let from = branch.from.map(|from| branches.place(from));
    write!(out, "<section id=\"b{}\"", index + 1)?;
    if let Some(from) = from {
        write!(out, " data-from=\"{}\"", from.anchor)?;
    }
    write!(out, ">")?;
    if index > 0 {
        let origin = html! {
            @if let Some(from) = from {
                "follows " a href={ "#" (from.anchor) } { "an entry of " (branches.all[from.branch].name) }
            } @else {
                "starts from the beginning"
            }
        };
        put(out, html! { h2.origin { b { (branch.name) } " " (origin) } })?;
    }
    let mut renderer = Renderer::new(tree, branches);
    for (number, chunk) in branch.entries.chunks(CHUNK).enumerate() {
        write!(out, "<div class=\"chunk\">")?;
        for (offset, &node) in chunk.iter().enumerate() {
            let entry = renderer.entry(node).map_err(io::Error::other)?;
            let next = branch.entries.get(number * CHUNK + offset + 1).copied();
            put(out, html! { article id=(branches.place(node).anchor) { (entry) (fork(branches, node, next)) } })?;
        }
        write!(out, "</div>")?;
    }
    write!(out, "</section>")
}

/// The ways on from `node`, if there is more than its own branch's.
fn fork(branches: &Branches, node: NodeId, next: Option<NodeId>) -> Markup {
    let forks = &branches.place(node).forks;
    let ways = next.into_iter().chain(forks.iter().map(|fork| branches.all[*fork].entries[0]));
    html! {
        @if !forks.is_empty() {
            p.fork {
                "Continues in"
                @for way in ways.map(|way| branches.place(way)) {
                    " " a href={ "#" (way.anchor) } { (branches.all[way.branch].name) }
                }
            }
        }
    }
}
