//! Files change under a running pinion, and the conversation goes on with them.

use pinion_test_support::{Reply, Rpc, World, puppet, wait_for};
use serde_json::{Value, json};

const PINION: &str = env!("CARGO_BIN_EXE_pinion");

fn world() -> World {
    World::new(env!("CARGO_TARGET_TMPDIR"))
}

fn start(world: &World, args: &[&str]) -> Rpc {
    let mut rpc = Rpc::start(world.command(PINION).args(["--model", "chat/m"]).args(args));
    rpc.ask(json!({"type": "get_commands"}));
    rpc
}

/// What the tool `p` says to these steps.
fn call(world: &World, rpc: &mut Rpc, steps: Value) -> String {
    world.server.script([Reply::call("p", json!({"steps": steps})), Reply::say("ok")]);
    let added = rpc.prompt("go");
    added.as_array().unwrap().iter().find(|message| message["role"] == "toolResult").unwrap()["content"][0]["text"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn the_provider_and_the_strategy_are_swapped_in_mid_conversation() {
    let world = world();
    let version = |version: &str| {
        let (providers, models) = (json!([{"api": "own", "auth": "none"}]), json!([{"id": "m", "api": "own"}]));
        puppet(&json!({"version": version, "providers": providers, "models": models, "strategies": [{"name": "own"}]}))
    };
    world.write("p.wasm", version("1"));
    world.configure(&json!({"compaction": {"strategy": "own"}}), &json!({}), &json!({}));
    let mut rpc = start(&world, &["-e", "p.wasm", "--model", "p/m"]);
    for (now, next) in [("1", "2"), ("2", "3")] {
        assert!(rpc.prompt("hello").to_string().contains(&format!("said by p {now}")));
        assert_eq!(rpc.ask(json!({"type": "compact"}))["data"]["summary"], format!("cut by p {now}"));
        world.write("p.wasm", version(next));
        rpc.notice("Reloaded the plugin p.");
    }
    assert_eq!(world.session_files().len(), 1);
}

#[test]
fn a_reload_keeps_state_lets_calls_finish_and_widens_nothing() {
    let (world, other) = (world(), pinion_test_support::Server::start());
    let version = |version: &str, http: Value| {
        puppet(
            &json!({"version": version, "hooks": ["session_start"], "capabilities": {"read": ["workspace"], "http": http}}),
        )
    };
    world.write("p.wasm", version("1", json!([world.server.url])));
    world.configure(
        &json!({"plugins": {"p": {"session_start": {"steps": [["status", "started"]]}}}}),
        &json!({}),
        &json!({}),
    );
    let mut rpc = start(&world, &["-e", "p.wasm", "--grant", "http"]);
    world.server.script([
        Reply::call("p", json!({"steps": [["set", "count", 7], ["notify", "begun"], ["wait-for", "go"]]})),
        Reply::say("ok"),
    ]);
    rpc.send(json!({"type": "prompt", "message": "go"}));
    rpc.notice("begun");
    world.write("p.wasm", version("2", json!(["*"])));
    rpc.next("statusText", "started");
    world.write("go", "");
    assert!(rpc.next("type", "tool_execution_end").to_string().contains("p 1: "));
    rpc.next("type", "agent_settled");

    assert_eq!(call(&world, &mut rpc, json!([["get", "count"]])), "p 2: 7");
    assert!(call(&world, &mut rpc, json!([["fetch", other.url]])).contains("does not have permission"));
    assert!(other.received().is_empty());
}

#[test]
fn a_bad_file_leaves_the_old_version_running() {
    let world = world();
    let good = puppet(&json!({}));
    world.write("p.wasm", &good);
    let mut rpc = start(&world, &["-e", "p.wasm"]);
    for (bytes, reason) in [
        (good[..good.len() / 2].to_vec(), "truncated"),
        (puppet(&json!({"tools": ["p", "bash"]})), "replace:bash"),
        (pinion_test_support::replaced(&good, "own-entries", "own-entriez"), "cannot be used as a plugin"),
    ] {
        world.write("p.wasm", bytes);
        assert!(rpc.notice(reason).ends_with("The previous version is still running."));
        assert_eq!(call(&world, &mut rpc, json!([])), "p 1: ");
    }
}

#[test]
fn what_another_terminal_installs_updates_and_removes_is_live() {
    let world = world();
    let manage =
        |args: &[&str]| assert!(world.command(PINION).args(args).output().unwrap().status.success(), "{args:?}");
    let mut rpc = start(&world, &[]);
    world.write("~/p.wasm", puppet(&json!({})));
    manage(&["install", "--yes", "../p.wasm"]);
    rpc.notice("Loaded the plugin p.");
    assert_eq!(call(&world, &mut rpc, json!([["set", "kept", "yes"]])), "p 1: null");

    world.write("~/p.wasm", puppet(&json!({"version": "2"})));
    manage(&["update"]);
    rpc.notice("Reloaded the plugin p.");
    assert_eq!(call(&world, &mut rpc, json!([["get", "kept"]])), "p 2: yes");

    manage(&["remove", "p"]);
    rpc.notice("Unloaded the plugin p.");
    assert!(call(&world, &mut rpc, json!([])).contains("no tool named"));

    manage(&["install", "--yes", "--link", "../p.wasm"]);
    rpc.notice("Loaded the plugin p.");
    world.write("~/p.wasm", puppet(&json!({"version": "3"})));
    rpc.notice("Reloaded the plugin p.");
    assert_eq!(call(&world, &mut rpc, json!([])), "p 3: ");
}

#[test]
fn skills_templates_and_settings_reload_too() {
    let world = world();
    let mut rpc = start(&world, &[]);
    world.write("~/.pinion/settings.json", "{ broken");
    rpc.notice("Nothing was reloaded");
    world.configure(&json!({"defaultTools": ["ls"]}), &json!({}), &json!({}));
    world.write("~/.pinion/skills/deep/ship/SKILL.md", "---\ndescription: Ships it\n---\n");
    world.write("~/.pinion/prompts/hi.md", "Hello there");
    wait_for("the reload", || {
        rpc.ask(json!({"type": "get_commands"}))["data"]["commands"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["source"] != "extension")
            .count()
            == 2
    });
    world.server.script([Reply::say("ok")]);
    rpc.prompt("/hi");
    let request = world.server.received().pop().unwrap();
    assert!(request.raw.contains("Ships it") && request.raw.contains("Hello there"), "{}", request.raw);
    assert_eq!(request.body["tools"].as_array().unwrap().len(), 1);
}
