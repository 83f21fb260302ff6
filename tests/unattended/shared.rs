//! `/web`: a terminal's own session in the server's list.

use pinion_test_support::{Reply, Screen, World, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::fixture::{PINION, Served, await_file, blocking_call, prompts_saved, see, world};
use super::http_client::{Http, parts_of};

/// Ends the server that a terminal has started.
struct StartedServer<'a>(&'a World);

impl Drop for StartedServer<'_> {
    fn drop(&mut self) {
        let pid = std::fs::read_to_string(self.0.agent_dir.join("server/pid")).unwrap_or_default();
        _ = pid.trim().parse().ok().and_then(Pid::from_raw).map(|pid| kill_process(pid, Signal::TERM));
    }
}

fn terminal(world: &World) -> Screen {
    let screen = Screen::start(world.command(PINION));
    see(&screen, "chat/m");
    screen
}

fn loaded(http: &Http) -> Vec<Value> {
    http.get("/v1/sessions")["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["isLoaded"] == true)
        .cloned()
        .collect()
}

#[test]
fn a_running_session_is_joined_steered_and_answered_without_a_break() {
    let world = world();
    world.write("~/notes.txt", "a private note");
    let read = Reply::call("read", json!({"path": world.path("~/notes.txt")}));
    world.server.script([blocking_call(), read, Reply::say("finished as told"), Reply::say("in the server now")]);
    let (_server, mut screen) = (StartedServer(&world), terminal(&world));
    screen.write("begin\r");
    await_file(&world, "started");
    screen.write("/web\r");
    see(&screen, "signs one browser in");
    let text = screen.text();
    let http = Http::with_token(&world, parts_of(text.lines().find(|line| line.contains("#code=")).unwrap()).0);
    let session = format!("/v1/sessions/{}", loaded(&http)[0]["id"].as_str().unwrap());
    let snapshot = http.send("GET", &format!("{session}/events"), "").event().unwrap().1;
    assert!(snapshot["ongoing"].to_string().contains("tool_execution_start"), "{snapshot}");

    http.post(&format!("{session}/prompts"), json!({"message": "and be brief", "streamingBehavior": "steer"}));
    see(&screen, "steer  and be brief");
    world.write("go", "");
    let dialog = http.get(&format!("{session}?wait=true"))["dialogs"][0]["id"].clone();
    http.post(&format!("{session}/dialogs/{}", dialog.as_str().unwrap()), json!({"confirmed": true}));
    see(&screen, "finished as told");
    assert_eq!(std::fs::read_to_string(world.path("count")).unwrap(), "once\n");

    screen.write("/quit\r");
    screen.end().unwrap();
    wait_for("the end of the sharing", || loaded(&http).is_empty());
    assert_eq!(
        http.post(&format!("{session}/prompts"), json!({"message": "more", "wait": true}))["text"],
        "in the server now"
    );
    assert_eq!(prompts_saved(&world), ["begin", "and be brief", "more"]);
}

#[test]
fn sharing_follows_the_terminal_to_its_next_session_and_to_the_next_server() {
    let world = world();
    let (served, screen) = (Served::start(&world, &[]), terminal(&world));
    screen.resize(100, 50);
    screen.write("/web https://tunnel.example\r");
    ["https://tunnel.example/#code=", "█ ▄▄▄▄▄ █"].iter().for_each(|text| see(&screen, text));
    drop(served);
    let (_served, http) = super::http_client::serve(&world, &[]);
    wait_for("the session", || loaded(&http).len() == 1);
    let first = loaded(&http)[0]["id"].clone();
    screen.write("/new\r");
    wait_for("the next session", || matches!(&loaded(&http)[..], [only] if only["id"] != first));
}
