//! A reply's thinking, on its way in and on its way back.
//!
//! The signature says how to send it back, in the forms that pi saves: the name of the field that it
//! came in, a JSON list of `reasoning_details`, or a JSON object with `field` and `reasoning_opaque`.
//! Thinking that came as a part of the content has that part's own signature, or none.

use pinion_sdk::messages::ThinkingBlock;
use pinion_sdk::provider::{Reply, is_blank};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub const FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

/// The thinking of the reply that is streaming. It is one block, however the server interleaves it.
#[derive(Default)]
pub struct Incoming {
    block: Option<u32>,
    field: Option<&'static str>,
    details: Vec<Value>,
    opaque: Option<String>,
}

impl Incoming {
    pub fn text(&mut self, field: &'static str, text: String, reply: &mut Reply) {
        let block = self.block(reply);
        if self.field.is_none() {
            self.field = Some(field);
            reply.sign(block, field.into());
        }
        reply.delta(block, text);
    }

    pub fn unsigned_text(&mut self, text: String, reply: &mut Reply) {
        if !text.is_empty() {
            let block = self.block(reply);
            reply.delta(block, text);
        }
    }

    pub fn part_signature(&mut self, signature: String, reply: &mut Reply) {
        let block = self.block(reply);
        reply.sign(block, signature);
    }

    pub fn opaque(&mut self, opaque: String, reply: &mut Reply) {
        self.block(reply);
        self.opaque = Some(opaque);
    }

    /// Text and summaries come in pieces, which go back as one entry. Encrypted entries come whole.
    pub fn detail(&mut self, detail: Value, reply: &mut Reply) {
        let Value::Object(mut detail) = detail else { return };
        self.block(reply);
        let text_key = match detail.get("type").and_then(Value::as_str) {
            Some("reasoning.text") => "text",
            Some("reasoning.summary") => "summary",
            _ => return self.details.push(detail.into()),
        };
        // A piece with only the signature has no text.
        if !detail.get(text_key).is_some_and(Value::is_string) {
            detail.insert(text_key.into(), "".into());
        }
        let continues = |last: &&mut Map<String, Value>| {
            last.get("type") == detail.get("type")
                && last.get("index").zip(detail.get("index")).is_none_or(|(last, new)| last == new)
        };
        let Some(last) = self.details.last_mut().and_then(Value::as_object_mut).filter(continues) else {
            return self.details.push(detail.into());
        };
        for (key, value) in detail {
            let is_text = key == text_key;
            match (last.entry(key).or_insert(Value::Null), value) {
                (Value::String(text), Value::String(more)) if is_text || text.is_empty() => text.push_str(&more),
                (unset @ Value::Null, value) => *unset = value,
                _ => {}
            }
        }
    }

    pub fn finish(self, reply: &mut Reply) {
        let Some(block) = self.block else { return };
        if !self.details.is_empty() {
            reply.sign(block, Value::Array(self.details).to_string());
        } else if let Some(opaque) = self.opaque {
            let mut signature = Map::new();
            signature.extend(self.field.map(|field| ("field".into(), field.into())));
            signature.insert("reasoning_opaque".into(), opaque.into());
            reply.sign(block, Value::Object(signature).to_string());
        }
    }

    fn block(&mut self, reply: &mut Reply) -> u32 {
        *self.block.get_or_insert_with(|| reply.start_thinking())
    }
}

/// The signature that a block had as a part of the content.
pub fn part_signature(thinking: &ThinkingBlock) -> Option<&str> {
    thinking.signature.as_deref().filter(|it| !it.is_empty() && !FIELDS.contains(it) && !it.starts_with(['[', '{']))
}

/// The fields that carry thinking back in an assistant message.
#[derive(Default, Serialize)]
pub struct Outgoing<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_opaque: Option<String>,
}

impl<'a> Outgoing<'a> {
    /// Adds a block. `with_text` is false if its text goes in the message's content.
    pub fn add(&mut self, thinking: &'a ThinkingBlock, with_text: bool) {
        let signature = thinking.signature.as_deref().unwrap_or_default();
        if signature.starts_with('[') {
            self.reasoning_details = self.reasoning_details.or_else(|| serde_json::from_str(signature).ok());
            return;
        }
        let saved: Value =
            if signature.starts_with('{') { serde_json::from_str(signature).unwrap_or_default() } else { Value::Null };
        if let Some(opaque) = saved["reasoning_opaque"].as_str() {
            self.reasoning_opaque = Some(opaque.into());
        }
        let field = saved["field"].as_str().unwrap_or(signature);
        let slots = [&mut self.reasoning_content, &mut self.reasoning, &mut self.reasoning_text];
        if with_text
            && !is_blank(&thinking.text)
            && let Some((_, slot)) = FIELDS.into_iter().zip(slots).find(|(name, _)| *name == field)
        {
            *slot = Some(slot.take().map_or_else(|| thinking.text.clone(), |before| before + "\n" + &thinking.text));
        }
    }
}
