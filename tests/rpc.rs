//! What a case cannot say about `--mode rpc`: dialogs, floods and the schemas.

use pinion_test_support::{Reply, Rpc, World, puppet};
use serde_json::{Value, json};

fn start(hooks: Value, grant: &str) -> (World, Rpc) {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    world.configure(&json!({"plugins": {"p": hooks}, "pluginLimits": {"hookMs": 2000}}), &json!({}), &json!({}));
    world.write("p.wasm", puppet(&json!({"hooks": ["tool_call"], "capabilities": {"prompt": true}})));
    let rpc = Rpc::start(
        world.command(env!("CARGO_BIN_EXE_pinion")).args(["--model", "chat/m", "-e", "p.wasm", "--grant", grant]),
    );
    (world, rpc)
}

fn command(steps: Value) -> Value {
    json!({"type": "prompt", "message": format!("/p {steps}")})
}

#[test]
fn a_dialog_is_answered_cancelled_or_timed_out() {
    let (_world, mut rpc) = start(json!({}), "none");
    for (answer, expected) in
        [(json!({"value": "blue"}), "blue"), (json!({"value": "green"}), "null"), (json!({"cancelled": true}), "null")]
    {
        rpc.send(command(json!([["choose", "Which?"]])));
        let dialog = rpc.next("method", "select");
        assert_eq!(
            (&dialog["title"], &dialog["options"], &dialog["plugin"]),
            (&json!("Which?"), &json!(["red", "blue"]), &json!("p"))
        );
        let mut response = answer;
        (response["type"], response["id"]) = (json!("extension_ui_response"), dialog["id"].clone());
        rpc.send(response);
        assert_eq!(rpc.notice(""), expected);
        assert_eq!(rpc.next("type", "response")["data"]["disposition"], "handled");
    }
    rpc.send(command(json!([["input", "Name?", 20]])));
    assert_eq!(rpc.next("method", "input")["timeout"], 20);
    assert_eq!(rpc.notice(""), "null");
}

#[test]
fn a_guard_may_wait_for_the_user_beyond_its_limit_and_an_abort_ends_that() {
    let (world, mut rpc) =
        start(json!({"tool_call": {"steps": [["input", "Sure?", 3000], ["input", "Really?"]]}}), "none");
    world.server.script([Reply::call("bash", json!({"command": "touch ran"})), Reply::say("ok")]);
    rpc.send(json!({"type": "prompt", "message": "go"}));
    rpc.next("title", "Really?");
    assert_eq!(rpc.ask(json!({"type": "prompt", "message": "too"}))["success"], false);
    assert_eq!(
        rpc.ask(json!({"type": "prompt", "message": "later", "streamingBehavior": "followUp"}))["data"]["disposition"],
        "queued"
    );
    assert_eq!(rpc.ask(json!({"type": "clear_queue"}))["data"]["followUp"], json!(["later"]));
    rpc.send(json!({"type": "abort"}));
    assert_eq!(rpc.next("type", "agent_settled")["aborted"], true);
    assert_eq!(rpc.next("type", "response")["command"], "abort");
    assert!(!world.path("ran").exists());
}

#[test]
fn a_command_can_start_a_run() {
    let (world, mut rpc) = start(json!({}), "prompt");
    world.server.script([Reply::say("ok")]);
    rpc.send(command(json!([["send", "from the plugin"]])));
    assert!(rpc.next("type", "agent_end").to_string().contains("from the plugin"));
}

#[test]
fn the_user_sees_each_request_to_leave_the_sandbox_and_decides() {
    let (world, other) = (World::new(env!("CARGO_TARGET_TMPDIR")), pinion_test_support::Server::start());
    world.configure(&json!({"sandbox": {"network": "off"}}), &json!({}), &json!({}));
    other.script([Reply::status(200, "fetched")]);
    let (host, fetch) = (other.url.replace("http://", ""), format!("curl -sSf --noproxy '' {}", other.url));
    let steps = [
        ("touch ~/a", String::new(), None, "call again with ask"),
        ("touch ~/a #\u{1b}[2K", "unconfined".into(), Some(("touch ~/a #\\u{1b}[2K", false)), "The user declined"),
        ("touch ~/b; echo key=$SCRIPTED_KEY.", "unconfined".into(), Some(("touch ~/b", true)), "key=."),
        ("touch ~/a", String::new(), None, "sandbox is the likely cause"),
        ("touch ~/more", "write:~/more".into(), None, "does not exist"),
        ("touch ~/more/c", "write:~/more/".into(), Some(("/home/more", true)), "no output"),
        ("true", "write:~/.pinion".into(), None, "cannot be added"),
        (&fetch, String::new(), None, "`sandbox.network`"),
        (&fetch, format!("host:{host}"), Some((&host, true)), "fetched"),
    ];
    let calls = steps.iter().map(|(command, ask, ..)| Reply::call("bash", json!({"command": command, "ask": ask})));
    world.server.script(calls.chain([Reply::say("done")]));
    let mut rpc = Rpc::start(world.command(env!("CARGO_BIN_EXE_pinion")).args(["--model", "chat/m"]));
    rpc.send(json!({"type": "prompt", "message": "go"}));
    for (_, _, question, expected) in &steps {
        if let Some((shown, confirmed)) = question {
            let dialog = rpc.next("method", "confirm");
            assert!(dialog["plugin"] == "pinion" && dialog["message"].as_str().unwrap().contains(shown), "{dialog}");
            rpc.send(json!({"type": "extension_ui_response", "id": dialog["id"], "confirmed": confirmed}));
        }
        let result = rpc.next("type", "tool_execution_end").to_string();
        assert!(result.contains(expected), "{result}");
    }
    assert_eq!(["~/a", "~/b", "~/more/c"].map(|path| world.path(path).exists()), [false, true, true]);
}

#[test]
fn the_published_schemas_are_those_of_the_types() {
    for (name, schema) in [("input", pinion_rpc::input_schema()), ("output", pinion_rpc::output_schema())] {
        let (path, current) =
            (format!("{}/../docs/rpc-{name}.schema.json", env!("CARGO_MANIFEST_DIR")), format!("{schema:#}\n"));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &current).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).unwrap() == current,
            "{path} is out of date. Run the tests with UPDATE_DOCS=1."
        );
    }
}

/// JSON texts that pass a limit, each with the words that name it.
fn excesses() -> [(String, &'static str); 4] {
    let many = |item| format!("[{}]", vec![item; 250_000].join(","));
    [
        (many("0"), "over the limit of 250000 values"),
        (many(r#"{"data": "", "mimeType": ""}"#), "over the limit of 250000 values"),
        ("[".repeat(100_000) + &"]".repeat(100_000), "nested more than 120 levels deep"),
        (format!("\"{}\"", "x".repeat(64 << 20)), "over the limit of 64 MiB"),
    ]
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(words)), "{text}");
}

#[test]
fn a_line_past_a_limit_is_refused_under_its_id_and_the_next_is_taken() {
    let (_world, mut rpc) = start(json!({}), "none");
    for ((excess, words), field) in excesses().into_iter().zip(["unknown", "images", "unknown", "message"]) {
        rpc.send(format!(r#"{{"id": 7, "type": "prompt", "{field}": {excess}}}"#));
        let response = rpc.next("type", "response");
        assert_eq!((&response["id"], &response["command"]), (&json!(7), &json!("prompt")));
        assert_says(&response["error"], words);
    }
    let [(many, words), ..] = excesses();
    rpc.send(format!(r#"{{"unknown": {many}, "type": "get_state", "id": "last"}}"#));
    assert_says(&rpc.next("id", "last")["error"], words);
    rpc.send(format!(r#"{{"id": {many}, "type": "get_state"}}"#));
    assert_says(&rpc.next("command", "parse")["error"], words);
    assert_says(&rpc.ask(json!({"type": "get_state", "id": vec![0; 1000]}))["error"], "id is over the limit");
    assert_eq!(rpc.ask(json!({"type": "get_state", "unknown": "[0,".repeat(1 << 20)}))["success"], true);
}

#[test]
fn an_editors_request_past_a_limit_is_refused_under_its_id() {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    let mut editor = Rpc::spawn(world.command(env!("CARGO_BIN_EXE_pinion")).args(["--mode", "acp"]));
    let request = |id: &str, meta: &str| {
        let params = format!(r#"{{"protocolVersion": 1, "_meta": {{"x": {meta}}}}}"#);
        format!(r#"{{"jsonrpc": "2.0", "id": "{id}", "method": "initialize", "params": {params}}}"#)
    };
    for (excess, words) in excesses() {
        editor.send(request("large", &excess));
        assert_says(&editor.next("id", "large")["error"]["message"], words);
    }
    editor.send(request("small", "0"));
    assert_eq!(editor.next("id", "small")["result"]["protocolVersion"], 1);
}

#[test]
fn a_models_arguments_and_the_settings_have_the_same_limit() {
    let ((world, mut rpc), [(many, words), ..]) = (start(json!({}), "none"), excesses());
    let object = format!(r#"{{"command": "touch ran", "x": {many}}}"#);
    world.server.script([Reply::call("bash", object.as_str().into()), Reply::say("ok")]);
    rpc.send(json!({"type": "prompt", "message": "go"}));
    assert_says(&rpc.next("type", "tool_execution_end")["result"]["content"][0]["text"], words);
    assert!(!world.path("ran").exists());
    world.write("~/.pinion/settings.json", object);
    let output = world.command(env!("CARGO_BIN_EXE_pinion")).args(["-p", "go"]).output().unwrap();
    assert_says(&String::from_utf8_lossy(&output.stderr).into(), &format!("settings.json: it is {words}"));
}

#[test]
fn a_client_can_write_many_commands_before_it_reads() {
    let (_world, mut rpc) = start(json!({}), "none");
    (0..5000).for_each(|id| rpc.send(json!({"id": id, "type": "get_available_thinking_levels"})));
    assert!((0..5000).all(|id| rpc.next("type", "response")["id"] == id));
}

#[test]
fn a_reader_that_is_behind_holds_the_command_up_and_loses_nothing() {
    const LINES: usize = 1_000_000;
    let (world, mut rpc) = start(json!({}), "none");
    rpc.send(json!({"type": "bash", "command": format!("seq {LINES}; touch ended")}));
    // The command is far quicker than this reader, so only back pressure keeps it from ending first.
    let mut bytes_read = 0;
    while bytes_read < LINES * 2 {
        bytes_read += rpc.next("type", "bash_execution_update")["delta"].as_str().unwrap().len();
    }
    assert!(!world.path("ended").exists());
    assert_eq!(rpc.next("type", "response")["data"]["truncated"], true);
    let printed: String = rpc.seen.iter().filter_map(|record| record["delta"].as_str()).collect();
    assert!(printed.lines().map(|line| line.parse()).eq((1..=LINES).map(Ok)));
}

#[test]
fn the_tree_of_a_long_conversation_is_sent_whole() {
    const DEPTH: usize = 50_000;
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    let header = json!({"type": "session", "version": 3, "id": "long", "cwd": world.work});
    let entry = |n: usize| json!({"type": "custom", "id": n.to_string(), "parentId": n.checked_sub(1).map(|n| n.to_string()), "customType": "t"});
    world.write(
        "long.jsonl",
        String::from_iter([header].into_iter().chain((0..DEPTH).map(entry)).map(|line| format!("{line}\n"))),
    );
    let mut rpc = Rpc::start(world.command(env!("CARGO_BIN_EXE_pinion")).args(["--session", "long.jsonl"]));
    rpc.send(json!({"type": "get_tree"}));
    assert!(rpc.line().unwrap().ends_with(&format!(r#"[{}],"leafId":"{}"}}}}"#, "]}".repeat(DEPTH), DEPTH - 1)));
}
