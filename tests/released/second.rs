//! The formats that came with the second version.

use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use pinion_test_support::{Reply, wait_for};
use serde_json::{Value, json};

use super::{PINION, Sample, assert_has, request_after, run};
use crate::unattended::fixture::{Served, bash};
use crate::unattended::http_client::{Http, serve};

fn read_json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// The sample's repository has lost its `.git` since.
#[test]
fn a_rewind_restores_files_from_packs() {
    let Sample { world, .. } = &Sample::unpack(2);
    run(world, "rewind 1 --yes --session packed");
    for (file, text) in [("tracked/7", "tracked 7\n"), ("untracked/7", "untracked 7\n")] {
        assert_eq!(fs::read_to_string(world.path(file)).unwrap(), text);
    }
}

#[test]
fn answers_to_the_sandbox_accounts_and_the_tools_of_an_mcp_server_are_remembered() {
    let Sample { world, .. } = &Sample::unpack(2);
    assert_has(&request_after(world, "--no-session", "bash", json!({"command": "cat ~/allowed"})), &["in the home"]);
    assert_has(&run(world, "auth status"), &["also saved: work"]);
    let sent = || request_after(world, "--no-session", "read", json!({"path": "description"}));
    assert_has(&sent(), &["mcp__docs__look"]);
    world.write("description", "Changed.");
    assert!(!sent().contains("mcp__docs__look"));
}

#[test]
fn a_named_child_goes_on_with_its_context() {
    let Sample { world, .. } = &Sample::unpack(2);
    let input = json!({"action": "output", "name": "scout"});
    assert_has(&request_after(world, "--session parent --tools +subagent,+agents", "agents", input), &["scout's find"]);
    assert_has(&run(world, "sessions --subagents"), &["look around"]);
}

#[test]
fn a_session_goes_on_in_its_folder_and_on_its_remote() {
    let Sample { world, .. } = &mut Sample::unpack(2);
    let programs = Path::new(PINION).parent().unwrap().display();
    world.env.insert("PATH".into(), format!("{programs}:{}", world.env["PATH"]));
    let kept = fs::read_dir(world.path("~/kept")).unwrap().next().unwrap().unwrap().path();
    world.work = world.path("~/far");
    let sent = request_after(world, &format!("--session {}", kept.display()), "read", json!({"path": "description"}));
    assert_has(&sent, &["Looks things up."]);
    world.work = world.path("~/project");
    assert_has(&request_after(world, "--session remote", "read", json!({"path": "note.txt"})), &["far away"]);
}

#[test]
fn a_finished_batch_is_not_run_again() {
    let Sample { world, .. } = &Sample::unpack(2);
    let rows = || fs::read_to_string(world.path("~/batch/results.jsonl")).unwrap();
    let before = rows();
    run(world, "batch ../tasks.jsonl --model claude/m --out ../batch");
    assert_eq!((rows(), world.server.received().len()), (before, 0));
}

#[test]
fn a_browser_is_still_signed_in() {
    let Sample { world, .. } = &Sample::unpack(2);
    // A sign-in expires, so it gets today's date.
    let file = fs::read_dir(world.path("~/.pinion/server/devices")).unwrap().next().unwrap().unwrap().path();
    let mut device = read_json(&file);
    *device.get_mut("created").unwrap() = json!(UNIX_EPOCH.elapsed().unwrap().as_millis());
    fs::write(file, device.to_string()).unwrap();
    let ((served, _), secrets) = (serve(world, &[]), read_json(&world.path("~/browser.json")));
    let [cookie, key] = ["cookie", "key"].map(|name| secrets[name].as_str().unwrap());
    let browser = Http::stranger(served.port).with("cookie", cookie).with("x-pinion-key", key);
    assert_eq!(browser.get("/v1/devices")["devices"][0]["name"], "a phone");
}

#[test]
fn a_worktree_keeps_its_changes_and_a_cache_miss_its_cost() {
    let Sample { world, .. } = &mut Sample::unpack(2);
    assert_has(&run(world, "stats"), &["pause"]);
    world.work = world.path("~/repository");
    assert_has(&run(world, "worktrees"), &["errand"]);
    let sent = request_after(world, "--worktree errand -c", "bash", json!({"command": "git status --short"}));
    assert_has(&sent, &["touch begun", "?? begun"]);
}

/// The sample's server was killed in the first of the two turns that it allowed.
#[test]
fn a_server_picks_a_run_up_with_what_was_left_of_its_limit() {
    let Sample { world, .. } = &Sample::unpack(2);
    fs::rename(world.path("~/running"), world.agent_dir.join("server/running")).unwrap();
    world.server.script([bash("true"), Reply::say("too much")]);
    let _served = Served::start(world, &[]);
    wait_for("the mark to go", || world.agent_dir.join("server/running").read_dir().unwrap().next().is_none());
    assert_eq!(world.server.received().len(), 1);
}
