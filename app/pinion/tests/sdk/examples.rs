//! Runs the examples, which `cargo test` has built.

use std::io::Write;
use std::process::Stdio;

use pinion_test_support::{Reply, World};
use serde_json::json;

use crate::rig::{bash, last_sent, world};

fn run(world: &World, name: &str, arguments: &[&str], input: &str) -> String {
    let path = std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples").join(name);
    let started = world.command(path.to_str().unwrap()).args(arguments).stdin(Stdio::piped()).spawn();
    let mut example = started.expect("the examples are built when no --test is named");
    example.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = example.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn agent_and_completion() {
    let world = world();
    world.server.script([bash("touch made"), Reply::say("I made it."), Reply::say("Blue.")]);
    assert_eq!(run(&world, "agent", &["Make it."], ""), "I made it.\n");
    assert!(world.path("made").exists());
    assert!(run(&world, "completion", &["chat/m", "Which colour?"], "").starts_with("Blue.\n110 tokens"));
}

#[test]
fn native() {
    let expected = "Order 7 has shipped.\nThat order is someone else's.\n1 session is in the store.\n";
    let world = world();
    assert_eq!(run(&world, "native", &[], ""), expected);
    assert!(world.session_files().is_empty() && world.server.received().is_empty());
}

#[test]
fn gateway_keeps_channels_apart_and_remembers_them() {
    let world = world();
    let of = |when: &str, reply| Reply { when: when.into(), ..reply };
    let peek = || bash("echo mine >secret; cat ../one/secret ../two/secret 2>/dev/null | wc -l");
    world.server.script([
        of("red", peek()),
        of("blue", peek()),
        of("red", Reply::say("r")),
        of("blue", Reply::say("b")),
    ]);
    let mut answers: Vec<_> =
        run(&world, "gateway", &["."], "one: red\n../x: no\ntwo: blue\n").lines().map(String::from).collect();
    answers.sort();
    assert_eq!(answers, ["one: r", "two: b"]);
    assert_eq!(last_sent(&world, "result"), ["1\n"]);

    world.server.script([Reply::say("again")]);
    assert_eq!(run(&world, "gateway", &["."], "two: more\n"), "two: again\n");
    assert_eq!(last_sent(&world, "user"), ["blue", "more"]);
}

#[test]
fn remote_runs_every_tool_elsewhere() {
    let world = world();
    world.write("~/elsewhere/src/a.txt", "alpha\n");
    let calls = [
        ("write", json!({"path": "new/b.txt", "content": "beta\n"}), "Wrote 5 bytes"),
        ("edit", json!({"path": "src/a.txt", "edits": [{"oldText": "alpha", "newText": "gamma"}]}), "Made 1 edit"),
        ("read", json!({"path": "src/a.txt"}), "gamma"),
        ("read", json!({"path": "missing"}), "No such file"),
        ("ls", json!({}), "new/\nsrc/"),
        ("find", json!({"pattern": "*.txt"}), "new/b.txt\nsrc/a.txt"),
        ("grep", json!({"pattern": "bet+a"}), "new/b.txt:1:"),
        ("bash", json!({"command": "echo $PLACE ${PWD##*/}; exit 2"}), "there elsewhere"),
        ("bash", json!({"command": "true", "ask": "unconfined"}), "Nothing was done"),
    ];
    world.server.script(
        calls.iter().map(|(tool, arguments, _)| Reply::call(tool, arguments.clone())).chain([Reply::say("done")]),
    );
    let folder = world.path("~/elsewhere").display().to_string();
    assert_eq!(run(&world, "remote", &["go", &folder, "env", "PLACE=there"], ""), "done\n");
    let results = last_sent(&world, "result");
    assert!(
        results.len() == calls.len() && results.iter().zip(calls).all(|(result, (.., part))| result.contains(part)),
        "{results:#?}"
    );
    assert!(last_sent(&world, "system")[0].contains(&folder) && world.work.read_dir().unwrap().next().is_none());
}
