//! What a server sends: answers, notifications and requests of its own, and how much of it is taken.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use pinion_sdk::clock::monotonic_ms;
use pinion_sdk::concurrent::{Task, sleep, spawn};
use pinion_sdk::provider::sse::SurrogateRepair;
use pinion_sdk::ui;
use serde_json::{Value, json};

use super::Link;
use crate::elicitation;
use crate::fault::{Fault, quote};

pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// A value takes many times its text in memory, which all servers share.
const MAX_VALUES: usize = 1_000_000;
const MAX_QUESTIONS: usize = 16;
const LOG_BYTES: usize = 2000;
/// What nobody asked for may come in a burst of this size, and then at this rate.
const BURST_BYTES: usize = 256 << 20;
const BYTES_PER_MS: usize = 8 << 10;
/// The least that a message counts for.
const MESSAGE_COST: usize = 1024;
const CHUNKS_PER_TURN: u32 = 8;

#[derive(Default)]
pub struct Inbound {
    log: RefCell<VecDeque<u8>>,
    has_warned: Cell<bool>,
    /// The server's requests that are being answered, by their ids.
    questions: RefCell<HashMap<String, Task>>,
    debt: Cell<usize>,
    debt_time: Cell<u64>,
    chunks: Cell<u32>,
}

impl Inbound {
    pub fn log(&self) -> String {
        String::from_utf8_lossy(self.log.borrow_mut().make_contiguous()).trim().into()
    }

    pub fn add_to_log(&self, bytes: &[u8]) {
        let mut log = self.log.borrow_mut();
        log.extend(&bytes[bytes.len().saturating_sub(LOG_BYTES)..]);
        let excess = log.len().saturating_sub(LOG_BYTES);
        log.drain(..excess);
    }

    pub fn is_asking(&self) -> bool {
        !self.questions.borrow().is_empty()
    }

    pub fn drop_questions(&self) {
        self.questions.take();
    }

    /// Counts a piece of input, and now and then lets the other servers have their turn.
    pub async fn admit(&self, bytes: usize) -> Result<(), Fault> {
        let now = monotonic_ms();
        let paid =
            usize::try_from(now - self.debt_time.replace(now)).unwrap_or(usize::MAX).saturating_mul(BYTES_PER_MS);
        self.debt.set(self.debt.get().saturating_sub(paid) + bytes);
        if self.debt.get() > BURST_BYTES {
            return Err(Fault::Broken("sent too much output and was disconnected.".into()));
        }
        if self.chunks.replace((self.chunks.get() + 1) % CHUNKS_PER_TURN) == CHUNKS_PER_TURN - 1 {
            sleep(1).await;
        }
        Ok(())
    }
}

pub fn too_large() -> Fault {
    Fault::Broken(format!("sent a message of more than {} MiB.", MAX_MESSAGE_BYTES >> 20))
}

fn count_values(json: &str) -> usize {
    let (mut in_text, mut is_escaped) = (false, false);
    let begins_value = |byte: &u8| {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' => is_escaped = true,
            b'"' => in_text = !in_text,
            b',' | b'[' | b'{' => return !in_text,
            _ => {}
        }
        false
    };
    json.bytes().filter(begins_value).count()
}

pub fn parse(json: &str) -> Result<Value, String> {
    if json.len() > MAX_VALUES && count_values(json) > MAX_VALUES {
        return Err(format!("it has more than {MAX_VALUES} values"));
    }
    let parsed = serde_json::from_str(json).or_else(|_| serde_json::from_str(&SurrogateRepair::default().repair(json)));
    parsed.map_err(|cause| cause.to_string())
}

/// Some servers give a number back as text.
fn number(id: &Value) -> Option<u64> {
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}

impl Link {
    pub(super) fn receive(self: &Rc<Self>, text: &str) {
        let (inbound, text) = (&self.inbound, text.trim_start_matches('\u{feff}').trim());
        inbound.debt.set(inbound.debt.get() + MESSAGE_COST);
        let is_answer = match parse(text) {
            _ if text.is_empty() => false,
            Ok(Value::Array(batch)) => {
                batch.into_iter().filter(Value::is_object).fold(false, |any, it| self.take(it) | any)
            }
            Ok(message @ Value::Object(_)) => self.take(message),
            Ok(_) => self.take_unreadable(text, "it is not an object"),
            Err(cause) => self.take_unreadable(text, &cause),
        };
        if is_answer {
            inbound.debt.set(inbound.debt.get().saturating_sub(text.len() + MESSAGE_COST));
        }
    }

    fn take_unreadable(&self, text: &str, cause: &str) -> bool {
        #[derive(serde::Deserialize)]
        struct Envelope {
            id: u64,
            method: Option<String>,
        }
        // Python writes these numbers, and a stray print can come before a message.
        let from_brace = &text[text.find('{').unwrap_or(0)..];
        let legible =
            ["-Infinity", "Infinity", "NaN"].iter().fold(from_brace.to_owned(), |it, odd| it.replace(odd, "0"));
        if let Ok(Envelope { id, method: None }) = serde_json::from_str(&legible) {
            return self.settle(id, Err(Fault::Broken(format!("sent an invalid response: {cause}."))));
        }
        self.inbound.add_to_log(format!("{}\n", quote(text)).as_bytes());
        if !self.inbound.has_warned.replace(true) {
            let start = pinion_sdk::tools::gist(text, 100);
            ui::warn(format!("The server {} sent a line that is not an MCP message (ignored): {start}", self.server));
        }
        false
    }

    /// Returns whether it answers a request.
    fn take(self: &Rc<Self>, mut message: Value) -> bool {
        let (id, params) = (message["id"].take(), message["params"].take());
        match message["method"].as_str() {
            Some(method) if id.is_null() => self.take_notification(method, &params),
            Some(method) => self.take_question(id, method.into(), params),
            None => {
                let error = Some(&message["error"]).filter(|error| !error.is_null()).map(Fault::refusal);
                let answer = error.map_or_else(|| Ok(message["result"].take()), Err);
                return number(&id).is_some_and(|id| self.settle(id, answer));
            }
        }
        false
    }

    fn take_notification(&self, method: &str, params: &Value) {
        match method {
            "notifications/tools/list_changed" | "notifications/prompts/list_changed" => {
                self.lists_changed.notify_one()
            }
            "notifications/cancelled" => {
                _ = self.inbound.questions.borrow_mut().remove(&params["requestId"].to_string())
            }
            "notifications/progress" => {
                let waiting = self.waiting.borrow();
                let request = number(&params["progressToken"]).and_then(|id| waiting.get(&id));
                request.inspect(|request| _ = request.progress.send(progress_text(params)));
            }
            "notifications/message" => {
                let text = params["data"].as_str().map_or_else(|| params["data"].to_string(), Into::into);
                self.inbound.add_to_log(format!("{}: {text}\n", params["level"].as_str().unwrap_or("info")).as_bytes());
            }
            _ => {}
        }
    }

    fn take_question(self: &Rc<Self>, id: Value, method: String, params: Value) {
        let (link, key) = (self.clone(), id.to_string());
        if self.inbound.questions.borrow().len() >= MAX_QUESTIONS {
            return;
        }
        let answering = spawn(async move {
            let reply = match elicitation::answer(&link.server, &method, &params).await {
                Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}}),
            };
            _ = link.send(&reply, &[]).await;
            if method == elicitation::METHOD {
                // The user's time does not count against the server.
                link.waiting.borrow().values().for_each(|request| request.progress.send_modify(|_| {}));
            }
            link.inbound.questions.borrow_mut().remove(&id.to_string());
        });
        self.inbound.questions.borrow_mut().insert(key, answering);
    }
}

fn progress_text(params: &Value) -> String {
    let total = params["total"].as_f64().map(|total| format!(" of {total}")).unwrap_or_default();
    let (done, message) = (params["progress"].as_f64().unwrap_or_default(), params["message"].as_str());
    format!("{done}{total}{}", message.map(|message| format!(": {}", quote(message))).unwrap_or_default())
}
