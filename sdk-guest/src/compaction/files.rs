//! Which files a conversation has read and changed. The JSON is that of pi's `details`.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::Item;
use crate::messages::{Block, Message};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Files {
    read_files: Vec<String>,
    modified_files: Vec<String>,
}

#[derive(Deserialize)]
struct OnFile {
    path: String,
}

impl Files {
    /// Adds the files of the calls that succeeded, and keeps the latest `most` in each list.
    pub fn add(&mut self, items: &[Item], most: usize) {
        let mut arguments = HashMap::new();
        for item in items {
            match &item.message {
                Message::Assistant(reply) => arguments.extend(reply.content.iter().filter_map(|block| match block {
                    Block::ToolCall(call) => Some((&call.id, &call.arguments)),
                    _ => None,
                })),
                Message::ToolResult(result) if !result.is_error => {
                    let list = match result.tool_name.as_str() {
                        "read" => &mut self.read_files,
                        "edit" | "write" => &mut self.modified_files,
                        _ => continue,
                    };
                    let call =
                        arguments.get(&result.call_id).and_then(|json| serde_json::from_str::<OnFile>(json).ok());
                    list.extend(call.map(|call| call.path));
                }
                _ => {}
            }
        }
        let mut seen = HashSet::new();
        for list in [&mut self.modified_files, &mut self.read_files] {
            *list = list.drain(..).rev().filter(|path| seen.insert(path.clone())).take(most).collect();
            list.reverse();
        }
    }

    pub fn lists(&self) -> String {
        let lists = [("read-files", &self.read_files), ("modified-files", &self.modified_files)];
        let filled = lists.into_iter().filter(|(_, paths)| !paths.is_empty());
        filled.map(|(tag, paths)| format!("\n\n<{tag}>\n{}\n</{tag}>", paths.join("\n"))).collect()
    }
}
