//! Sessions go in as lines, and pages are read back with a browser's parser.

mod entries;
mod head;
mod hostile;
mod markdown;
mod tree;

use std::path::Path;

use pinion_session::{Header, Tree};
use pinion_store::{MemoryStore, Store};
use scraper::{Html, Selector};
use serde_json::{Value, json};

fn load(header: Header, lines: impl IntoIterator<Item = String>) -> Tree {
    let mut log = MemoryStore::default().create(header).unwrap();
    for line in lines {
        log.append(&line).unwrap();
    }
    Tree::load(log).unwrap()
}

/// An entry's id is its index and its parent is the entry before, unless it says otherwise.
fn linked(entries: impl IntoIterator<Item = Value>) -> impl Iterator<Item = String> {
    let mut previous = Value::Null;
    entries.into_iter().enumerate().map(move |(index, entry)| {
        let mut line = json!({"id": index.to_string(), "parentId": previous, "timestamp": "2026-01-31T09:30:00.000Z"});
        line.as_object_mut().unwrap().extend(entry.as_object().unwrap().clone());
        previous = line["id"].clone();
        line.to_string()
    })
}

fn session(entries: impl IntoIterator<Item = Value>) -> Tree {
    load(Header::new(Path::new("/project")), linked(entries))
}

fn source(mut tree: Tree) -> String {
    let mut bytes = Vec::new();
    pinion_export::html(&mut tree, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

struct Page {
    source: String,
    document: Html,
}

impl Page {
    fn of(entries: impl IntoIterator<Item = Value>) -> Self {
        Self::from_tree(session(entries))
    }

    fn from_tree(tree: Tree) -> Self {
        let source = source(tree);
        Self { document: Html::parse_document(&source), source }
    }

    fn texts(&self, selector: &str) -> Vec<String> {
        self.document.select(&Selector::parse(selector).unwrap()).map(|found| found.text().collect()).collect()
    }

    fn attributes(&self, selector: &str, name: &str) -> Vec<&str> {
        self.document.select(&Selector::parse(selector).unwrap()).filter_map(|found| found.attr(name)).collect()
    }
}

fn message(message: Value) -> Value {
    json!({"type": "message", "message": message})
}

fn user(text: &str) -> Value {
    message(json!({"role": "user", "content": text}))
}

fn reply(text: &str) -> Value {
    message(json!({"role": "assistant", "content": [{"type": "text", "text": text}]}))
}

fn result(text: &str) -> Value {
    message(json!({"role": "toolResult", "toolName": "run", "content": [{"type": "text", "text": text}]}))
}

fn under(parent: impl Into<Value>, mut entry: Value) -> Value {
    entry["parentId"] = parent.into();
    entry
}
