//! A web server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

pub struct Asked {
    /// Such as `127.0.0.1:4321`.
    pub host: String,
    /// With the query.
    pub path: String,
    pub authorization: String,
    pub body: String,
}

/// A status with any headers after it, and a body that ends with the connection.
pub type Answer = (String, Vec<u8>);

pub fn ok(body: impl Into<Vec<u8>>) -> Answer {
    let body = body.into();
    (format!("200 OK\r\ncontent-length: {}", body.len()), body)
}

pub fn bare(head: impl Into<String>) -> Answer {
    (head.into(), Vec::new())
}

/// Returns its host and port. It lasts as long as the test process.
pub fn serve(answer: impl Fn(&Asked) -> Answer + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head: Vec<_> =
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let header = |wanted: &str| -> String {
                let headers = head.iter().filter_map(|line| line.split_once(": "));
                headers.filter(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value).collect()
            };
            let body = std::io::read_to_string(reader.take(header("content-length").parse().unwrap_or(0))).unwrap();
            let path = head[0].split(' ').nth(1).unwrap().into();
            let (status, body) =
                answer(&Asked { host: address.to_string(), path, authorization: header("authorization"), body });
            // The client hangs up on a body that is too large.
            _ = write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n").and_then(|()| stream.write_all(&body));
        }
    });
    address.to_string()
}

/// Serves `/blob` after a redirect of its own, and only to those who bring no credentials.
pub fn storage(blob: Vec<u8>) -> String {
    serve(move |asked| match &*asked.path {
        _ if !asked.authorization.is_empty() => bare("400 Leaked"),
        "/blob" => bare("307 Moved\r\nlocation: /signed"),
        _ => ok(blob.clone()),
    })
}
