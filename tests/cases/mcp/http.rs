//! The server over streamable HTTP. Each path is a server of its own.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use pinion_test_support::{Received, read_request};
use serde_json::{Value, json};

use super::oauth::Authority;
use super::peer::Peer;

#[derive(Default)]
struct Site {
    peers: Mutex<HashMap<String, Arc<Peer>>>,
    authority: Authority,
    /// The answer that waits for its stream to be resumed.
    held: Mutex<String>,
}

/// Returns its URL.
pub fn listen() -> String {
    let (listener, site) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Site>::default());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let site = site.clone();
            thread::spawn(move || {
                read_request(&mut BufReader::new(&stream)).map(|it| it.map(|request| site.serve(&stream, &request)))
            });
        }
    });
    url
}

pub fn reply(mut stream: &TcpStream, status: u16, header: &str, body: &str) {
    let header = if header.is_empty() { "content-type: application/json" } else { header };
    _ = write!(stream, "HTTP/1.1 {status} Scripted\r\nconnection: close\r\n{header}\r\n\r\n{body}");
}

impl Site {
    fn serve(&self, stream: &TcpStream, request: &Received) {
        if self.authority.intercepts(stream, request) {
            return;
        }
        let new = || Arc::new(Peer::new(request.path.split('/')));
        let peer = self.peers.lock().unwrap().entry(request.path.clone()).or_insert_with(new).clone();
        let (message, headers) = (&request.body, json!(request.headers));
        let (is_call, events) =
            (message["method"] == "tools/call", "content-type: text/event-stream\r\nmcp-session-id: s1");
        let emit = |message: Value| _ = write!(&mut &*stream, "data: {message}\r\n\r\n");
        match request.method.as_str() {
            "GET" if headers["last-event-id"] == "e1" => reply(stream, 200, events, &self.held.lock().unwrap()),
            "GET" => reply(stream, 405, "", ""),
            "DELETE" => {
                peer.note("deleted");
                reply(stream, 200, "", "");
            }
            _ if peer.has("web") => reply(stream, 200, "content-type: text/html", "<html>Welcome</html>"),
            _ if !peer.has("stateless") && message["method"] != "initialize" && headers["mcp-session-id"] != "s1" => {
                reply(stream, 400, "", "");
            }
            _ if is_call && peer.has("forgetful") && !peer.has_seen("forgot") => {
                peer.note("forgot");
                reply(stream, 404, "", "");
            }
            _ if message["id"].is_null() || message["method"].is_null() => {
                peer.handle(message, &headers, &drop);
                reply(stream, 202, "", "");
            }
            _ if is_call && peer.has("interrupted") => {
                peer.handle(message, &headers, &|answer| *self.held.lock().unwrap() = format!("data: {answer}\n\n"));
                reply(stream, 200, events, "id: e1\nretry: 100\ndata:\n\n");
            }
            _ if is_call => {
                reply(stream, 200, events, "");
                peer.handle(message, &headers, &emit);
            }
            _ => {
                peer.handle(message, &headers, &|answer| reply(stream, 200, "mcp-session-id: s1", &answer.to_string()))
            }
        }
    }
}
