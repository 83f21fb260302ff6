//! A model that runs the command between `<<` and `>>` in its prompt, and then says that it is done.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};

/// The model answers only requests that carry this.
pub const KEY: &str = "sk-fleet-7b3e91c04d";

/// Starts the model, and returns the `models.json` that names it.
pub fn start() -> Value {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            // The tests kill clients in the middle of requests.
            thread::spawn(move || drop(answer(&stream)));
        }
    });
    let model = json!({"id": "m", "contextWindow": 200_000, "maxTokens": 8000});
    let provider = json!({"api": "openai-completions", "baseUrl": url, "apiKey": "$SCRIPTED_KEY", "models": [model]});
    json!({"providers": {"scripted": provider}})
}

fn answer(mut stream: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    if !head.contains(KEY) {
        return stream.write_all(b"HTTP/1.1 401 Unauthorized\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
    }
    let (delta, finish) = reply(&serde_json::from_slice(&body)?);
    let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}});
    let head = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n";
    stream.write_all(format!("{head}data: {chunk}\n\ndata: {usage}\n\ndata: [DONE]\n\n").as_bytes())
}

fn reply(request: &Value) -> (Value, &'static str) {
    let messages = request["messages"].as_array().unwrap();
    if messages.iter().any(|message| message["role"] == "tool") {
        return (json!({"role": "assistant", "content": "Done."}), "stop");
    }
    let prompts = Value::from_iter(messages.iter().filter(|message| message["role"] == "user").cloned()).to_string();
    let command = prompts.rsplit_once("<<").and_then(|(_, rest)| rest.split_once(">>")).unwrap().0;
    let function = json!({"name": "bash", "arguments": json!({"command": command}).to_string()});
    (json!({"role": "assistant", "tool_calls": [{"index": 0, "id": "call_1", "function": function}]}), "tool_calls")
}
