//! A server at a URL, which answers each POST with JSON or with a stream of events.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use pinion_sdk::clock::monotonic_ms;
use pinion_sdk::concurrent::http::{Body, Response};
use pinion_sdk::concurrent::{endpoints, sleep, timeout};
use pinion_sdk::provider::header;
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use tokio::sync::oneshot;

use super::inbound::{MAX_MESSAGE_BYTES, parse, too_large};
use super::{Link, headers};
use crate::fault::Fault;

const EVENTS: &str = "text/event-stream";
const DELETE_MS: u64 = 1000;
const RETRY_MS: u64 = 1000;
const MIN_RETRY_MS: u64 = 100;
const MAX_RETRY_MS: u64 = 60_000;
const MAX_ERROR_CHARS: usize = 300;

#[derive(Default)]
pub struct Session {
    id: RefCell<Option<String>>,
}

/// A stream of events, which can go on in another response.
struct Events {
    decoder: SseDecoder,
    retry_ms: u64,
}

impl Session {
    async fn send(
        &self,
        link: &Link,
        method: &str,
        mut headers: Vec<(String, String)>,
        body: String,
    ) -> Result<Response, Fault> {
        let session = self.id.borrow().clone().filter(|_| !link.is_stateless());
        headers.extend(session.clone().map(|id| ("mcp-session-id".into(), id)));
        headers.extend(link.version.borrow().clone().map(|version| ("mcp-protocol-version".into(), version)));
        let response = endpoints::send(link.server.clone(), method.into(), headers, body.into()).await?;
        let status = match response.status {
            200..300 => return Ok(response),
            401 | 403 => return Err(Fault::Unauthorized(response.status)),
            status => status,
        };
        let text = read_all(link, &response.body).await?;
        let error = parse(&text).ok().and_then(|mut json| Some(json.get_mut("error")?.take()));
        // The reference server answers an unknown session with 400.
        let is_forgotten = status == 404 || (status == 400 && text.to_lowercase().contains("session"));
        Err(match error.filter(|error| error["code"].is_i64()) {
            _ if is_forgotten && session.is_some() => Fault::Expired,
            Some(error) if status < 500 && status != 429 => Fault::refusal(&error),
            _ => Fault::Status(status, pinion_sdk::tools::gist(&text, MAX_ERROR_CHARS)),
        })
    }

    /// If the message is a request, this returns once its answer has come.
    pub async fn post(&self, link: &Rc<Link>, message: &Value, extra: &[(String, String)]) -> Result<(), Fault> {
        let mut headers = vec![
            ("content-type".into(), "application/json".into()),
            ("accept".into(), format!("application/json, {EVENTS}")),
        ];
        if link.is_stateless() {
            headers.extend(headers::standard(message).chain(extra.iter().cloned()));
        }
        let response = self.send(link, "POST", headers, message.to_string()).await?;
        if message["method"] == "initialize" {
            self.id.replace(header(&response.headers, "mcp-session-id").map(Into::into));
        }
        let Some(id) = message["id"].as_u64().filter(|_| message["method"].is_string() && response.status != 202)
        else {
            return Ok(());
        };
        let is_open = || link.waiting.borrow().contains_key(&id);
        if !is_stream(&response) {
            let text = read_all(link, &response.body).await?;
            if text.trim_start_matches('\u{feff}').trim_start().starts_with(['{', '[']) {
                link.receive(&text);
            }
            let start = pinion_sdk::tools::gist(&text, MAX_ERROR_CHARS);
            return Err(Fault::Broken(format!(
                "did not return a valid MCP response. Check its url. The reply began: {start}"
            )));
        }
        let mut events = Events::new();
        let mut outcome = events.read(link, &response.body).await;
        while is_open() && events.decoder.last_event_id().is_some() && !matches!(outcome, Err(Fault::Broken(_))) {
            sleep(events.retry_ms).await;
            let resumed = self.get(link, &mut events).await.map_err(|_| cut_short())?;
            outcome = events.read(link, &resumed.body).await;
        }
        outcome.and(Err(cut_short()))
    }

    async fn get(&self, link: &Link, events: &mut Events) -> Result<Response, Fault> {
        events.decoder.reconnect();
        let last = events.decoder.last_event_id().map(|id| ("last-event-id".into(), id.to_string()));
        self.send(link, "GET", [("accept".into(), EVENTS.into())].into_iter().chain(last).collect(), String::new())
            .await
    }

    /// `first_try` is dropped once the server has given the stream, or refused it.
    pub async fn follow_pushes(&self, link: &Rc<Link>, mut first_try: Option<oneshot::Sender<()>>) {
        let (mut events, mut pause_ms, mut had_stream) = (Events::new(), 0, false);
        loop {
            let start = monotonic_ms();
            let opened = self.get(link, &mut events).await;
            first_try.take();
            match opened {
                Ok(response) if is_stream(&response) => {
                    had_stream = true;
                    if let Err(fault @ Fault::Broken(_)) = events.read(link, &response.body).await {
                        return link.end(fault);
                    }
                }
                Err(Fault::Expired) if had_stream => return link.end(Fault::Expired),
                Err(fault) if fault.is_passing() => {}
                // It has no such stream.
                _ => return,
            }
            let has_lasted = monotonic_ms() - start > RETRY_MS;
            pause_ms = if has_lasted { events.retry_ms } else { (pause_ms * 2).clamp(events.retry_ms, MAX_RETRY_MS) };
            sleep(pause_ms).await;
        }
    }

    pub async fn delete(&self, link: &Link) {
        if self.id.borrow().is_some() && !link.is_stateless() {
            timeout(DELETE_MS, self.send(link, "DELETE", Vec::new(), String::new())).await;
        }
    }
}

impl Events {
    fn new() -> Self {
        let limit = NonZeroUsize::new(MAX_MESSAGE_BYTES).expect("the limit is not 0");
        Self { decoder: SseDecoder::with_limit(limit), retry_ms: RETRY_MS }
    }

    async fn read(&mut self, link: &Rc<Link>, body: &Body) -> Result<(), Fault> {
        loop {
            let bytes = body.read().await?;
            if bytes.is_empty() {
                return Ok(());
            }
            let mut rest = &bytes[..];
            while let Some(event) = self.decoder.next(&mut rest) {
                match event.map_err(|_| too_large())? {
                    SseEvent::Message(message) if message.event == "message" => link.receive(&message.data),
                    SseEvent::Message(_) => {}
                    SseEvent::Retry(ms) => self.retry_ms = u64::from(ms).clamp(MIN_RETRY_MS, MAX_RETRY_MS),
                }
            }
            link.inbound.admit(bytes.len()).await?;
        }
    }
}

fn cut_short() -> Fault {
    Fault::Broken("closed the connection before responding.".into())
}

fn is_stream(response: &Response) -> bool {
    header(&response.headers, "content-type").is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENTS))
}

async fn read_all(link: &Link, body: &Body) -> Result<String, Fault> {
    let mut all = Vec::new();
    loop {
        match body.read().await? {
            bytes if bytes.is_empty() => return Ok(String::from_utf8_lossy(&all).into()),
            bytes if all.len() + bytes.len() > MAX_MESSAGE_BYTES => return Err(too_large()),
            bytes => all.extend(bytes),
        }
        link.inbound.admit(0).await?;
    }
}
