//! The promises between versions. `home-N.tar.gz` is a home as version N left it, with the formats that were new then.

mod second;

use std::fs::{self, File};
use std::path::Path;

use pinion_test_support::{Reply, World, json_lines};
use serde_json::{Value, json};

const PINION: &str = env!("CARGO_BIN_EXE_pinion");
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// Trust, grants and sessions go by full paths, so the sample opens where it was made.
const HOME: &str = "/var/tmp/pinion-released-1";

struct Sample {
    world: World,
    _turn: File,
}

impl Sample {
    fn unpack(version: u8) -> Self {
        let turn = File::open("/var/tmp").unwrap();
        turn.lock().unwrap();
        _ = fs::remove_dir_all(HOME);
        fs::create_dir(HOME).unwrap();
        let mut world = World::new(env!("CARGO_TARGET_TMPDIR"));
        world.home = HOME.into();
        (world.agent_dir, world.work) = (world.path("~/.pinion"), world.path("~/project"));
        world.env.insert("HOME".into(), HOME.into());
        world.configure(&json!({}), &json!({}), &json!({}));
        let archive = format!("{ROOT}/tests/released/home-{version}.tar.gz");
        let mut tar = world.command("tar");
        // With fresh dates, since old snapshots expire.
        assert!(tar.current_dir(HOME).args(["-xzomf", &archive]).status().unwrap().success());
        Self { world, _turn: turn }
    }
}

impl Drop for Sample {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(HOME);
    }
}

fn run(world: &World, arguments: &str) -> String {
    let output = world.command(PINION).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{arguments}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// What the model is sent after it has called a tool.
fn request_after(world: &World, arguments: &str, tool: &str, input: Value) -> String {
    world.server.script([Reply::call(tool, input), Reply::say("done")]);
    run(world, &format!("--model claude/m {arguments} -p go"));
    world.server.received().pop().unwrap().raw
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "wanted {parts:?} in {text}");
}

#[test]
fn a_plugin_that_is_built_against_the_frozen_contract_runs() {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    world.write("note.txt", "read\n");
    let arguments = format!("-e {} --grant all", world.guest_file("released-1"));
    assert_has(&request_after(&world, &arguments, "released", json!({})), &[r#"{\"hooked\":true} read ran 1 main"#]);
}

/// One plugin uses a part of the contract. This guards the rest.
#[test]
fn the_contract_is_the_frozen_one_while_it_has_its_version() {
    let declarations = |file: &Path| -> Vec<String> {
        let text = fs::read_to_string(file).unwrap();
        let code = text.lines().map(|line| line.split("//").next().unwrap().trim());
        code.filter(|line| !line.is_empty() && !line.starts_with("package ")).map(Into::into).collect()
    };
    for (folder, frozen) in [("wit", "guests/released-1/contract.wit"), ("wit/1.1.0", "released/contract-1.1.0.wit")] {
        let mut files: Vec<_> =
            fs::read_dir(format!("{ROOT}/{folder}")).unwrap().map(|it| it.unwrap().path()).collect();
        files.retain(|file| file.extension().is_some_and(|ending| ending == "wit"));
        files.sort();
        let current: Vec<_> = files.iter().flat_map(|file| declarations(file)).collect();
        assert_eq!(current, declarations(&Path::new(ROOT).join("tests").join(frozen)), "{folder}");
    }
}

#[test]
fn sessions_open_from_both_stores_with_their_lanes_and_snapshots() {
    let Sample { world, .. } = &Sample::unpack(1);
    let names: Vec<_> =
        json_lines(run(world, "sessions --json").as_bytes()).iter().map(|it| it["name"].clone()).collect();
    assert_eq!(names, ["Sample in-jsonl", "Sample in-sqlite"]);
    for (session, before) in [("in-jsonl", "in-sqlite\n"), ("in-sqlite", "first\n")] {
        let sent = |lane| {
            request_after(world, &format!("--session {session} --lane {lane}"), "read", json!({"path": "note.txt"}))
        };
        let main = sent("main");
        assert_has(&main, &["hooked", "reply one", "reply two"]);
        assert!(!main.contains("reply aside"));
        assert_has(&sent("side"), &["reply two", "reply aside"]);
        run(world, &format!("rewind 2 --yes --session {session}"));
        assert_eq!(fs::read_to_string(world.path("note.txt")).unwrap(), before);
    }
}

#[test]
fn an_installed_plugin_keeps_its_grants_and_its_state() {
    let Sample { world, .. } = &Sample::unpack(1);
    assert_has(&request_after(world, "--no-session", "released", json!({})), &["in-jsonl ran 3 main"]);
}

#[test]
fn trust_keys_and_answers_to_extensions_still_count() {
    let Sample { world, .. } = &Sample::unpack(1);
    world.write(".pinion/settings.json", r#"{"shellCommandPrefix": "echo changed"}"#);
    assert_has(&request_after(world, "--no-session", "bash", json!({"command": "echo it"})), &[r"trusted\nit"]);
    assert_has(&request_after(world, "--no-session", "echo", json!({})), &[r"granted\n"]);
    assert_has(&run(world, "auth status"), &["groq"]);
}

#[test]
fn the_results_of_an_eval_can_be_merged() {
    let Sample { world, .. } = &Sample::unpack(1);
    let report: Value = serde_json::from_str(&run(world, "eval --json --merge ../results --out ../all")).unwrap();
    assert_eq!(report["trials"][0]["verdict"], "pass");
}
