//! Follows a response's output items, each of which becomes a block.
//!
//! The signatures are the ones that pi saves: a reasoning item whole, and `{"v":1,"id":…}` for a message.

use pinion_sdk::messages::{Block, TextBlock, ThinkingBlock, ToolCall};
use pinion_sdk::provider::{Failure, Reply, Request};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Message,
    Reasoning,
    Call,
}

impl Kind {
    fn of(item: &Value) -> Option<Self> {
        match item["type"].as_str()? {
            "message" => Some(Self::Message),
            "reasoning" => Some(Self::Reasoning),
            "function_call" => Some(Self::Call),
            _ => None,
        }
    }
}

struct Slot {
    kind: Kind,
    index: Option<u64>,
    block: u32,
    /// The item as it was added, which its `done` event replaces.
    item: Value,
    /// The text or arguments that the reply has so far.
    text: String,
    is_done: bool,
}

pub struct Items<'a> {
    request: &'a Request,
    slots: Vec<Slot>,
}

impl<'a> Items<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, slots: Vec::new() }
    }

    pub fn has_calls(&self) -> bool {
        self.slots.iter().any(|slot| slot.kind == Kind::Call)
    }

    /// The arguments of such a call may be cut short, or belong to another.
    pub fn has_unfinished_call(&self) -> bool {
        self.slots.iter().any(|slot| slot.kind == Kind::Call && !slot.is_done)
    }

    pub fn added(&mut self, index: Option<u64>, item: Value, reply: &mut Reply) {
        if let Some(kind) = Kind::of(&item) {
            self.start(kind, index, item, reply);
        }
    }

    pub fn delta(
        &mut self,
        kind: Kind,
        index: Option<u64>,
        id: Option<&str>,
        text: String,
        reply: &mut Reply,
    ) -> Result<(), Failure> {
        let position = match self.find(kind, index, id) {
            Some(position) => position,
            None if kind != Kind::Call => self.start(kind, index, json!({"id": id}), reply),
            None if self.has_unfinished_call() => {
                return Err(Failure::transient("The provider sent arguments without saying which call they are for."));
            }
            // The call was not announced, so all of it comes when it is done.
            None => return Ok(()),
        };
        self.slots[position].add(text, reply);
        Ok(())
    }

    /// Starts a new paragraph of a reasoning item's summary.
    pub fn paragraph(&mut self, index: Option<u64>, id: Option<&str>, reply: &mut Reply) {
        if let Some(slot) = self.find(Kind::Reasoning, index, id).map(|position| &mut self.slots[position])
            && !slot.text.is_empty()
        {
            slot.add("\n\n".into(), reply);
        }
    }

    /// The finished item has the last word over what was streamed.
    pub fn done(&mut self, index: Option<u64>, mut item: Value, reply: &mut Reply) {
        let Some(kind) = Kind::of(&item) else { return };
        let position = self.find(kind, index, item["call_id"].as_str().or(item["id"].as_str()));
        let position = position.unwrap_or_else(|| self.start(kind, index, item.clone(), reply));
        let slot = &mut self.slots[position];
        let whole = match kind {
            Kind::Message => texts(&item["content"], ""),
            Kind::Reasoning => texts(&item["summary"], "\n\n").or_else(|| texts(&item["content"], "\n\n")),
            Kind::Call => item["arguments"].as_str().filter(|text| !text.is_empty()).map(Into::into),
        };
        let mut is_renamed = false;
        if kind == Kind::Call {
            for key in ["id", "call_id", "name"] {
                if item[key].is_null() {
                    item[key] = slot.item[key].clone();
                }
                is_renamed |= item[key] != slot.item[key];
            }
        }
        (slot.item, slot.is_done) = (item, true);

        let whole = whole.unwrap_or_else(|| slot.text.clone());
        match whole.strip_prefix(&slot.text).filter(|_| !is_renamed) {
            Some(rest) => reply.delta(slot.block, rest.into()),
            None => reply.replace(slot.block, block(kind, &slot.item, whole, || self.request.call_id(position))),
        }
        slot.sign(reply);
        reply.end(slot.block);
    }

    /// Takes what only the final response has: items that never streamed, and Azure's encrypted reasoning.
    pub fn completed(&mut self, output: Vec<Value>, reply: &mut Reply) {
        if self.slots.is_empty() {
            return output.into_iter().for_each(|item| self.done(None, item, reply));
        }
        for item in output.iter().filter(|item| item["encrypted_content"].is_string()) {
            let slot = self.slots.iter_mut().find(|slot| slot.kind == Kind::Reasoning && slot.item["id"] == item["id"]);
            if let Some(slot) = slot.filter(|slot| slot.item["encrypted_content"].as_str().is_none_or(str::is_empty)) {
                if !slot.is_done {
                    slot.item = item.clone();
                }
                slot.item["encrypted_content"] = item["encrypted_content"].clone();
                slot.sign(reply);
            }
        }
    }

    fn start(&mut self, kind: Kind, index: Option<u64>, item: Value, reply: &mut Reply) -> usize {
        let position = self.slots.len();
        let block = reply.start(block(kind, &item, String::new(), || self.request.call_id(position)));
        self.slots.push(Slot { kind, index, block, item, text: String::new(), is_done: false });
        position
    }

    /// The open item that an event is about. Some servers give no index, and some a new id on each event.
    fn find(&self, kind: Kind, index: Option<u64>, id: Option<&str>) -> Option<usize> {
        let open = || self.slots.iter().enumerate().rev().filter(|(_, slot)| slot.kind == kind && !slot.is_done);
        // This runs for each token, and an item's few keys are compared sooner than one is hashed.
        let is_id = |(key, value): (&String, &Value)| matches!(&**key, "id" | "call_id") && value.as_str() == id;
        let has_id = |slot: &Slot| id.is_some() && slot.item.as_object().is_some_and(|item| item.iter().any(is_id));
        let found =
            open().find(|(_, slot)| has_id(slot) && (index.is_none() || slot.index.is_none() || slot.index == index));
        let found = found.or_else(|| open().find(|(_, slot)| index.is_some() && slot.index == index));
        // With neither, guess only if there is no other that it could be.
        let only =
            || open().next().filter(|(_, slot)| (index.is_none() || slot.index.is_none()) && open().count() == 1);
        found.or_else(only).map(|(position, _)| position)
    }
}

impl Slot {
    fn add(&mut self, text: String, reply: &mut Reply) {
        self.text.push_str(&text);
        reply.delta(self.block, text);
    }

    fn sign(&self, reply: &mut Reply) {
        match self.kind {
            Kind::Reasoning => reply.sign(self.block, self.item.to_string()),
            Kind::Message if self.item["id"].is_string() => {
                let mut signature = json!({"v": 1, "id": self.item["id"]});
                if self.item["phase"].is_string() {
                    signature["phase"] = self.item["phase"].clone();
                }
                reply.sign(self.block, signature.to_string());
            }
            _ => {}
        }
    }
}

fn block(kind: Kind, item: &Value, text: String, spare_id: impl FnOnce() -> String) -> Block {
    match kind {
        Kind::Message => Block::Text(TextBlock { text, signature: None }),
        Kind::Reasoning => Block::Thinking(ThinkingBlock { text, signature: None, redacted: false }),
        Kind::Call => {
            let field = |key: &str| item[key].as_str().filter(|value| !value.is_empty());
            let mut id = field("call_id").map_or_else(spare_id, Into::into);
            if let Some(item_id) = field("id") {
                id.extend(["|", item_id]);
            }
            Block::ToolCall(ToolCall {
                id,
                name: field("name").unwrap_or_default().into(),
                arguments: text,
                signature: None,
            })
        }
    }
}

/// The text of a list of parts, if there is any.
fn texts(parts: &Value, separator: &str) -> Option<String> {
    let texts = parts.as_array()?.iter().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()));
    Some(texts.collect::<Vec<_>>().join(separator)).filter(|text| !text.is_empty())
}
