//! The tools and prompts that a server lists.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::connection::Connection;
use crate::fault::Fault;
use crate::tool::Tool;

const METHOD_NOT_FOUND: i64 = -32601;
const MAX_ITEMS: usize = 10_000;
const MAX_LIST_BYTES: usize = 16 << 20;

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default)]
pub struct Prompt {
    pub name: String,
    pub title: Option<String>,
    pub description: Option<String>,
    pub arguments: Option<Vec<Argument>>,
}

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default)]
pub struct Argument {
    pub name: String,
    pub description: Option<String>,
    pub required: Option<bool>,
}

#[derive(Clone, Default)]
pub struct Listing {
    pub instructions: String,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    pub has_resources: bool,
    pub problems: Vec<String>,
}

impl Listing {
    pub async fn read(connection: &Connection) -> Result<Self, Fault> {
        let (instructions, has_resources) = (connection.instructions.clone(), connection.has("resources"));
        let mut listing = Self { instructions, has_resources, ..Self::default() };
        let (mirrors, mut names) = (connection.link.is_stateless() && connection.link.is_http(), HashSet::new());
        // Some servers have tools and declare nothing.
        if connection.has("tools") || !(has_resources || connection.has("prompts")) {
            let mut take = |tool| match Tool::read(tool, mirrors) {
                Ok(tool) => listing.tools.extend(names.insert(tool.name.clone()).then_some(tool)),
                Err(problem) => listing.problems.push(problem),
            };
            // pinion has no tasks, so each call of a tool that needs one would fail.
            let needs_task = |tool: &Value| tool["execution"]["taskSupport"] == "required";
            each(connection, "tools/list", "tools", |tool| {
                if !needs_task(&tool) {
                    take(tool)
                }
            })
            .await?;
        }
        if connection.has("prompts") {
            let take = |prompt| listing.prompts.extend(serde_json::from_value(prompt).ok());
            if let Err(fault) = each(connection, "prompts/list", "prompts", take).await {
                listing.problems.push(format!("Its prompts were skipped because it {fault}"));
            }
        }
        Ok(listing)
    }
}

pub fn next_cursor(page: &Value) -> Option<&str> {
    page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty())
}

/// Goes through all pages of a list. A server that lacks the method has an empty one.
pub async fn each(
    connection: &Connection,
    method: &str,
    field: &str,
    mut take: impl FnMut(Value),
) -> Result<(), Fault> {
    let (mut params, mut cursors, mut count, mut bytes) = (json!({}), HashSet::new(), 0, 0);
    loop {
        let mut page = match connection.read(method, params).await {
            Err(fault) if fault.has_code(METHOD_NOT_FOUND) => return Ok(()),
            page => page?,
        };
        bytes += page.to_string().len();
        let items = page.get_mut(field).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
        count += items.len().max(1);
        if count > MAX_ITEMS || bytes > MAX_LIST_BYTES {
            return Err(Fault::Broken(format!(
                "lists more than {MAX_ITEMS} {field}, or {} MiB of them.",
                MAX_LIST_BYTES >> 20
            )));
        }
        items.into_iter().for_each(&mut take);
        match next_cursor(&page) {
            Some(cursor) if cursors.insert(cursor.to_owned()) => params = json!({"cursor": cursor}),
            Some(_) => return Err(Fault::Broken(format!("repeats a cursor, so its list of {field} never ends."))),
            None => return Ok(()),
        }
    }
}
