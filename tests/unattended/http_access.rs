//! Who gets in over HTTP.

use std::fs::File;
use std::net::TcpStream;
use std::process::Stdio;

use pinion_test_support::{Reply, wait_for};
use serde_json::json;

use super::fixture::{PINION, Served, bash, finish, pinion, token, world};
use super::http_client::{Http, parts_of, serve};
use super::transports::{CERTIFICATE, KEY};

#[test]
fn every_operation_but_signing_in_needs_the_token_and_every_one_the_servers_own_origin() {
    let world = world();
    let (served, http) = serve(&world, &[]);
    let (stranger, document) = (Http::stranger(served.port), http.get("/v1/openapi.json"));
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path = path.replace(['{', '}'], "");
        for method in methods.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
            if path != "/v1/login" {
                stranger.send(&method, &path, "{}").failure(401, "unauthorized");
            }
            http.with("origin", "http://127.0.0.1:1").send(&method, &path, "{}").failure(403, "forbidden");
            http.with("host", "other.example").send(&method, &path, "{}").failure(403, "forbidden");
        }
    }
    assert_eq!(
        [stranger.socket().err(), http.with("origin", "https://other.example").socket().err()],
        [Some(401), Some(403)]
    );

    let page = stranger.send("GET", "/", "");
    assert!(page.header("content-security-policy").starts_with("default-src 'none'; script-src 'self';"));
    assert_eq!(stranger.with("if-none-match", page.header("etag")).send("GET", "/", "").status, 304);
    assert_eq!(stranger.with("accept-encoding", "br, gzip").send("GET", "/", "").header("content-encoding"), "gzip");
    assert!(page.text().contains("<html"));
}

#[test]
fn a_link_signs_one_browser_in_until_it_is_revoked() {
    let world = world();
    let _served = Served::start(&world, &[]);
    let link = pinion(&world, &["web"], 0).0;
    let (port, code) = parts_of(&link);
    let sign_in = || Http::stranger(port).send("POST", "/v1/login", &json!({"code": code}).to_string());
    assert!(sign_in().header("set-cookie").ends_with("; HttpOnly; SameSite=Strict"));
    assert!(sign_in().failure(401, "unauthorized").contains("pinion web"));

    let (cookie, key) = Http::browser(&world);
    let (browser, hello) =
        (cookie.with("x-pinion-key", &key), |key: &str| json!({"type": "hello", "version": 1, "token": key}));
    for half in [cookie.clone(), cookie.with("x-pinion-key", "guess"), Http::stranger(port).with("x-pinion-key", &key)]
    {
        half.send("GET", "/v1/sessions", "").failure(401, "unauthorized");
    }
    cookie.socket().unwrap().ask(hello("guess"), "refused");
    let mut socket = cookie.socket().unwrap();
    socket.ask(hello(&key), "welcome");
    let mut events = browser.send("GET", &format!("{}/events", browser.new_session(&world)), "");

    let devices = browser.get("/v1/devices");
    let own = devices["devices"].as_array().unwrap().iter().find(|device| device["isCurrent"] == true).unwrap();
    assert!(pinion(&world, &["web", "--devices"], 0).0.contains("a phone"));
    pinion(&world, &["web", "--revoke", own["id"].as_str().unwrap()], 0);
    browser.send("GET", "/v1/sessions", "").failure(401, "unauthorized");
    assert_eq!(socket.read(), None);
    while events.event().is_some() {}
    assert!(pinion(&world, &["web", "--revoke", "../token"], 1).1.contains("No device"));
    assert!(pinion(&world, &["web", "--revoke", "all"], 0).1.contains("1 browser"));

    assert!(pinion(&world, &["web", "--sandbox", "strict"], 1).1.contains("its own flags"));
    pinion(&world, &["web", "--close"], 0);
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
}

#[test]
fn a_flood_of_guesses_is_refused_and_locks_no_device_out() {
    let world = world();
    let (_served, http) = serve(&world, &[]);
    let (cookie, key) = Http::browser(&world);
    let guess = || http.with("authorization", "Bearer guess").send("GET", "/v1/sessions", "").status;
    assert_eq!([(); 5].map(|()| guess()), [401; 5]);
    std::thread::scope(|scope| {
        let guesses = [(); 40].map(|()| scope.spawn(guess));
        cookie.with("x-pinion-key", &key).get("/v1/sessions");
        assert!(guesses.map(|guess| guess.join().unwrap()).contains(&429));
    });
}

#[test]
fn pinion_web_starts_a_server_on_the_same_port_as_last_time() {
    let world = world();
    let start = || {
        let mut command = world.command(PINION);
        let child = command.arg("web").stdout(File::create(world.path("link")).unwrap()).stderr(Stdio::null()).spawn();
        let read = || std::fs::read_to_string(world.path("link")).unwrap();
        wait_for("the link", || read().ends_with('\n'));
        Served::of(child.unwrap(), parts_of(&read()).0)
    };
    let (first, (cookie, key)) = (start(), Http::browser(&world));
    drop(first);
    let _second = start();
    cookie.with("x-pinion-key", &key).get("/v1/sessions");
    // A browser that opens another link is still one device.
    cookie.post("/v1/login", json!({"code": parts_of(&pinion(&world, &["web"], 0).0).1, "name": "again"}));
    let listed = pinion(&world, &["web", "--devices"], 0).0;
    assert!(listed.contains("again") && !listed.contains("a phone"), "{listed}");
}

#[test]
fn another_machine_gets_in_only_through_tls_or_a_named_tunnel() {
    let world = world();
    assert!(pinion(&world, &["serve", "--http", "0.0.0.0:0"], 1).1.contains("--tls-cert"));
    assert!(pinion(&world, &["web", "--public-url", "http://tunnel.example"], 1).1.contains("https"));
    let (served, http) = serve(&world, &[]);
    let tunnelled = http.with("host", "tunnel.example").with("origin", "https://tunnel.example");
    tunnelled.send("GET", "/", "").failure(403, "forbidden");
    let link = pinion(&world, &["web", "--public-url", "https://tunnel.example"], 0).0;
    assert!(link.starts_with("https://tunnel.example/#code="), "{link}");
    let signed_in = tunnelled.send("POST", "/v1/login", &json!({"code": parts_of(&link).1}).to_string());
    assert!(signed_in.header("set-cookie").ends_with("; Secure"));
    assert!(pinion(&world, &["web", "--http", "127.0.0.1:1"], 1).1.contains("--close"));
    drop(served);

    let (served, _) = serve(&world, &["--tls-cert", CERTIFICATE, "--tls-key", KEY]);
    let origin = format!("https://localhost:{}", served.port);
    assert!(pinion(&world, &["web"], 0).0.starts_with(&origin));
    let (url, bearer) = (format!("{origin}/v1/sessions"), format!("Authorization: Bearer {}", token(&world)));
    let (listed, _) = finish(world.command("curl").args(["-sS", "--cacert", CERTIFICATE, "-H", &bearer, &url]), 0);
    assert_eq!(listed, r#"{"sessions":[],"next":null}"#);
}

#[test]
fn a_confined_command_reaches_neither_the_port_nor_the_token_even_with_the_loopback_listed() {
    let world = world();
    let settings = json!({"defaultProvider": "chat", "defaultModel": "m", "sandbox": {"network": ["localhost:*"]}});
    world.configure(&settings, &json!({}), &json!({}));
    let (served, http) = serve(&world, &[]);
    let (port, folder) = (served.port, world.agent_dir.join("server"));
    let direct = format!("curl -sf --noproxy '*' http://127.0.0.1:{port}/");
    let proxied = format!("curl -sf --noproxy '' -x \"$HTTP_PROXY\" http://localhost:{port}/");
    let script = format!("{direct}; {proxied}; cat {}/token; echo tried", folder.display());
    world.server.script([bash(&script), Reply::say("done")]);
    let result = http.post(&format!("{}/prompts", http.new_session(&world)), json!({"message": "go", "wait": true}));
    let saved = world.session().into_iter().find(|entry| entry["message"]["role"] == "toolResult").unwrap().to_string();
    assert!(result["text"] == "done" && saved.contains("tried") && saved.contains("pinion's own page"), "{saved}");
    assert!(!saved.contains("<html") && !saved.contains(&token(&world)), "{saved}");
}
