//! Finds syntax errors in source code with tree-sitter.

use std::ops::ControlFlow;

// This links the C library that the parsers call.
use arborium_sysroot as _;
use arborium_tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};
use pinion_sdk::clock::monotonic_ms;

use crate::gaps::{self, Gap};
use crate::problem::Problem;

/// Recovering from errors can take far longer than parsing.
const MAX_PARSE_MS: u64 = 2000;
/// Each open bracket can fork the parser's stack, and the deadline is not checked while that is unwound.
const MAX_NESTING: usize = 300;

/// Gives `None` if it would take too long.
pub fn parse(grammar: &Language, gaps: &[Gap], text: &str) -> Option<Tree> {
    if nesting(text) > MAX_NESTING {
        return None;
    }
    // Go's grammar needs the last line to be ended.
    let text = format!("{text}\n");
    let tree = parse_as_is(grammar, &text)?;
    let count = problems(&tree).len();
    let Some(respelled) = (count > 0).then(|| gaps::respell(&text, gaps)).flatten() else { return Some(tree) };
    let other = parse_as_is(grammar, &respelled)?;
    Some(if problems(&other).len() <= count { other } else { tree })
}

/// A rough measure, which counts comparisons and the brackets in strings too.
fn nesting(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' | b'<' => *depth += 1,
            b')' | b']' | b'}' | b'>' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn parse_as_is(grammar: &Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let deadline = monotonic_ms() + MAX_PARSE_MS;
    let mut in_time =
        |_: &ParseState| if monotonic_ms() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let tree =
        parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or_default(), None, Some(options));
    // Freeing the parser's stack recurses as deep as the code nests, and the instance ends with this call anyway.
    std::mem::forget(parser);
    tree
}

/// The innermost errors, since one around them can span the whole file.
pub fn problems(tree: &Tree) -> Vec<Problem> {
    let (mut problems, mut cursor) = (Vec::new(), tree.walk());
    let mut pending = Vec::from_iter(Some(tree.root_node()).filter(Node::has_error));
    while let Some(node) = pending.pop() {
        let children: Vec<_> = node.children(&mut cursor).collect();
        let known = pending.len();
        pending.extend(children.iter().rev().copied().filter(Node::has_error));
        if pending.len() > known {
            continue;
        }
        problems.push(if node.is_missing() && !node.is_named() {
            Problem::new(node.start_byte(), format!("expected `{}`", node.kind()))
        } else {
            // An error begins with the whole statements that the parser had read before it got stuck.
            let stuck = children.iter().find(|child| child.child_count() == 0 && !child.is_extra());
            Problem::new(stuck.unwrap_or(&node).start_byte(), "cannot parse this; the cause may be on a nearby line")
        });
    }
    problems
}
