//! What a case cannot say about `examples/plugins`: dialogs, commands, and a server that is not the model.

use pinion_test_support::{Reply, Rpc, Server, World, guest};
use serde_json::json;

const PINION: &str = env!("CARGO_BIN_EXE_pinion");

fn start(world: &World, example: &str, more: &[&str]) -> Rpc {
    Rpc::start(world.command(PINION).args(["--model", "chat/m", "-e", &world.guest_file(example)]).args(more))
}

fn world(script: impl IntoIterator<Item = Reply>) -> World {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    world.server.script(script.into_iter().chain([Reply::say("done")]));
    world
}

#[test]
fn the_permission_gate_runs_only_what_the_user_confirms() {
    let answers = [("yes", "confirmed", true), ("no", "confirmed", false), ("dismissed", "cancelled", true)];
    let world = world(answers.map(|(file, ..)| Reply::call("bash", json!({"command": format!("touch {file}")}))));
    let mut rpc = start(&world, "permission-gate", &[]);
    rpc.send(json!({"type": "prompt", "message": "go"}));
    for (file, field, value) in answers {
        let dialog = rpc.next("method", "confirm");
        assert!(dialog["message"].as_str().unwrap().contains(&format!("touch {file}")), "{dialog}");
        rpc.send(json!({"type": "extension_ui_response", "id": dialog["id"], field: value}));
        assert_eq!(rpc.next("type", "tool_execution_end")["isError"], file != "yes");
        assert_eq!(world.path(file).exists(), file == "yes");
    }
}

#[test]
fn the_to_do_list_has_a_command_and_a_widget_that_returns_with_the_session() {
    let world = world([Reply::call("todo", json!({"action": "add", "text": "parse"}))]);
    let mut rpc = start(&world, "todo", &[]);
    rpc.send(json!({"type": "prompt", "message": "go"}));
    rpc.next("type", "tool_execution_start");
    assert_eq!(rpc.next("method", "setWidget")["widgetLines"], json!(["parse"]));
    rpc.next("type", "agent_settled");
    drop(rpc);

    let mut rpc = start(&world, "todo", &["-c"]);
    assert_eq!(rpc.next("method", "setWidget")["widgetLines"], json!(["parse"]));
    rpc.send(json!({"type": "prompt", "message": "/todos"}));
    let notice = rpc.next("method", "notify");
    assert!(notice["message"].as_str().unwrap().contains("1. [ ] parse"), "{notice}");
    assert_eq!(world.server.received().len(), 2);
}

/// The example, with `origin` in its manifest in place of one of the same length.
fn web_fetch_for(origin: &str) -> Vec<u8> {
    let named = r#""https://doc.rust-lang.org""#;
    let local = format!("{:1$}", json!(origin).to_string(), named.len());
    regex::bytes::Regex::new(named).unwrap().replace_all(guest("web-fetch"), local.as_bytes()).into()
}

#[test]
fn web_fetch_reaches_only_an_origin_that_is_both_named_and_granted() {
    let (named, other) = (Server::start(), Server::start());
    let world = world([Reply::call("fetch", json!({"url": named.url}))]);
    world.write("fetch.wasm", web_fetch_for(&named.url));
    let pinion = |args: &[&str]| {
        let done = world.command(PINION).args(args).output().unwrap();
        (done.status.success(), String::from_utf8(done.stdout).unwrap())
    };
    let fetch = |url: &str, grant| {
        pinion(&["plugin", "call", "fetch.wasm", "fetch", &json!({"url": url}).to_string(), "--grant", grant])
    };

    assert_eq!(pinion(&["plugin", "denials"]), (true, String::new()));
    assert!(!fetch(&named.url, "none").0 && named.received().is_empty());
    named.script([Reply::redirect(&other.url)]);
    assert!(!fetch(&other.url, "all").0 && !fetch(&named.url, "all").0 && other.received().is_empty());
    let denials = pinion(&["plugin", "denials", "web-fetch"]).1;
    let is_about = |line: Option<&str>, server: &Server| line.is_some_and(|line| line.contains(&server.url));
    assert!(is_about(denials.lines().next(), &named) && is_about(denials.lines().last(), &other), "{denials}");
    assert_eq!(pinion(&["plugin", "denials", "todo"]), (true, String::new()));

    named.script([
        Reply::status(404, "gone"),
        Reply::status(200, &"x".repeat(100_000)),
        Reply::status(200, "the-page"),
    ]);
    assert_eq!(fetch(&named.url, "http"), (false, "The server answered 404.\ngone\n".into()));
    let (_, cut) = fetch(&named.url, "http");
    assert!(cut.len() < 60_000 && cut.contains("only the first"));
    assert!(pinion(&["--model", "chat/m", "-e", "fetch.wasm", "--grant", "http", "-p", "go"]).0);
    assert!(world.server.received().pop().unwrap().raw.contains("the-page"));
}
