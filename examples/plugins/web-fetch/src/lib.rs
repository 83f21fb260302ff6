//! Fetches a page. No code here checks the URL: the host holds every request and redirect to the manifest's origins.

use pinion_sdk::http::{self, Request};
use pinion_sdk::tool::limits::{MAX_BYTES, size, with_note};
use pinion_sdk::tool::{Call, Output, Result, Tool};

#[derive(serde::Deserialize)]
struct Fetch {
    url: String,
}

impl Tool for Fetch {
    fn run(self, _: &Call) -> Result<Output> {
        let response =
            http::send(&Request { method: "GET".into(), url: self.url, headers: Vec::new(), body: Vec::new() })?;
        let mut body = Vec::new();
        while body.len() <= MAX_BYTES {
            match response.body.read()? {
                bytes if bytes.is_empty() => break,
                bytes => body.extend(bytes),
            }
        }
        let mut text = String::from_utf8_lossy(&body[..body.len().min(MAX_BYTES)]).into_owned();
        if body.len() > MAX_BYTES {
            text = with_note(&text, &format!("This is only the first {}.", size(MAX_BYTES as u64)));
        }
        Ok(match response.status {
            200..300 => Output::text(text),
            status => Output::text(format!("The server answered {status}.\n{text}")).failed(),
        })
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Fetch }
