//! Writes the conversation into a body so that the host keeps all but its last turn, and no later request encodes it again.

use serde::{Deserialize, Serialize};

use super::{CallIds, JsonBody, Request, is_blank, joined_text};
use crate::bindings::additions::pinion::plugin1_1_0::prefix;
use crate::messages::Message;

/// What an adapter needs to know of the messages that the host has left out of a request.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Earlier {
    pub messages: usize,
    pub weight: usize,
    pub has_results: bool,
    pub added_tools: Vec<String>,
    items: usize,
    /// The hashes of the calls' ids, as [`CallIds`] writes them.
    ids: String,
}

/// Some of the conversation, for an adapter to turn into its API's items.
///
/// Each part but the first begins with a reply, after words of the user's or a result. The last part ends in one of those.
pub struct Stretch<'a> {
    /// The messages.
    pub messages: &'a [Message],
    /// How many items came before. With none, this is where the system prompt goes.
    pub items_before: usize,
    /// Whether this is the end, where a cache mark goes. Nothing else may depend on what follows.
    pub is_last: bool,
}

impl Request {
    pub(super) fn earlier(&self) -> Earlier {
        #[derive(Deserialize)]
        struct Extra {
            prefix: Earlier,
        }
        let extra = self.extra.as_deref().and_then(|extra| serde_json::from_str::<Extra>(extra).ok());
        extra.map(|extra| extra.prefix).unwrap_or_default()
    }

    /// Whether the conversation has any tool's result.
    pub fn has_results(&self) -> bool {
        self.messages.iter().any(|message| message.as_result().is_some()) || self.earlier().has_results
    }
}

impl JsonBody {
    /// Adds the conversation as a list. After that, `request.messages` of later requests holds only what is new.
    pub fn history<'a, T: Serialize>(
        &mut self,
        name: &str,
        request: &'a Request,
        mut encode: impl FnMut(Stretch<'a>, &mut CallIds<'a>) -> Vec<T>,
    ) {
        if !self.begin_field(name) {
            return;
        }
        let mut earlier = request.earlier();
        let mut ids = CallIds::after(std::mem::take(&mut earlier.ids));
        let (settled, last) = request.messages.split_at(if request.one_off { 0 } else { last_turn(&request.messages) });
        self.bytes.push(b'[');
        let offset = self.bytes.len();
        if !settled.is_empty() {
            let items = encode(Stretch { messages: settled, items_before: earlier.items, is_last: false }, &mut ids);
            self.items(&items, &mut earlier.items);
            earlier.messages += settled.len();
            earlier.weight += super::request::weight_of(settled);
            earlier.has_results |= settled.iter().any(|message| message.as_result().is_some());
            earlier.added_tools.extend(request.tools_added_in(settled).map(|tool| tool.name.clone()));
        }
        if earlier.messages > 0 {
            earlier.ids = ids.hashes();
            let state = serde_json::to_string(&earlier).expect("the state has a JSON form");
            prefix::splice(offset as u32, (self.bytes.len() - offset) as u32, settled.len() as u32, &state);
        }
        let items = encode(Stretch { messages: last, items_before: earlier.items, is_last: true }, &mut ids);
        self.items(&items, &mut earlier.items);
        self.bytes.push(b']');
    }

    fn items(&mut self, items: &[impl Serialize], count: &mut usize) {
        for item in items {
            self.bytes.extend((*count > 0).then_some(b','));
            self.value(item);
            *count += 1;
        }
    }
}

/// Returns where the last [`Stretch`] begins. No API joins a reply to what is before it, or moves a mark back past it.
fn last_turn(messages: &[Message]) -> usize {
    let says_something = |message: &Message| match message {
        Message::User(user) => !is_blank(&joined_text(&user.content)),
        other => other.as_result().is_some(),
    };
    let is_turn = |pair: &[Message]| matches!(pair[1], Message::Assistant(_)) && says_something(&pair[0]);
    let found = messages.windows(2).rposition(is_turn).filter(|_| messages.last().is_some_and(says_something));
    found.map_or(0, |index| index + 1)
}
