//! The test plays the user's browser.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Output, Stdio};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pinion_test_support::{Reply, Server, World};
use serde_json::{Value, json};
use url::Url;

struct Fixture {
    world: World,
    /// The authorization server.
    auth: Server,
    provider: &'static str,
}

impl Fixture {
    /// A built-in provider, with all of its addresses on this machine.
    fn new(provider: &'static str, mut oauth: Value) -> Self {
        let (world, auth) = (World::new(env!("CARGO_TARGET_TMPDIR")), Server::start());
        (oauth["tokenUrl"], oauth["redirectUri"]) =
            (json!(format!("{}/token", auth.url)), json!("http://127.0.0.1:0/back"));
        oauth[if provider == "huggingface" { "deviceUrl" } else { "authorizeUrl" }] =
            json!(format!("{}/start", auth.url));
        let entry = json!({"baseUrl": format!("{}/v1", world.server.url), "oauth": oauth});
        world.write("~/.pinion/models.json", json!({"providers": {provider: entry}}).to_string());
        Self { world, auth, provider }
    }

    fn spawn(&self, args: &[&str]) -> Child {
        self.world.command(env!("CARGO_BIN_EXE_pinion")).args(args).stdin(Stdio::piped()).spawn().unwrap()
    }

    /// Returns once it has shown its page, with that page's parameters.
    fn login(&self) -> (Child, HashMap<String, String>) {
        let mut child = self.spawn(&["auth", "login", self.provider]);
        let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        let page = lines.find_map(|line| Url::parse(&line.unwrap()).ok().filter(Url::has_host)).unwrap();
        (child, page.query_pairs().into_owned().collect())
    }

    fn ask(&self) -> Child {
        let mut child = self.spawn(&["--provider", self.provider, "--no-session", "-p", "go"]);
        child.stdin.take();
        child
    }

    fn form(&self, index: usize) -> HashMap<String, String> {
        url::form_urlencoded::parse(self.auth.received()[index].raw.as_bytes()).into_owned().collect()
    }

    fn stored(&self) -> Value {
        serde_json::from_slice::<Value>(&std::fs::read(self.world.path("~/.pinion/auth.json")).unwrap()).unwrap()
            [self.provider]
            .take()
    }

    fn store(&self, entry: &Value) {
        self.world.write("~/.pinion/auth.json", json!({self.provider: entry}).to_string());
    }
}

fn answer(status: u16, body: &Value) -> Reply {
    Reply::status(status, &body.to_string())
}

fn browse(url: &str) -> String {
    let (url, mut page) = (Url::parse(url).unwrap(), String::new());
    let mut stream = TcpStream::connect(url.authority()).unwrap();
    write!(stream, "GET {} HTTP/1.1\r\n\r\n", &url[url::Position::BeforePath..]).unwrap();
    stream.read_to_string(&mut page).unwrap();
    page
}

fn ended(child: Child, succeeds: bool) -> String {
    let Output { status, stderr, .. } = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert_eq!(status.success(), succeeds, "{stderr}");
    stderr
}

fn challenge(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, verifier.as_bytes()))
}

#[test]
fn a_browser_signs_in_under_pinions_own_name() {
    let fixture = Fixture::new("openai", json!({}));
    let scope = "openid chatgpt.tokens.use.direct";
    fixture.auth.script([answer(
        200,
        &json!({"access_token": "a1", "refresh_token": "r1", "expires_in": 3600, "scope": scope}),
    )]);
    let (child, page) = fixture.login();
    let back = &page["redirect_uri"];
    let _unused = TcpStream::connect(Url::parse(back).unwrap().authority()).unwrap();
    assert!(browse(&format!("{back}?code=forged&state=other")).contains("404"));
    assert!(browse(&format!("{back}?code=c&client_id=issued&state={}", page["state"])).contains("200"));
    ended(child, true);

    let form = fixture.form(0);
    assert_eq!([&*page["agent_name_hint"], &form["client_id"], &form["code"]], ["pinion", "issued", "c"]);
    assert_eq!(
        (challenge(&form["code_verifier"]), page["ext_agent_host_id"].len()),
        (page["code_challenge"].clone(), 45)
    );
    assert_eq!([&fixture.stored()["type"], &fixture.stored()["refresh"]], ["oauth", "r1"]);

    fixture.world.server.script([Reply::say("done")]);
    ended(fixture.ask(), true);
    let request = &fixture.world.server.received()[0];
    assert_eq!(
        [&*request.headers["authorization"], request.body["input"][0]["type"].as_str().unwrap()],
        ["Bearer a1", "additional_tools"]
    );
    assert_eq!([&request.body["max_output_tokens"], &request.body["tools"]], [&Value::Null; 2]);
}

#[test]
fn a_pasted_address_buys_a_key_which_stays_text() {
    let fixture = Fixture::new("openrouter", json!({}));
    fixture.auth.script([answer(200, &json!({"key": "!touch $HOME"}))]);
    let (mut child, page) = fixture.login();
    writeln!(child.stdin.as_mut().unwrap(), "{}?code=c", page["callback_url"]).unwrap();
    ended(child, true);
    assert_eq!(challenge(fixture.auth.received()[0].body["code_verifier"].as_str().unwrap()), page["code_challenge"]);

    fixture.world.server.script([Reply::say("done")]);
    ended(fixture.ask(), true);
    assert_eq!(fixture.world.server.received()[0].headers["authorization"], "Bearer !touch $HOME");
}

#[test]
fn a_device_code_is_polled_until_it_is_entered_or_refused() {
    let unregistered = Fixture::new("huggingface", json!({}));
    assert!(
        ended(unregistered.spawn(&["auth", "login", "huggingface", "--no-browser"]), false).contains("oauth.clientId")
    );

    let fixture = Fixture::new("huggingface", json!({"clientId": "mine"}));
    let offer = answer(
        200,
        &json!({"device_code": "secret-code", "user_code": "ABCD", "verification_uri": fixture.auth.url, "interval": 1}),
    );
    let refusal = json!({"error": "access_denied", "error_description": "No to secret-code"});
    fixture.auth.script([offer.clone(), answer(400, &refusal)]);
    assert!(ended(fixture.spawn(&["auth", "login", "huggingface"]), false).contains("No to [redacted]"));

    fixture.auth.script([
        offer,
        answer(400, &json!({"error": "authorization_pending"})),
        answer(200, &json!({"access_token": "a1"})),
    ]);
    assert!(ended(fixture.spawn(&["auth", "login", "huggingface"]), true).contains("ABCD"));
    assert_eq!([&fixture.form(4)["device_code"], &fixture.form(4)["client_id"]], ["secret-code", "mine"]);
    assert_eq!(fixture.stored()["access"], "a1");
}

#[test]
fn many_processes_spend_a_refresh_token_once() {
    let fixture = Fixture::new("openai", json!({}));
    fixture.store(
        &json!({"type": "oauth", "app": "pinion", "access": "a1", "refresh": "r1", "expires": 1, "clientId": "c"}),
    );
    // Until this is dropped, each process waits with the old token in hand.
    let lock = std::fs::File::open(fixture.world.path("~/.pinion/auth.json")).unwrap();
    lock.lock().unwrap();
    fixture.auth.script([answer(200, &json!({"access_token": "a2", "refresh_token": "r2", "expires_in": 3600}))]);
    fixture.world.server.script(vec![Reply::say("done"); 4]);
    let children: Vec<_> = (0..4).map(|_| fixture.ask()).collect();
    for child in &children {
        pinion_test_support::wait_for("the lock", || open_files(child.id()).contains("auth.json"));
    }
    drop(lock);
    children.into_iter().for_each(|child| _ = ended(child, true));
    assert_eq!(
        (fixture.auth.received().len(), &*fixture.form(0)["refresh_token"], &fixture.stored()["refresh"]),
        (1, "r1", &json!("r2"))
    );
    assert!(fixture.world.server.received().iter().all(|request| request.headers["authorization"] == "Bearer a2"));
}

#[test]
fn a_failed_refresh_loses_nothing_and_anothers_token_is_left_alone() {
    let fixture = Fixture::new("openai", json!({}));
    let mut entry = json!({"type": "oauth", "access": "a1", "refresh": "r1", "expires": 1, "clientId": "c"});
    fixture.store(&entry);
    assert!(ended(fixture.ask(), false).contains("another program"));
    assert!(fixture.auth.received().is_empty());

    entry["app"] = "pinion".into();
    fixture.store(&entry);
    fixture.auth.script([answer(503, &json!({})), answer(400, &json!({"error": "invalid_grant"}))]);
    let stderr = ended(fixture.ask(), false);
    assert!(
        stderr.contains("Retry 1 of 3") && stderr.contains("invalid_grant. Run `pinion auth login openai`"),
        "{stderr}"
    );
    assert_eq!(fixture.stored(), entry);
}

/// Lists the paths that a process has open.
fn open_files(pid: u32) -> String {
    let script = if cfg!(target_os = "linux") { "readlink /proc/$0/fd/*" } else { "lsof -Fn -p $0" };
    let listed = std::process::Command::new("sh").args(["-c", script, &pid.to_string()]).output().unwrap();
    String::from_utf8_lossy(&listed.stdout).into()
}
