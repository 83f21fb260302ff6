//! Sessions over HTTP.

use pinion_test_support::{Reply, wait_for};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::fixture::{await_file, blocking_call, finish, pinion, prompts_saved, world};
use super::http_client::serve;

fn say(message: &str) -> Value {
    json!({"message": message, "wait": true})
}

#[test]
fn a_prompt_with_a_key_runs_once_and_keeps_its_own_reply_across_a_restart() {
    let world = world();
    world.server.script([Reply::say("first reply"), Reply::say("second reply"), Reply::status(400, "no such model")]);
    let (served, http) = serve(&world, &[]);
    let prompts = format!("{}/prompts", http.new_session(&world));
    let first = http.with("idempotency-key", "a").post(&prompts, say("one"));
    assert_eq!(json!([first["disposition"], first["state"], first["text"]]), json!(["started", "idle", "first reply"]));
    assert_eq!(http.post(&prompts, say("two"))["text"], "second reply");
    served.end(Signal::KILL);

    let (_served, http) = serve(&world, &[]);
    let again = http.post(&prompts, json!({"message": "one", "key": "a", "wait": true}));
    assert_eq!(json!([again["disposition"], again["text"]]), json!(["repeated", "first reply"]));
    let failed = http.post(&prompts, say("three"));
    assert_eq!(json!([failed["state"], failed["text"]]), json!(["failed", ""]));
    assert!(failed["error"].as_str().unwrap().contains("no such model"), "{failed}");
    assert_eq!(prompts_saved(&world), ["one", "two", "three"]);
}

#[test]
fn a_queued_prompt_waits_for_its_own_reply_and_an_abort_ends_a_run() {
    let world = world();
    world.server.script([blocking_call(), Reply::say("for the first"), Reply::say("for the second")]);
    let (_served, http) = serve(&world, &[]);
    let session = http.new_session(&world);
    let prompts = format!("{session}/prompts");
    std::thread::scope(|scope| {
        let first = scope.spawn(|| http.post(&prompts, say("one")));
        await_file(&world, "started");
        let second = scope.spawn(|| http.post(&prompts, say("two")));
        wait_for("the queue", || http.get(&session)["status"]["followUp"] == json!(["two"]));
        world.write("go", "");
        assert_eq!([first, second].map(|it| it.join().unwrap()["text"].clone()), ["for the first", "for the second"]);
    });
    world.server.script([super::fixture::bash("touch again; sleep 600")]);
    assert_eq!(http.post(&prompts, json!({"message": "three"}))["text"], Value::Null);
    await_file(&world, "again");
    assert_eq!(http.post(&format!("{session}/abort"), json!({}))["state"], "stopped");
}

#[test]
fn a_waiting_prompt_returns_with_a_dialog_and_the_run_goes_on_after_the_answer() {
    let world = world();
    world.write("~/notes.txt", "a private note");
    world.server.script([Reply::call("read", json!({"path": world.path("~/notes.txt")})), Reply::say("read it")]);
    let (_served, http) = serve(&world, &[]);
    let session = http.new_session(&world);
    let asked = http.post(&format!("{session}/prompts"), say("go"));
    assert_eq!(
        json!([asked["state"], asked["text"], asked["dialogs"][0]["plugin"]]),
        json!(["asking", null, "pinion"])
    );
    assert_eq!(http.get("/v1/sessions")["sessions"][0]["state"], "asking");
    let dialog = format!("{session}/dialogs/{}", asked["dialogs"][0]["id"].as_str().unwrap());
    http.send("POST", &dialog, r#"{"yes": true}"#).failure(400, "invalid");
    http.post(&dialog, json!({"confirmed": true, "lifetime": "once"}));
    http.send("POST", &dialog, r#"{"confirmed": true}"#).failure(404, "not_found");
    assert_eq!(http.get(&format!("{session}?wait=true"))["state"], "idle");
    assert!(json!(world.session()).to_string().contains("a private note"));
}

#[test]
fn events_resume_after_the_last_id_and_end_with_the_session() {
    let world = world();
    world.server.script([Reply::say("first reply"), Reply::say("missed reply")]);
    let (_served, http) = serve(&world, &[]);
    let session = http.new_session(&world);
    let (events, prompts) = (format!("{session}/events"), format!("{session}/prompts"));
    let mut stream = http.send("GET", &events, "");
    assert_eq!(stream.event().unwrap().1["type"], "snapshot");
    http.post(&prompts, say("one"));
    let (id, last) =
        std::iter::from_fn(|| stream.event()).find(|(_, it)| it.to_string().contains("agent_settled")).unwrap();
    drop(stream);
    http.post(&prompts, say("two"));

    let (mut resumed, mut anew) = (
        http.with("last-event-id", &id).send("GET", &events, ""),
        http.with("last-event-id", "gone:1").send("GET", &format!("{events}?tail=1"), ""),
    );
    let snapshot = anew.event().unwrap().1;
    assert!(snapshot["skipped"].as_u64() >= Some(3) && snapshot["messages"][0]["content"][0]["text"] == "missed reply");
    http.post(&format!("{session}/stop"), json!({}));
    let mut frames: Vec<_> = std::iter::from_fn(|| resumed.event()).map(|(_, frame)| frame).collect();
    assert_eq!(frames.pop().unwrap()["type"], "detached");
    let numbers = (last["seq"].as_u64().unwrap() + 1..).take(frames.len());
    assert!(frames.iter().map(|frame| frame["seq"].as_u64().unwrap()).eq(numbers));
    assert!(json!(frames).to_string().contains("missed reply"));
}

#[test]
fn saved_and_loaded_sessions_are_listed_searched_renamed_and_read_in_pages() {
    let world = world();
    world.server.script([Reply::say("about otters"), Reply::say("about herons"), Reply::say("about voles")]);
    ["first", "second"].iter().for_each(|prompt| _ = pinion(&world, &["-p", prompt], 0));
    let (_served, http) = serve(&world, &[]);
    let session = http.new_session(&world);
    http.post(&format!("{session}/prompts"), say("third"));
    let titles = |query: &str| {
        let page = http.get(&format!("/v1/sessions?{query}"));
        json!([page["sessions"].as_array().unwrap().iter().map(|it| &it["title"]).collect::<Vec<_>>(), page["next"]])
    };
    assert_eq!(titles("limit=2"), json!([["third", "second"], 2]));
    assert_eq!(titles("limit=2&offset=2"), json!([["first"], null]));
    assert_eq!(titles("query=OTTERS+project"), json!([["first"], null]));
    let saved = &http.get("/v1/sessions")["sessions"][2];
    assert!(saved["isLoaded"] == false && saved["cost"].as_f64() > Some(0.0), "{saved}");
    http.send("PATCH", &format!("/v1/sessions/{}", saved["id"].as_str().unwrap()), r#"{"name": "named"}"#).ok();
    assert_eq!(titles("query=named"), json!([["named"], null]));

    let (mut paged, mut after) = (Vec::new(), Some(String::new()));
    while let Some(query) = after {
        let page = http.get(&format!("{session}/entries?limit=2{query}"));
        paged.extend(page["entries"].as_array().unwrap().clone());
        after = page["next"].as_str().map(|id| format!("&after={id}"));
    }
    let whole = http.post(&format!("{session}/commands"), json!({"type": "get_entries"}));
    assert!(paged.len() > 2 && json!(paged) == whole["data"]["entries"], "{whole}");
}

#[test]
fn a_session_starts_in_a_worktree() {
    let world = world();
    let (_served, http) = serve(&world, &[]);
    let new = json!({"workspace": world.work, "worktree": "fix"});
    assert!(http.send("POST", "/v1/sessions", &new.to_string()).failure(400, "invalid").contains("git repository"));
    let script =
        "git init -q && git -c user.name=a -c user.email=a@b commit -qm a --allow-empty && mkdir -p .pi/prompts src";
    finish(world.command("sh").args(["-c", script]), 0);
    world.write(".pi/settings.json", "{}");
    let folder = http.get("/v1/folders?path=~/project");
    assert_eq!(json!([folder["folders"], folder["isRepository"], folder["needsTrust"]]), json!([["src"], true, true]));
    let made = http.post("/v1/sessions", json!({"workspace": world.work, "worktree": "fix", "trust": true}));
    assert_eq!(made["workspace"], json!(world.path(".worktrees/fix")));
    assert_eq!(http.get("/v1/folders?path=~/project")["needsTrust"], false);
}

#[test]
fn each_error_is_json_with_a_cause() {
    let world = world();
    let (_served, http) = serve(&world, &[]);
    let session = http.new_session(&world);
    let [prompts, commands] = ["prompts", "commands"].map(|name| format!("{session}/{name}"));
    for (method, path, body, status, cause, words) in [
        ("GET", "/v1/nothing", "", 404, "not_found", "openapi.json"),
        ("PUT", "/v1/sessions", "", 405, "wrong_method", "Method"),
        ("GET", "/v1/sessions/unknown", "", 404, "not_found", "No session matches"),
        ("GET", "/v1/sessions/..%2Fnew.jsonl", "", 404, "not_found", "not a session's id"),
        ("GET", "/v1/sessions?limit=many", "", 400, "invalid", "limit"),
        ("GET", "/v1/sessions?limit=0", "", 400, "invalid", "from 1 to 1000"),
        ("POST", "/v1/sessions", r#"{"workspace": "missing"}"#, 404, "not_found", "not a folder"),
        ("POST", "/v1/sessions", r#"{"cwd": "."}"#, 400, "invalid", "expected one of `workspace`"),
        ("POST", &prompts, "{", 400, "invalid", "EOF"),
        ("POST", &prompts, "\u{feff}{\"message\": \" \"}\r\n", 400, "invalid", "empty"),
        ("POST", &prompts, &"[".repeat(1000), 413, "too_large", "levels deep"),
        ("POST", &prompts, &" ".repeat((64 << 20) + 1), 413, "too_large", "limit"),
        ("POST", "/v1/login", &" ".repeat(20_000), 413, "too_large", "limit"),
        ("POST", &commands, r#"{"type": "continue"}"#, 409, "refused", "Nothing to continue"),
        ("POST", &commands, r#"{"type": "new_session"}"#, 409, "refused", "WebSocket"),
    ] {
        let said = http.send(method, path, body).failure(status, cause);
        assert!(said.contains(words), "{path}: {said}");
    }
}

#[test]
fn the_socket_speaks_the_protocol_in_json() {
    let world = world();
    world.server.script([Reply::say("first reply"), Reply::say("second reply")]);
    let (_served, http) = serve(&world, &[]);
    http.post(&format!("{}/prompts", http.new_session(&world)), say("one"));
    let mut socket = http.socket().unwrap();
    socket.ask(json!({"type": "hello", "version": 1}), "welcome");
    let snapshot = socket.ask(json!({"type": "attach", "id": 1, "workspace": world.work, "tail": 1}), "snapshot");
    let skipped = snapshot["skipped"].as_u64().unwrap();
    let earlier =
        socket.ask(json!({"type": "list_messages", "id": 2, "start": skipped - 1, "end": skipped}), "messages");
    let texts = [&earlier, &snapshot].map(|frame| frame["messages"][0]["content"][0]["text"].clone());
    assert_eq!(texts, ["one", "first reply"]);
    let listed = socket.ask(json!({"type": "list_sessions", "id": 3, "watch": true}), "sessions");
    // JavaScript writes half a character like this.
    socket.send_text(r#"{"type": "prompt", "message": "two \ud83d"}"#);
    let cost = |frame: &Value| frame["sessions"][0]["cost"].as_f64();
    socket.until(|frame| frame["id"] == 3 && frame["sessions"][0]["state"] == "idle" && cost(frame) > cost(&listed));
    assert_eq!(prompts_saved(&world), ["one", "two \u{fffd}"]);
    socket.send_text("{");
    assert!(socket.until(|frame| frame["type"] == "refused")["error"].as_str().unwrap().contains("not valid JSON"));
    assert_eq!(socket.read(), None);
}

#[test]
fn the_published_openapi_document_is_the_served_one_and_the_answers_fit_it() {
    let world = world();
    world.server.script([super::fixture::bash("echo hello"), Reply::say("done")]);
    let (_served, http) = serve(&world, &[]);
    let (document, path) = (http.get("/v1/openapi.json"), concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/openapi.json"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, format!("{document:#}\n")).unwrap();
    }
    let published: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(published == document, "docs/openapi.json is out of date. Run the tests with UPDATE_DOCS=1.");

    let session = http.new_session(&world);
    let mut events = http.send("GET", &format!("{session}/events"), "");
    let mut answers = vec![
        ("PromptResult", http.post(&format!("{session}/prompts"), say("go"))),
        ("SessionDetails", http.get(&session)),
        ("SessionList", http.get("/v1/sessions")),
        ("EntryList", http.get(&format!("{session}/entries"))),
        ("Failure", http.send("GET", "/v1/nothing", "").json()),
    ];
    http.post(&format!("{session}/stop"), json!({}));
    answers.extend(std::iter::from_fn(|| events.event()).map(|(_, frame)| ("Frame", frame)));
    for group in answers.chunk_by(|one, other| one.0 == other.0) {
        let schema =
            json!({"$ref": format!("#/components/schemas/{}", group[0].0), "components": document["components"]});
        let validator = jsonschema::validator_for(&schema).unwrap();
        group.iter().for_each(|(name, answer)| assert!(validator.is_valid(answer), "{name}: {answer}"));
    }
}
