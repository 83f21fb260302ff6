//! The tools that a script can call, and what it is told when it looks them up.

use pinion_sdk::Error;
use pinion_sdk::tools::{self, ListedGroup, ListedTool, gist};
use serde_json::{Value, json};

use crate::signature;

const DEFAULT_MATCHES: usize = 8;
/// A larger group is shown as names alone.
const MAX_GROUP_BYTES: usize = 8000;
const MAX_NAMES: usize = 300;
const MAX_INSTRUCTION_BYTES: usize = 2000;
const GIST_CHARS: usize = 200;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Search {
    query: String,
    namespace: Option<String>,
    limit: Option<usize>,
}

impl Search {
    pub fn group(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }
}

/// Models write a name in the case and with the punctuation that they are used to.
fn bare(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// A name, and the same without its first part, such as `mcp__`.
fn spellings(name: &str) -> impl Iterator<Item = String> {
    [name].into_iter().chain(name.split_once("__").map(|(_, rest)| rest)).map(bare)
}

/// Whether `name` could be the group's, or that of a tool in it.
pub fn is_about(name: &str, group: &str) -> bool {
    spellings(group).any(|group| bare(name).starts_with(&group))
}

pub struct Catalog {
    tools: Vec<ListedTool>,
    groups: Vec<ListedGroup>,
}

impl Catalog {
    pub fn read(left_out: &str) -> Result<Self, Error> {
        let mut tools = tools::available()?;
        tools.retain(|tool| !tool.is_hidden && tool.definition.name != left_out);
        Ok(Self { tools, groups: tools::groups()? })
    }

    fn tool(&self, name: &str) -> Option<&ListedTool> {
        self.tools.iter().find(|tool| tool.definition.name == name).or_else(|| {
            let wanted = bare(name);
            let mut alike = self.tools.iter().filter(|tool| spellings(&tool.definition.name).any(|it| it == wanted));
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    fn group(&self, name: &str) -> Option<&ListedGroup> {
        self.groups.iter().find(|group| spellings(&group.name).any(|it| it == bare(name)))
    }

    fn members(&self, group: Option<&ListedGroup>) -> Vec<&ListedTool> {
        self.tools.iter().filter(|tool| tool.group.as_ref() == group.map(|group| &group.name)).collect()
    }

    /// The tool's own name, or what to tell the model.
    pub fn resolve(&self, name: &str) -> Result<String, String> {
        self.tool(name).map(|tool| tool.definition.name.clone()).ok_or_else(|| {
            let empty =
                self.groups.iter().find(|group| is_about(name, &group.name) && self.members(Some(group)).is_empty());
            let near = self.search(&Search { query: name.into(), namespace: None, limit: Some(3) });
            let advice = match empty {
                Some(group) => heading(group),
                None if near.is_empty() => "Call api() to list the available tools.".into(),
                None => format!("Similar names: {}.", names(&near)),
            };
            format!("There is no tool named {name}. {advice}")
        })
    }

    fn search(&self, search: &Search) -> Vec<&ListedTool> {
        let among = match &search.namespace {
            Some(name) => self.group(name).map(|group| self.members(Some(group))).unwrap_or_default(),
            None => self.tools.iter().collect(),
        };
        let mut found = tools::rank(&search.query, &among, &self.groups);
        found.truncate(search.limit.unwrap_or(DEFAULT_MATCHES));
        found
    }

    pub fn briefs(&self) -> Value {
        self.tools.iter().map(brief).collect()
    }

    pub fn search_briefs(&self, search: &Search) -> Value {
        self.search(search).into_iter().map(brief).collect()
    }

    pub fn describe_tool(&self, name: &str) -> Option<String> {
        self.tool(name).map(|tool| signature::of(tool, &tool.definition.description))
    }

    pub fn describe_group(&self, name: &str) -> Option<Value> {
        let group @ ListedGroup { name, description, instructions, .. } = self.group(name)?;
        let tools: Vec<_> = self.members(Some(group)).iter().map(|tool| &tool.definition.name).collect();
        Some(json!({"name": name, "description": description, "instructions": instructions, "tools": tools}))
    }

    pub fn overview(&self) -> String {
        let group = |group| format!("\n{} ({} tools)", heading(group), self.members(Some(group)).len());
        format!("Tools: {}{}", names(&self.members(None)), self.groups.iter().map(group).collect::<String>())
    }

    /// `words` name a group or a tool, or else are searched for.
    pub fn explain(&self, words: &str) -> String {
        let named = self.group(words).map(|group| self.explain_group(group)).or_else(|| self.describe_tool(words));
        named.unwrap_or_else(|| self.explain_search(&Search { query: words.into(), ..Search::default() }))
    }

    pub fn explain_search(&self, search: &Search) -> String {
        match (self.group(search.group()), self.search(search)) {
            (Some(group), found) if found.is_empty() => self.explain_group(group),
            (None, found) if found.is_empty() => format!("Nothing matches. {}", self.overview()),
            (_, found) => signatures(&found),
        }
    }

    fn explain_group(&self, group: &ListedGroup) -> String {
        let members = self.members(Some(group));
        let instructions = match group.instructions.trim() {
            long if long.len() > MAX_INSTRUCTION_BYTES => {
                format!("describeNamespace({:?}) has its instructions.", group.name)
            }
            short => short.into(),
        };
        let whole = Some(signatures(&members)).filter(|text| text.len() <= MAX_GROUP_BYTES);
        let tools = whole.unwrap_or_else(|| format!("Pass names to api() for their signatures: {}", names(&members)));
        [heading(group), instructions, tools].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

fn heading(ListedGroup { name, description, is_loading, .. }: &ListedGroup) -> String {
    let (colon, state) =
        (if description.is_empty() { "" } else { ": " }, if *is_loading { " (still loading)" } else { "" });
    format!("{name}{colon}{description}{state}")
}

fn brief(tool: &ListedTool) -> Value {
    json!({"name": tool.definition.name, "description": tool.definition.description})
}

fn names(tools: &[&ListedTool]) -> String {
    let shown: Vec<_> = tools.iter().take(MAX_NAMES).map(|tool| tool.definition.name.as_str()).collect();
    let more = if tools.len() > MAX_NAMES {
        format!(", and {} more to search for", tools.len() - MAX_NAMES)
    } else {
        String::new()
    };
    shown.join(", ") + &more
}

fn signatures(tools: &[&ListedTool]) -> String {
    let short = |tool: &&ListedTool| signature::of(tool, &gist(&tool.definition.description, GIST_CHARS));
    tools.iter().map(short).collect::<Vec<_>>().join("\n")
}
