//! Finds wrong indentation in Python, which tree-sitter's grammar lets pass.

use arborium_tree_sitter::{Node, Tree};

use crate::problem::Problem;

const CLAUSES: [&str; 4] = ["elif_clause", "else_clause", "except_clause", "finally_clause"];

/// The tree must have no errors.
pub fn problems(tree: &Tree, text: &str) -> Vec<Problem> {
    let (mut problems, mut cursor) = (Vec::new(), tree.walk());
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let children: Vec<_> = node.named_children(&mut cursor).filter(|child| !child.is_extra()).collect();
        let expected = match (node.kind(), children.first()) {
            ("block", None) => {
                problems.push(Problem::new(node.start_byte(), "expected an indented block"));
                continue;
            }
            ("module", _) => Some(""),
            ("block", Some(first)) => indentation(first, text),
            _ => indentation(&node, text),
        };
        let is_aligned = |child: &&Node| {
            matches!(node.kind(), "module" | "block" | "decorated_definition") || CLAUSES.contains(&child.kind())
        };
        let is_off = |child: &&Node| expected.zip(indentation(child, text)).is_some_and(|(it, found)| it != found);
        let stray = children.iter().filter(is_aligned).find(is_off);
        problems.extend(stray.map(|child| Problem::new(child.start_byte(), "unexpected indentation")));
        // Only what spans lines, or ends in an empty block, can hold a problem.
        let can_hold = |child: &Node| {
            child.start_position().row < child.end_position().row
                || child.byte_range().is_empty()
                || text.get(..child.end_byte()).is_some_and(|text| text.ends_with(':'))
        };
        pending.extend(children.into_iter().filter(can_hold));
    }
    problems.sort_by_key(|problem| problem.offset);
    problems
}

/// The white space before a node, if it begins a logical line.
fn indentation<'a>(node: &Node, text: &'a str) -> Option<&'a str> {
    let before = text.get(..node.start_byte())?;
    let above = before.trim_end_matches([' ', '\t']);
    let begins_line = above.is_empty() || above.ends_with('\n') && !above.trim_end().ends_with('\\');
    begins_line.then(|| &before[above.len()..])
}
