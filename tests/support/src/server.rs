//! A model on loopback that answers from a script.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Api, Reply, history};

/// A request, as the server got it.
#[derive(Clone, Debug, Serialize)]
pub struct Received {
    /// Such as `POST`.
    pub method: String,
    /// With the query.
    pub path: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body as text.
    pub raw: String,
    /// The body as JSON, or null.
    pub body: Value,
    /// The conversation, in the same form for every API.
    pub items: Vec<Value>,
    /// Why it was refused, as a real service would refuse it.
    pub objection: Option<String>,
}

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    received: Vec<Received>,
}

/// A scripted server. It lasts as long as the test process.
pub struct Server {
    /// Such as `http://127.0.0.1:4321`.
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// Starts one on a free port.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = server.state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                // A client that hangs up is part of several tests.
                thread::spawn(move || _ = serve(&stream, &state));
            }
        });
        server
    }

    /// Sets the answers to the next requests.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().script = replies.into_iter().collect();
    }

    /// Every request so far.
    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().received.clone()
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    while let Some(request) = read_request(&mut reader)? {
        let (mut reply, n) = {
            let mut state = state.lock().unwrap();
            state.received.push(request.clone());
            let refusal = |reason: &str| Reply::status(400, &json!({"error": {"message": reason}}).to_string());
            let first_prompt =
                request.items.iter().find(|item| item["kind"] == "user").and_then(|item| item["text"].as_str());
            let place = state.script.iter().position(|reply| first_prompt.unwrap_or_default().starts_with(&reply.when));
            let scripted = || {
                place
                    .and_then(|place| state.script.remove(place))
                    .unwrap_or_else(|| refusal("the script has no more replies"))
            };
            (request.objection.as_deref().map(refusal).unwrap_or_else(scripted), state.received.len())
        };
        reply.calls.iter_mut().for_each(|(_, arguments)| fill_in(arguments, &request));
        let binary = reply.base64.as_ref().map(|text| BASE64_STANDARD.decode(text.replace('\n', "")).unwrap());
        let events = match (binary.or(reply.body.clone().map(Vec::from)), Api::of_path(&request.path)) {
            (Some(body), _) => vec![body],
            (None, Some(api)) => api.events(&reply, n).into_iter().map(Vec::from).collect(),
            (None, None) => {
                reply.status = Some(404);
                vec![format!("no API is served at {}", request.path).into()]
            }
        };

        let status = reply.status.unwrap_or(200);
        let content_type = if status == 200 { "text/event-stream" } else { "application/json" };
        reply.headers.entry("content-type".into()).or_insert(content_type.into());
        let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        write!(stream, "HTTP/1.1 {status} Scripted\r\ntransfer-encoding: chunked\r\n{headers}\r\n")?;
        let sent = reply.drop_after.or(reply.hang_after).unwrap_or(usize::MAX);
        let paced = events.iter().cycle().inspect(|_| thread::sleep(std::time::Duration::from_millis(20)));
        let sending = events.iter().take(sent).chain(reply.endless.then_some(paced).into_iter().flatten());
        for chunk in sending.flat_map(|event| event.chunks(reply.chunk.unwrap_or(usize::MAX))) {
            stream.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())?;
        }
        match (reply.drop_after, reply.hang_after) {
            (Some(_), _) => break,
            (_, Some(_)) => _ = io::copy(&mut reader, &mut io::sink())?,
            _ => stream.write_all(b"0\r\n\r\n")?,
        }
    }
    Ok(())
}

/// `None` once the client has hung up.
pub fn read_request(reader: &mut impl BufRead) -> io::Result<Option<Received>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Ok(None);
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers =
        parsed.headers.iter().map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into()));
    let headers: BTreeMap<_, String> = headers.collect();
    let mut raw = String::new();
    reader.take(headers.get("content-length").map_or(0, |length| length.parse().unwrap())).read_to_string(&mut raw)?;
    let body = serde_json::from_str(&raw).unwrap_or_default();
    let items = history::items(&body);
    let objection = history::objection(&items);
    let [method, path] = [parsed.method, parsed.path].map(|part| part.unwrap_or_default().into());
    Ok(Some(Received { method, path, headers, raw, body, items, objection }))
}

/// Puts what `REGEX` last matched in the conversation in place of each `{{find REGEX}}`.
fn fill_in(arguments: &mut Value, request: &Received) {
    let placeholder = Regex::new(r"\{\{find (.*?)\}\}").unwrap();
    for value in arguments.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        let Some(text) = value.as_str().filter(|text| text.contains("{{find ")) else { continue };
        let find = |placeholder: &Captures| {
            let pattern = Regex::new(&placeholder[1]).unwrap();
            let found = request.items.iter().rev().find_map(|item| pattern.find(item["text"].as_str()?));
            found.map_or("nothing-was-found", |found| found.as_str())
        };
        *value = placeholder.replace_all(text, find).into_owned().into();
    }
}
