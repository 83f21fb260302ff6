//! The encoded start of a conversation, which is kept from one request to the next so that a turn costs what is new in it.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use pinion_agent::Request;
use pinion_types::Message;

/// A session's lanes and running children each have a conversation.
const MAX_KEPT: usize = 12;
const MAX_STATE_BYTES: usize = 4 << 20;
/// No API takes a request of this size, and a plugin must not fill the host's memory.
const MAX_BYTES: usize = 512 << 20;

/// One provider's prefixes, the last used last.
#[derive(Default)]
pub(crate) struct Prefixes(Mutex<Vec<Prefix>>);

pub(crate) struct Prefix {
    pub request: Request,
    /// The last body that was sent, and where the prefix begins in it.
    sent: (Bytes, usize),
    /// The prefix before this request, which is what the provider was not given.
    before: Extent,
    /// The prefix since the last body was sent.
    after: Extent,
    /// The offset and the length for the next body, and the prefix after that one.
    announced: Option<(usize, usize, Extent)>,
}

#[derive(Clone, Default)]
struct Extent {
    bytes: usize,
    messages: usize,
    state: String,
}

impl Prefixes {
    /// Takes out what is kept of the request's conversation, or begins anew.
    pub fn take(&self, request: Request) -> Prefix {
        let mut kept = self.0.lock().unwrap();
        let is_own = |prefix: &Prefix| !request.one_off && prefix.request.session_id == request.session_id;
        let known = kept.iter().position(is_own).map(|index| kept.remove(index)).filter(|it| it.begins(&request));
        let (sent, before) = known.map(|it| (it.sent, it.after)).unwrap_or_default();
        Prefix { request, sent, after: before.clone(), before, announced: None }
    }

    pub fn keep(&self, prefix: Prefix) {
        let mut kept = self.0.lock().unwrap();
        kept.extend(Some(prefix).filter(|prefix| prefix.after.messages > 0 && !prefix.request.one_off));
        if kept.len() > MAX_KEPT {
            kept.remove(0);
        }
    }
}

impl Prefix {
    /// How a message is encoded can depend on the one after it, so that has to be the same too.
    fn begins(&self, next: &Request) -> bool {
        let (last, count) = (&self.request, self.after.messages);
        let is_same = |(one, other): (&Arc<Message>, &Arc<Message>)| Arc::ptr_eq(one, other) || one == other;
        (&last.model, last.thinking) == (&next.model, next.thinking)
            && (&last.context.system_prompt, &last.context.tools) == (&next.context.system_prompt, &next.context.tools)
            && next.context.messages.len() > count
            && last.context.messages[..=count].iter().zip(&next.context.messages).all(is_same)
    }

    /// Returns how many messages the provider is not given, and the request's `extra`.
    pub fn left_out(&self) -> (usize, Option<String>) {
        let Extent { messages, state, .. } = &self.before;
        (*messages, (*messages > 0).then(|| format!(r#"{{"prefix":{state}}}"#)))
    }

    pub fn announce(&mut self, offset: usize, length: usize, count: usize, state: String) -> wasmtime::Result<()> {
        let next = Extent { bytes: self.before.bytes + length, messages: self.before.messages + count, state };
        let fits = next.bytes <= MAX_BYTES && next.state.len() <= MAX_STATE_BYTES;
        wasmtime::ensure!(fits && next.messages < self.request.context.messages.len(), "it asked to keep too much");
        self.announced = Some((offset, length, next));
        Ok(())
    }

    /// Makes a provider's body whole. It is built in the memory of the last one, so the prefix is not even copied.
    pub fn complete(&mut self, body: Vec<u8>) -> wasmtime::Result<Bytes> {
        let Some((offset, length, next)) = self.announced.take() else {
            wasmtime::ensure!(
                self.before.messages == 0 || body.is_empty(),
                "it left the start of the conversation out"
            );
            return Ok(body.into());
        };
        wasmtime::ensure!(offset + length <= body.len(), "it spliced outside its body");
        let (last, start) = std::mem::take(&mut self.sent);
        let mut whole = Vec::from(last);
        whole.truncate(start + self.before.bytes);
        whole.splice(..start, body[..offset].iter().copied());
        whole.extend(&body[offset..]);
        (self.sent, self.after) = ((whole.into(), offset), next);
        Ok(self.sent.0.clone())
    }
}
