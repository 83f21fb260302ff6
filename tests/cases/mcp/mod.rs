//! The MCP server of the cases. `{{mcp}} serve QUIRK…` is one on stdio, and `{{mcp-url}}/QUIRK/…` one over HTTP.

mod http;
mod oauth;
mod peer;
mod tools;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

pub use http::listen;
use peer::Peer;
use serde_json::Value;

/// This binary is also the server, and the browser of a sign-in.
pub fn act_as_peer() -> Option<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.split_first()? {
        (role, quirks) if role == "serve" => serve(Arc::new(Peer::new(quirks.iter().map(String::as_str)))),
        (role, [url]) if role == "browse" => oauth::browse(url),
        _ => return None,
    }
    Some(ExitCode::SUCCESS)
}

fn serve(peer: Arc<Peer>) {
    if peer.has("noisy") {
        println!("Listening on stdio");
        io::stderr().write_all(&vec![b'x'; 4 << 20]).unwrap();
    }
    for line in io::stdin().lines().map_while(Result::ok) {
        let (peer, message) = (peer.clone(), serde_json::from_str::<Value>(&line).unwrap());
        // Notifications count in the order in which they come.
        let is_request = message["id"].is_number();
        let handling = thread::spawn(move || peer.handle(&message, &Value::Null, &|message| println!("{message}")));
        if !is_request {
            handling.join().unwrap();
        }
    }
    if peer.has("saving") {
        thread::sleep(Duration::from_millis(700));
        fs::write("saved", "at the end of input").unwrap();
    }
    while peer.has("stubborn") {
        thread::park();
    }
}
