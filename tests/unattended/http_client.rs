//! HTTP, server-sent events and WebSockets, as a program or a browser speaks them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use pinion_test_support::World;
use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

use super::fixture::{Served, pinion, token};

#[derive(Clone)]
pub struct Http {
    pub port: u16,
    pub headers: Vec<(&'static str, String)>,
}

pub struct Answer {
    pub status: u16,
    /// The status line and the headers.
    pub head: String,
    pub body: BufReader<TcpStream>,
}

pub struct Socket(WebSocket<TcpStream>);

/// Starts a server, and returns a client that has its token.
pub fn serve(world: &World, args: &[&str]) -> (Served, Http) {
    let served = Served::start(world, &[&["--http", "127.0.0.1:0"], args].concat());
    let http = Http::with_token(world, served.port);
    (served, http)
}

/// Returns the port and the code of a link.
pub fn parts_of(link: &str) -> (u16, &str) {
    let (origin, fragment) = link.trim().split_once("/#code=").unwrap();
    (origin.rsplit(':').next().unwrap().parse().unwrap_or(443), fragment.split('&').next().unwrap())
}

impl Http {
    pub fn stranger(port: u16) -> Self {
        Self { port, headers: vec![("host", format!("127.0.0.1:{port}"))] }
    }

    pub fn with_token(world: &World, port: u16) -> Self {
        Self::stranger(port).with("authorization", &format!("Bearer {}", token(world)))
    }

    /// Signs in with a new link. Returns a client with only the cookie, and the key.
    pub fn browser(world: &World) -> (Self, String) {
        let link = pinion(world, &["web"], 0).0;
        let (port, code) = parts_of(&link);
        let answer =
            Self::stranger(port).send("POST", "/v1/login", &json!({"code": code, "name": "a phone"}).to_string());
        let cookie = answer.header("set-cookie").split(';').next().unwrap().to_owned();
        (Self::stranger(port).with("cookie", &cookie), answer.json()["key"].as_str().unwrap().into())
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let others = self.headers.iter().filter(|(known, _)| *known != name).cloned();
        Self { port: self.port, headers: others.chain([(name, value.into())]).collect() }
    }

    /// HTTP 1.0 ends a body by closing the connection, so no chunks have to be read.
    pub fn send(&self, method: &str, path: &str, body: &str) -> Answer {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let request = format!("{method} {path} HTTP/1.0\r\n{headers}content-length: {}\r\n\r\n{body}", body.len());
        // The server may answer before it has read all.
        _ = stream.write_all(request.as_bytes());
        let (mut body, mut head) = (BufReader::new(stream), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(body.read_line(&mut head).unwrap(), 0, "{head}");
        }
        Answer { status: head[9..12].parse().unwrap(), head, body }
    }

    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, "").ok()
    }

    pub fn post(&self, path: &str, body: Value) -> Value {
        self.send("POST", path, &body.to_string()).ok()
    }

    /// Starts a session, and returns its path.
    pub fn new_session(&self, world: &World) -> String {
        format!("/v1/sessions/{}", self.post("/v1/sessions", json!({"workspace": world.work}))["id"].as_str().unwrap())
    }

    /// An error is the status of the refusal.
    pub fn socket(&self) -> Result<Socket, u16> {
        let mut request = format!("ws://127.0.0.1:{}/v1/socket", self.port).into_client_request().unwrap();
        self.headers.iter().for_each(|(name, value)| _ = request.headers_mut().insert(*name, value.parse().unwrap()));
        match tungstenite::client(request, TcpStream::connect(("127.0.0.1", self.port)).unwrap()) {
            Ok((socket, _)) => Ok(Socket(socket)),
            Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(refusal))) => {
                Err(refusal.status().into())
            }
            Err(other) => panic!("{other}"),
        }
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }

    pub fn text(mut self) -> String {
        let mut text = String::new();
        // A server that has left a body unread resets the connection.
        _ = self.body.read_to_string(&mut text);
        text
    }

    pub fn json(self) -> Value {
        Some(self.text())
            .filter(|text| !text.is_empty())
            .map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
    }

    pub fn ok(self) -> Value {
        let (status, body) = (self.status, self.json());
        assert!([200, 204].contains(&status), "{status} {body}");
        body
    }

    /// Checks that this is an error of this status and cause, and returns its sentence.
    pub fn failure(self, status: u16, cause: &str) -> String {
        let (found, body) = (self.status, self.json());
        assert_eq!((found, &body["cause"]), (status, &json!(cause)), "{body}");
        body["error"].as_str().unwrap().into()
    }

    /// Reads the next server-sent event's id and data, or `None` at the end of the stream.
    pub fn event(&mut self) -> Option<(String, Value)> {
        let (mut id, mut data) = (String::new(), None);
        for line in self.body.by_ref().lines() {
            match line.ok()?.split_once(": ") {
                Some(("id", value)) => id = value.into(),
                Some(("data", value)) => data = Some(serde_json::from_str(value).unwrap()),
                _ if data.is_some() => break,
                _ => {}
            }
        }
        Some((id, data?))
    }
}

impl Socket {
    pub fn send_text(&mut self, text: &str) {
        self.0.send(Message::text(text)).unwrap();
    }

    /// Sends a frame, and returns the next of this type.
    pub fn ask(&mut self, frame: Value, wanted: &str) -> Value {
        self.send_text(&frame.to_string());
        self.until(|frame| frame["type"] == wanted)
    }

    /// Returns `None` once the server has hung up.
    pub fn read(&mut self) -> Option<Value> {
        let Message::Text(text) = self.0.read().ok()? else { return None };
        Some(serde_json::from_str(&text).unwrap())
    }

    pub fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::from_fn(|| self.read()).find(is_wanted).expect("the frame comes before the end")
    }
}
