//! Answers that break the RFCs, as real servers send them.

use pinion_test_support::{Reply, Server};

use super::*;

#[tokio::test]
async fn odd_answers_to_a_refresh_are_understood() {
    let (server, http) = (Server::start(), HttpClient::new(None));
    let (params, client_secret) = ([("resource".into(), "r".into())].into(), Some(ClientSecret::InForm("hush".into())));
    let oauth = OAuth { token_url: server.url.clone(), params, client_secret, ..OAuth::default() };
    let old = Tokens { access: "a1".into(), refresh: "r1".into(), expires: 0, client_id: "c".into() };
    server.script([
        Reply::status(201, r#"{"access_token": "a2", "refresh_token": "", "expires_in": "3600", "scope": ["x"]}"#),
        Reply::status(200, r#"{"error": {"message": "No to r1 and hush."}}"#),
        Reply::status(200, "{}"),
        Reply::status(503, "down"),
    ]);

    let new = oauth.refresh(&http, &old).await.unwrap();
    assert_eq!((&*new.access, &*new.refresh, new.is_fresh(), new.expires < NEVER), ("a2", "r1", true, true));
    let form = "grant_type=refresh_token&refresh_token=r1&client_id=c&client_secret=hush&resource=r";
    assert_eq!(server.received()[0].raw, form);
    for expected in [
        ("the server said: No to [redacted] and [redacted]", false),
        ("the server's response is missing access_token", false),
        ("the server said: HTTP 503 Service Unavailable", true),
    ] {
        let refusal = oauth.refresh(&http, &old).await.err().unwrap();
        assert_eq!((&*refusal.reason, refusal.is_transient), expected);
    }
}
