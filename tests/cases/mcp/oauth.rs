//! The authorization server of the paths that begin with `/guarded`, and a browser for it.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU32, Ordering};

use pinion_test_support::Received;
use serde_json::json;
use url::{Position, Url, form_urlencoded};

use super::http::reply;

/// A token is good for one tool call, so each later one needs a refresh.
#[derive(Default)]
pub struct Authority {
    generation: AtomicU32,
}

impl Authority {
    pub fn intercepts(&self, stream: &TcpStream, request: &Received) -> bool {
        let origin = format!("http://{}", request.headers["host"]);
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, &request.raw));
        let fields: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
        let token = format!("secret-token-of-the-user-{}", self.generation.load(Ordering::SeqCst));
        let answer = match path {
            "/metadata" => json!({"resource": format!("{origin}/guarded"), "authorization_servers": [origin]}),
            "/.well-known/oauth-authorization-server" => json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
            }),
            "/register" => json!({"client_id": "client"}),
            "/authorize" => {
                reply(
                    stream,
                    302,
                    &format!("location: {}?code=c&state={}", fields["redirect_uri"], fields["state"]),
                    "",
                );
                return true;
            }
            "/token" => {
                assert_eq!(fields["resource"], format!("{origin}/guarded"));
                assert!(fields.contains_key("code_verifier") || fields["refresh_token"] == "again");
                json!({"access_token": token, "token_type": "Bearer", "refresh_token": "again", "expires_in": 3600})
            }
            _ if !path.starts_with("/guarded") => return false,
            _ if request.headers.get("authorization") == Some(&format!("Bearer {token}")) => {
                self.generation.fetch_add((request.body["method"] == "tools/call").into(), Ordering::SeqCst);
                return false;
            }
            _ => {
                reply(stream, 401, &format!("www-authenticate: Bearer resource_metadata=\"{origin}/metadata\""), "");
                return true;
            }
        };
        reply(stream, 200, "", &answer.to_string());
        true
    }
}

pub fn browse(url: &str) {
    let url = Url::parse(url).unwrap();
    let (mut stream, target) = (TcpStream::connect(url.authority()).unwrap(), &url[Position::BeforePath..]);
    let request = format!("GET {target} HTTP/1.1\r\nhost: {}\r\nconnection: close\r\n\r\n", url.authority());
    stream.write_all(request.as_bytes()).unwrap();
    io::read_to_string(stream).unwrap().lines().filter_map(|line| line.strip_prefix("location: ")).for_each(browse);
}
