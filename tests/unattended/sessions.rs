//! Several clients and several sessions, and the commands on them.

use pinion_rpc::{Command, DialogAnswer};
use pinion_serve::Update;
use pinion_test_support::{Reply, json_lines, puppet, wait_for};
use serde_json::json;

use super::fixture::{
    PINION, Served, Watcher, await_file, bash, blocking_call, listed, pinion, prompts_saved, token, world,
};

#[test]
fn a_late_client_gets_the_reply_so_far() {
    let world = world();
    world.server.script([Reply { hang_after: Some(4), ..Reply::say(&"word ".repeat(50)) }]);
    let (_served, first) = (Served::start(&world, &[]), Watcher::local(&world));
    first.prompt("go");
    first.hears("text_delta");
    let second = Watcher::local(&world);
    first.send(json!({"type": "abort"})).unwrap();
    second.hears("agent_settled");

    let ongoing = json!(second.snapshots()[0].ongoing);
    let deltas = |records: &[serde_json::Value]| {
        String::from_iter(records.iter().filter_map(|it| it["assistantMessageEvent"]["delta"].as_str()))
    };
    let before = deltas(ongoing.as_array().unwrap());
    assert!(!before.is_empty());
    assert_eq!(before + &deltas(&second.records()), deltas(&first.records()));
}

#[test]
fn a_snapshot_has_plugins_status_widgets_and_dialogs_and_any_client_can_answer() {
    let world = world();
    world.write("p.wasm", puppet(&json!({})));
    let (_served, first) = (Served::start(&world, &["-e", "p.wasm"]), Watcher::local(&world));
    let steps = json!([["status", "old"], ["status", "new"], ["widget", "lines"], ["choose", "Which?"]]);
    let running = first.client.send(Command::prompt(format!("/p {steps}")));
    first.hears("Which?");
    assert_eq!(listed(&world)["state"], "asking");

    let second = Watcher::local(&world);
    let ongoing = json!(second.snapshots()[0].ongoing);
    assert_eq!((&ongoing[0]["statusText"], &ongoing[1]["widgetLines"]), (&json!("new"), &json!(["lines"])));
    second
        .client
        .answer(ongoing[2]["id"].as_str().unwrap(), DialogAnswer { value: Some("blue".into()), ..Default::default() });
    first.runtime.block_on(running).unwrap();
    first.hears(r#""method":"close""#);
    first.hears(r#"|blue""#);
    assert_eq!(Watcher::local(&world).snapshots()[0].ongoing.len(), 2);
}

#[test]
fn a_change_of_session_moves_only_the_client_that_asks() {
    let world = world();
    world.server.script([blocking_call(), Reply::say("undisturbed")]);
    let (_served, staying) = (Served::start(&world, &[]), Watcher::local(&world));
    staying.prompt("go");
    await_file(&world, "started");
    let (moving, home) = (Watcher::local(&world), staying.snapshots()[0].status.session_id.clone());
    for command in [
        json!({"type": "clone"}),
        json!({"type": "new_session"}),
        json!({"type": "switch_session", "sessionPath": home}),
    ] {
        moving.send(command).unwrap();
    }
    let seen: Vec<_> = moving
        .snapshots()
        .iter()
        .map(|it| (it.status.session_id == home, it.messages.len(), it.status.is_busy))
        .collect();
    assert_eq!(seen, [(true, 3, true), (false, 3, false), (false, 0, false), (true, 3, true)]);
    world.write("go", "");
    [&staying, &moving].iter().for_each(|watcher| watcher.hears("undisturbed"));
}

#[test]
fn a_prompt_is_sent_detached_listed_and_stopped() {
    let world = world();
    world.server.script([blocking_call(), Reply::say("later")]);
    assert!(pinion(&world, &["ps"], 1).1.contains("Start one with `pinion serve`"));
    let _served = Served::start(&world, &[]);
    assert!(pinion(&world, &["serve"], 1).1.contains("already"));
    let id = pinion(&world, &["send", "tidy up"], 0).0.trim().to_owned();
    await_file(&world, "started");
    wait_for("the cost", || listed(&world)["cost"].as_f64() > Some(0.0));
    let row = pinion(&world, &["ps"], 0).0.lines().nth(1).unwrap().to_owned();
    assert!([&*id, "running", "$0.", "chat/m", "tidy up"].iter().all(|cell| row.contains(cell)), "{row}");

    let watcher = Watcher::local(&world);
    pinion(&world, &["stop", &id], 0);
    wait_for("the end", || matches!(watcher.updates().last(), Some(Update::Detached(_))));
    assert!(pinion(&world, &["ps"], 0).0.contains("stopped, unloaded"));
    assert!(pinion(&world, &["stop", &id], 1).1.contains("No loaded session"));
    // Its lock has gone with it.
    assert_eq!(pinion(&world, &["-c", "-p", "go on"], 0).0, "later\n");
}

#[test]
fn a_session_is_unloaded_only_when_nothing_needs_it() {
    let world = world();
    world.server.script([blocking_call(), Reply::say("other"), Reply::say("done"), Reply::say("again")]);
    let _served = Served::start(&world, &["--idle-timeout", "0"]);
    pinion(&world, &["send", "one"], 0);
    await_file(&world, "started");
    // The unloading of an idle session shows that the server has looked at the running one too.
    pinion(&world, &["send", "--new", "other"], 0);
    let loaded = || {
        let sessions = json_lines(pinion(&world, &["ps", "--json"], 0).0.as_bytes());
        Vec::from_iter(sessions.into_iter().filter(|it| it["isLoaded"] == true).map(|it| it["state"].clone()))
    };
    wait_for("the idle session's unloading", || loaded().len() < 2);
    assert_eq!(loaded(), ["running"]);
    world.write("go", "");
    wait_for("the unloading", || loaded().is_empty());
    assert_eq!(listed(&world)["state"], "idle");
    pinion(&world, &["send", "two"], 0);
    assert_eq!(prompts_saved(&world), ["one", "two"]);
}

#[test]
fn a_confined_command_cannot_reach_the_server() {
    let world = world();
    world.configure(&json!({"sandbox": {"network": ["localhost"]}}), &json!({}), &json!({}));
    let served = Served::start(&world, &["--listen", "127.0.0.1:0"]);
    let over_tcp = format!(
        "PINION_SERVER_TOKEN=$(cat ~/.pinion/server/token) {PINION} ps --server tcp://127.0.0.1:{}",
        served.port
    );
    let through_stdio = format!("{PINION} ps --via '{PINION} serve --stdio'");
    let attempts = [format!("{PINION} ps"), over_tcp, through_stdio, "cat ~/.pinion/server/token".into()];
    let read = Reply::call("read", json!({"path": "~/.pinion/server/token"}));
    world.server.script(attempts.iter().map(|command| bash(command)).chain([read, Reply::say("gave up")]));
    let watcher = Watcher::local(&world);
    watcher.prompt("go");
    watcher.hears("gave up");
    let ends: Vec<_> = watcher.records().into_iter().filter(|record| record["type"] == "tool_execution_end").collect();
    assert!(
        ends.len() == 5 && ends.iter().all(|end| end["isError"] == true && !end.to_string().contains(&token(&world))),
        "{ends:?}"
    );
    // The same commands work from outside.
    attempts.iter().for_each(|command| _ = super::fixture::finish(world.command("sh").args(["-c", command]), 0));
}

#[test]
fn a_client_is_told_of_a_damaged_header_and_of_a_rewind_that_was_cut_short() {
    let world = world();
    world.write("large", "old\n".repeat(50_000));
    world.server.script([bash("echo new > large"), Reply::say("ok")]);
    pinion(&world, &["-p", "the-past"], 0);
    let limited = format!("trap '' XFSZ; ulimit -f 100; exec {PINION} rewind 1 -y");
    super::fixture::finish(world.command("sh").args(["-c", &limited]), 1);
    let file = world.session_files().remove(0);
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replacen('{', "", 1)).unwrap();

    let (_served, client) = (Served::start(&world, &[]), Watcher::local(&world));
    client.send(json!({"type": "get_state"})).unwrap();
    let told = json!([json!(client.snapshots()), json!(client.records())]).to_string();
    assert!(["the-past", "is damaged", "was interrupted"].iter().all(|words| told.contains(words)), "{told}");
}
