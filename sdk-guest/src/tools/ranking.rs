//! Finds the tools that a few words mean, by BM25.

use serde_json::Value;

use super::{ListedGroup, ListedTool};

/// BM25's usual constants: how soon a word that is repeated stops counting, and how much a long text is marked down.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
/// A word of the name counts as this many of the description.
const NAME_WEIGHT: usize = 3;
const MAX_QUERY_WORDS: usize = 64;
const FILLERS: [&str; 12] = ["a", "an", "and", "for", "from", "in", "of", "on", "or", "the", "to", "with"];

/// The tools that match `query`, the best first. Those that it names in full come before all others.
pub fn rank<'a>(query: &str, tools: &[&'a ListedTool], groups: &[ListedGroup]) -> Vec<&'a ListedTool> {
    let mut wanted: Vec<_> = words(query).take(MAX_QUERY_WORDS).collect();
    wanted.sort();
    wanted.dedup();
    let counted: Vec<_> = tools.iter().map(|tool| count(&wanted, tool, groups)).collect();
    let total = tools.len() as f64;
    let usual_length = counted.iter().map(|(_, length)| length).sum::<f64>() / total;
    let rarity = |word: usize| {
        let having = counted.iter().filter(|(counts, _)| counts[word] > 0.0).count() as f64;
        ((total - having + 0.5) / (having + 0.5)).ln_1p()
    };
    let rarities: Vec<_> = (0..wanted.len()).map(rarity).collect();
    let named: Vec<_> =
        query.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).take(MAX_QUERY_WORDS).collect();
    let scored = tools.iter().zip(&counted).map(|(tool, (counts, length))| {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / usual_length);
        let score: f64 = counts.iter().zip(&rarities).map(|(count, rarity)| rarity * count / (count + damping)).sum();
        (named.contains(&tool.definition.name.as_str()), score, *tool)
    });
    let mut scored: Vec<_> = scored.filter(|(is_named, score, _)| *is_named || *score > 0.0).collect();
    scored.sort_by(|one, other| other.0.cmp(&one.0).then(other.1.total_cmp(&one.1)));
    scored.into_iter().map(|(.., tool)| tool).collect()
}

/// How often each wanted word is in a tool's texts, and how many words those have.
fn count(wanted: &[String], tool: &ListedTool, groups: &[ListedGroup]) -> (Vec<f64>, f64) {
    let schema: Value = serde_json::from_str(&tool.definition.parameters).unwrap_or_default();
    let parameters = schema["properties"].as_object().into_iter().flatten();
    let parameters = parameters.flat_map(|(name, schema)| [name, schema["description"].as_str().unwrap_or_default()]);
    let group = groups.iter().find(|group| Some(&group.name) == tool.group.as_ref());
    let texts = [tool.definition.name.as_str(); NAME_WEIGHT].into_iter().chain([tool.definition.description.as_str()]);
    let (mut counts, mut length) = (vec![0.0; wanted.len()], 0.0);
    for word in texts.chain(parameters).chain(group.map(|group| group.description.as_str())).flat_map(words) {
        length += 1.0;
        wanted.binary_search(&word).into_iter().for_each(|index| counts[index] += 1.0);
    }
    (counts, length)
}

/// The words are in lower case and have no endings, so that `listIssues` has those of "listing an issue".
fn words(text: &str) -> impl Iterator<Item = String> {
    let runs = text.split(|c: char| !c.is_alphanumeric());
    let parts = runs.flat_map(|run| {
        // "GitHub" is also written as one word. A script without blanks is taken a character at a time.
        let mut parts = vec![String::new()];
        for (before, next) in [' '].into_iter().chain(run.chars()).zip(run.chars()) {
            if (before.is_lowercase() && next.is_uppercase()) || before >= '\u{2e80}' || next >= '\u{2e80}' {
                parts.push(String::new());
            }
            parts.last_mut().into_iter().for_each(|part| part.extend(next.to_lowercase()));
        }
        parts.extend((parts.len() > 1).then(|| run.to_lowercase()));
        parts
    });
    parts.filter(|word| !word.is_empty() && !FILLERS.contains(&word.as_str())).map(stem)
}

fn stem(mut word: String) -> String {
    for endings in [&["ies", "s"][..], &["ing", "ed"], &["e", "y"]] {
        let rest = endings.iter().find_map(|ending| word.strip_suffix(ending)).filter(|rest| rest.len() >= 3);
        if let Some(length) = rest.filter(|_| !word.ends_with("ss")).map(str::len) {
            word.truncate(length);
        }
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ToolDefinition;

    #[test]
    fn the_tool_that_is_meant_comes_first() {
        let tools = [
            ("mcp__gh__list_issues", "Lists the issues of a repository on GitHub."),
            ("mcp__gh__createIssue", "Opens a new one."),
            ("mcp__gh__get_repository", "Gets a repository, with the number of its issues."),
            ("mcp__db__run_queries", "查询数据库"),
        ]
        .map(|(name, description)| ListedTool {
            definition: ToolDefinition { name: name.into(), description: description.into(), parameters: "{}".into() },
            is_hidden: false,
            is_deferred: true,
            group: None,
            extra: None,
        });
        for (query, expected) in [
            ("creating an issue", Some(1)),
            ("github", Some(0)),
            ("list issues mcp__gh__get_repository", Some(2)),
            ("SQL query", Some(3)),
            ("数据", Some(3)),
            ("the weather", None),
            ("", None),
        ] {
            let ranked = rank(query, &tools.each_ref(), &[]);
            assert_eq!(ranked.first().copied(), expected.map(|index: usize| &tools[index]), "{query}");
        }
    }
}
