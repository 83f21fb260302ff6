//! Turns an agent's `tools` and `disallowedTools` into pinion's names. In doubt, the agent gets less.

/// Claude Code's tools, each with the one that does its job here.
const TOOLS: [(&str, &str); 10] = [
    ("Read", "read"),
    ("Bash", "bash"),
    ("Edit", "edit"),
    ("MultiEdit", "edit"),
    ("Write", "write"),
    ("Grep", "grep"),
    ("Glob", "find"),
    ("LS", "ls"),
    ("Agent", "subagent"),
    ("Task", "subagent"),
];

/// The tools that the two lists leave. `None` stands for all of the parent's.
pub(crate) fn granted(allowed: Option<&str>, denied: Option<&str>) -> Option<Vec<String>> {
    let denied: Vec<_> = rules(denied.unwrap_or_default()).into_iter().map(|rule| own_name(rule.tool)).collect();
    let allowed = allowed.map(rules).filter(|rules| !rules.iter().any(|rule| rule.tool == "*"));
    let names: Vec<_> = match allowed {
        // pinion cannot hold a tool to some of its uses, as `Bash(git diff:*)` asks.
        Some(rules) => rules.iter().filter(|rule| !rule.is_narrowed).map(|rule| own_name(rule.tool)).collect(),
        None if denied.is_empty() => return None,
        // The parent's tools are not known yet, so the exceptions are taken from the standard ones.
        None => TOOLS.map(|(_, own)| own).into(),
    };
    let mut granted = Vec::new();
    for name in names.into_iter().filter(|name| !denied.iter().any(|rule| covers(rule, name))).map(String::from) {
        if !granted.contains(&name) {
            granted.push(name);
        }
    }
    Some(granted)
}

fn own_name(tool: &str) -> &str {
    TOOLS.iter().find(|(theirs, _)| theirs.eq_ignore_ascii_case(tool)).map_or(tool, |(_, own)| own)
}

/// `mcp__db` and `mcp__db__*` stand for all tools of that server.
fn covers(rule: &str, name: &str) -> bool {
    match rule.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name.strip_prefix(rule).is_some_and(|rest| rest.is_empty() || rest.starts_with("__")),
    }
}

struct Rule<'a> {
    tool: &'a str,
    is_narrowed: bool,
}

/// Splits a list. What is in parentheses can have commas and spaces, and names no tool.
fn rules(list: &str) -> Vec<Rule<'_>> {
    let mut depth = 0_usize;
    let is_separator = |c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (c.is_whitespace() || ",[]\"'".contains(c))
    };
    let mut rules = Vec::<Rule>::new();
    for word in list.split(is_separator).filter(|word| !word.is_empty()) {
        let (tool, uses) = word.split_once('(').unwrap_or((word, "*)"));
        match rules.last_mut().filter(|_| tool.is_empty()) {
            Some(before) => before.is_narrowed = true,
            None => rules.push(Rule { tool, is_narrowed: uses != "*)" }),
        }
    }
    rules
}

#[cfg(test)]
mod tests {
    use super::granted;

    #[test]
    fn an_agent_gets_no_more_than_it_lists() {
        for (allowed, denied, expected) in [
            (None, None, None),
            (Some("*"), None, None),
            (Some("[]"), None, Some("")),
            (Some("Read, Grep, Bash(*), Glob"), None, Some("read grep bash find")),
            (Some("[Bash(git log, write x), Edit (docs/*), Read]"), None, Some("read")),
            (Some("Read mcp__db__drop mcp__dbx__get"), Some("mcp__db"), Some("read mcp__dbx__get")),
            (None, Some("Write, Edit, Bash(rm:*)"), Some("read grep find ls subagent")),
        ] {
            assert_eq!(granted(allowed, denied).map(|names| names.join(" ")).as_deref(), expected, "{allowed:?}");
        }
    }
}
