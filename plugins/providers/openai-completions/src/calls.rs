//! Joins the fragments of tool calls.
//!
//! `index` says which call a fragment belongs to, because ids can change in mid-call. But some
//! servers put every call at index 0 or give no index, so a fragment can also start a new call there.

use pinion_sdk::messages::{Block, ToolCall};
use pinion_sdk::provider::{Reply, Request};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub struct Fragment {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
    /// Gemini's thought signature is in here, under `google` or `vertex`.
    extra_content: Option<Value>,
}

/// What the server attached to a call, and wants back with it.
pub fn extra_content(call: &ToolCall) -> Option<Value> {
    let mut saved: Value = serde_json::from_str(call.signature.as_deref()?).ok()?;
    saved.get_mut("extra_content").map(Value::take)
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    /// Text, though some servers send the object itself.
    arguments: Option<Value>,
}

struct Call {
    index: Option<i64>,
    block: u32,
    /// The id that the reply has. It is made up while the server's own is missing. The host deals with a repeated one.
    id: String,
    /// The call as the server has sent it so far.
    sent: ToolCall,
}

#[derive(Default)]
pub struct Calls(Vec<Call>);

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, fragment: Fragment, request: &Request, reply: &mut Reply) {
        let Function { name, arguments } = fragment.function.unwrap_or_default();
        let arguments = match arguments {
            Some(Value::String(text)) => text,
            other => other.map(|object| object.to_string()).unwrap_or_default(),
        };
        let extra_content = fragment.extra_content.filter(|it| it.as_object().is_some_and(|fields| !fields.is_empty()));
        let new = ToolCall {
            // Mistral spells a missing id as a word.
            id: fragment.id.filter(|id| id != "null").unwrap_or_default(),
            name: name.unwrap_or_default(),
            arguments,
            // pi once saved a reasoning detail here, so the field's name is saved too.
            signature: extra_content.map(|content| json!({"extra_content": content}).to_string()),
        };
        let Some(position) = self.find(fragment.index, &new) else {
            if new.id.is_empty() && new.name.is_empty() && new.arguments.is_empty() {
                return;
            }
            let id = if new.id.is_empty() { request.call_id(self.0.len() + 1) } else { new.id.clone() };
            let block = reply.start_call(id.clone(), new.name.clone());
            reply.delta(block, new.arguments.clone());
            new.signature.iter().for_each(|signature| reply.sign(block, signature.clone()));
            return self.0.push(Call { index: fragment.index, block, id, sent: new });
        };
        let has_late_id = self.0[position].sent.id.is_empty() && !new.id.is_empty();
        let call = &mut self.0[position];
        let has_late_name = call.sent.name.is_empty() && !new.name.is_empty();
        if has_late_id {
            (call.id, call.sent.id) = (new.id.clone(), new.id);
        }
        if has_late_name {
            call.sent.name = new.name;
        }
        if has_late_id || has_late_name {
            reply.replace(call.block, Block::ToolCall(ToolCall { id: call.id.clone(), ..call.sent.clone() }));
        }
        if let Some(signature) = new.signature.filter(|_| call.sent.signature.is_none()) {
            call.sent.signature = Some(signature.clone());
            reply.sign(call.block, signature);
        }
        // Some servers end a call by sending all of it again.
        if new.arguments != call.sent.arguments || !is_whole(&new.arguments) {
            call.sent.arguments.push_str(&new.arguments);
            reply.delta(call.block, new.arguments);
        }
    }

    /// The call that `new` continues.
    fn find(&self, index: Option<i64>, new: &ToolCall) -> Option<usize> {
        let at_index = |call: &Call| index.is_none() || call.index == index;
        let by_id = self.0.iter().rposition(|call| at_index(call) && !new.id.is_empty() && call.sent.id == new.id);
        let position = by_id.or_else(|| self.0.iter().rposition(at_index))?;
        let old = &self.0[position].sent;
        let has_other_id = !new.id.is_empty() && by_id.is_none();
        let is_repeat = by_id.is_some() && new.name == old.name && new.arguments == old.arguments;
        let could_start = new.arguments.trim_start().starts_with('{') || (new.arguments.is_empty() && has_other_id);
        let starts_another = !new.name.is_empty()
            && !old.name.is_empty()
            && !is_repeat
            && ((has_other_id && (index.is_none() || new.name != old.name))
                || (could_start && is_whole(&old.arguments)));
        (!starts_another).then_some(position)
    }
}

/// The check of the last character spares nearly every parse.
fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}
