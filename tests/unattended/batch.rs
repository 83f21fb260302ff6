//! `pinion batch`.

use std::fs;

use pinion_test_support::{Reply, World, json_lines, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::fixture::{PINION, bash, finish, pinion, world};

/// A world whose workspace is a repository. Its tag `old` has the answer 40, and its head 41.
fn repository() -> World {
    let world = world();
    let commit = "git add .; git -c user.name=t -c user.email=t@t commit -qm.";
    let script = format!("git init -q; echo 40 > answer; {commit}; git tag old; echo 41 > answer; {commit}");
    finish(world.command("sh").args(["-ec", &script]), 0);
    world
}

/// Each task's prompt is its id.
fn write_tasks(world: &World, tasks: &[(&str, Value)]) {
    let line = |(id, more): &(&str, Value)| {
        let mut task = json!({"id": id, "repo": "project", "prompt": id});
        task.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        format!("{task}\r\n\r\n")
    };
    world.write("~/tasks.jsonl", format!("\u{feff}{}", tasks.iter().map(line).collect::<String>()));
}

fn batch(world: &World, flags: &[&str], code: i32) -> (String, String) {
    pinion(world, &[&["batch", "../tasks.jsonl", "--out", "../out"], flags].concat(), code)
}

fn of(prompt: &str, replies: impl IntoIterator<Item = Reply>) -> Vec<Reply> {
    replies.into_iter().map(|reply| Reply { when: prompt.into(), ..reply }).collect()
}

fn column(world: &World, field: &str) -> Value {
    json_lines(&fs::read(world.path("~/out/results.jsonl")).unwrap()).iter().map(|row| row[field].clone()).collect()
}

fn read(world: &World, path: &str) -> String {
    fs::read_to_string(world.path(&format!("~/out/{path}"))).unwrap()
}

#[test]
fn each_task_gets_a_fresh_checkout_a_status_and_a_patch_and_only_errors_run_again() {
    let world = repository();
    world.configure(
        &json!({"defaultProvider": "chat", "defaultModel": "m", "plugins": {"until": {"maxTries": 1}}}),
        &json!({}),
        &json!({}),
    );
    let url = format!("file://{}", world.work.display());
    write_tasks(
        &world,
        &[
            ("good", json!({"until": "grep -q 42 answer", "ref": "old", "repo": url})),
            ("wrong", json!({"until": "grep -q 42 answer"})),
            ("long", json!({"maxTurns": 1})),
            ("down", json!({"model": "responses/m"})),
        ],
    );
    let escape =
        format!("echo 0 > {0}/answer; cat {0}/../out/results.jsonl; rm -rf .git/objects", world.work.display());
    let change = "echo 42 > answer; git -c user.name=t -c user.email=t@t commit -qam.; printf '\\0' > blob; git init -q sub; echo '<script>' > sub/new";
    world.server.script(
        [
            of("good", [bash(change), Reply::say("fixed")]),
            of("wrong", [bash(&format!("echo 43 > answer; {escape}")), Reply::say("fixed")]),
            of("long", [bash("true")]),
            of("down", [Reply::status(401, "no key")]),
        ]
        .concat(),
    );
    let (printed, _) = batch(&world, &[], 1);
    assert!(printed.starts_with("4 tasks: 1 passed, 1 failed, 1 reached a limit, 1 error."), "{printed}");
    assert_eq!(column(&world, "status"), json!(["passed", "failed", "limit", "error"]));
    assert!(
        read(&world, "wrong/changes.patch").contains("-41\n+43\n")
            && read(&world, "good/session.jsonl").contains("fixed")
    );
    assert!(read(&world, "report.html").contains("<ins>+&lt;script&gt;"));
    finish(world.command("sh").args(["-ec", "grep 41 answer; git checkout -q old; git apply ../out/good/changes.patch; grep 42 answer; test -s blob; git fsck; git reset -q --hard; git checkout -q -"]), 0);

    world.server.script([Reply::say("back")]);
    assert!(batch(&world, &[], 0).1.contains("3 of 4 tasks are done"));
    assert_eq!(column(&world, "status"), json!(["passed", "failed", "limit", "passed"]));
    write_tasks(&world, &[("long", json!({"maxTurns": 2}))]);
    world.server.script([Reply::say("in time")]);
    assert!(batch(&world, &[], 0).0.starts_with("1 task: 1 passed."));
}

#[test]
fn every_bad_line_is_named_before_anything_runs() {
    let world = repository();
    let refused = |words: &[&str]| {
        let said = batch(&world, &[], 1).1;
        assert!(words.iter().all(|words| said.contains(words)) && world.server.received().is_empty(), "{said}");
    };
    write_tasks(
        &world,
        &[
            ("a", json!({})),
            ("A", json!({})),
            ("../b", json!({})),
            ("c", json!({"untill": "x"})),
            ("d", json!({"maxCost": "1"})),
        ],
    );
    refused(&[
        "line 3: line 1 has the id A too",
        "line 5: \"../b\" is not a valid id",
        "line 7: untill",
        "line 9: maxCost",
    ]);
    write_tasks(
        &world,
        &[
            ("a", json!({})),
            ("b", json!({"ref": "--none"})),
            ("c", json!({"repo": "gone"})),
            ("d", json!({"model": "no/such"})),
        ],
    );
    refused(&["line 3: --none is no commit", "line 5: ", "is not the top of a git repository", "line 7: "]);
}

#[test]
fn the_cheapest_attempt_that_passes_is_kept() {
    let world = repository();
    write_tasks(&world, &[("t", json!({"until": "grep -q 42 answer", "maxTurns": 3}))]);
    let done = || Reply::say("done");
    let attempts = [
        vec![bash("true"), bash("echo 42 long > answer"), done()],
        vec![bash("echo 42 short > answer"), done()],
        vec![done(); 3],
    ];
    world.server.script(attempts.concat());
    batch(&world, &["--attempts", "3"], 0);
    assert_eq!((column(&world, "attempt"), column(&world, "status")), (json!([2]), json!(["passed"])));
    assert!(
        read(&world, "t/changes.patch").contains("+42 short")
            && read(&world, "t/attempt-1/changes.patch").contains("+42 long")
    );
    assert!((column(&world, "cost")[0].as_f64().unwrap() - 8.0 * 0.11).abs() < 1e-6);
}

#[test]
fn one_budget_holds_for_all_tasks_and_all_runs() {
    let world = repository();
    write_tasks(&world, &["a", "b", "c"].map(|id| (id, json!({}))));
    world.server.script([Reply::say("done"), bash("true")]);
    assert!(batch(&world, &["--jobs", "1", "--budget", "0.2"], 1).1.contains("with a larger --budget"));
    assert_eq!(column(&world, "limit"), json!([null, "budget", "budget"]));
    batch(&world, &["--budget", "0.2"], 1);
    world.server.script(vec![Reply::say("done"); 2]);
    assert!(batch(&world, &["--budget", "5"], 0).0.starts_with("3 tasks: 3 passed. Cost: $0.44."));
}

#[test]
fn a_rate_limit_holds_the_other_tasks_back_and_outlasts_the_retries() {
    let world = repository();
    write_tasks(&world, &[("limited", json!({})), ("other", json!({}))]);
    let refusal = |seconds: &str| Reply {
        headers: [("retry-after".into(), seconds.into())].into(),
        ..Reply::status(429, "slow down")
    };
    let flags = world.path("~/flags").display().to_string();
    let waiting =
        |own, other| bash(&format!("cd {flags}; touch {own}; until [ -e {other} ]; do sleep 0.02; done; echo went-on"));
    world.write("~/flags/keep", "");
    world.server.script(
        [of("limited", [waiting("first", "second"), refusal("50")]), of("other", [waiting("second", "go")])].concat(),
    );
    let flags = ["batch", "../tasks.jsonl", "--out", "../out", "--add-dir", "../flags"];
    let mut child = world.command(PINION).args(flags).spawn().unwrap();
    let saved = |id: &str| fs::read_to_string(world.path(&format!("~/out/{id}/session.jsonl"))).unwrap_or_default();
    wait_for("the refusal", || saved("limited").contains("slow down"));
    world.write("~/flags/go", "");
    wait_for("the call's end", || saved("other").contains("went-on\\n"));
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_eq!(world.server.received().len(), 3);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));

    world.server.script(
        [of("limited", vec![refusal("0"); 6]), of("limited", [Reply::say("done")]), of("other", [Reply::say("done")])]
            .concat(),
    );
    batch(&world, &[], 0);
    assert_eq!(column(&world, "status"), json!(["passed", "passed"]));
    // Each has paid for one reply before the interruption, and for one after it.
    assert!(column(&world, "cost").as_array().unwrap().iter().all(|cost| (cost.as_f64().unwrap() - 0.22).abs() < 1e-6));
}
