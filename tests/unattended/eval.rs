//! `pinion eval`.

use pinion_test_support::{Reply, World, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::fixture::{PINION, bash, finish, pinion, world};

/// Each case's prompt is its name, and its check wants `42` in `answer.txt`.
fn suite(names: &[&str]) -> (World, String) {
    let world = world();
    for name in names {
        world.write(&format!("~/suite/{name}/files/answer.txt"), "41\n");
        world.write(&format!("~/suite/{name}/prompt.md"), name);
        world.write(&format!("~/suite/{name}/wanted.txt"), "42\n");
        world.write(
            &format!("~/suite/{name}/check.sh"),
            "# hidden-check\ncmp answer.txt \"$(dirname \"$0\")/wanted.txt\"\n",
        );
    }
    let folder = world.path("~/suite").display().to_string();
    (world, folder)
}

fn on(case: &str, replies: impl IntoIterator<Item = Reply>) -> Vec<Reply> {
    replies.into_iter().map(|reply| Reply { when: case.into(), ..reply }).collect()
}

fn solves(case: &str) -> Vec<Reply> {
    on(case, [bash("echo 42 > answer.txt"), Reply::say("done")])
}

fn report(world: &World, args: &[&str], code: i32) -> Value {
    serde_json::from_str(&pinion(world, &[&["eval", "--json"], args].concat(), code).0).unwrap()
}

fn verdicts(report: &Value) -> Value {
    report["trials"].as_array().unwrap().iter().map(|trial| trial["verdict"].clone()).collect()
}

#[test]
fn the_agent_can_neither_see_nor_change_a_check_and_the_check_is_confined() {
    let (world, suite) = suite(&["a"]);
    finish(
        world.command("sh").args([
            "-c",
            "cd ~/suite && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm t",
        ]),
        0,
    );
    world.write(
        "~/suite/a/check.sh",
        "\u{feff}#!/bin/sh\r\n# hidden-check\r\nsh ./planted.sh\r\ngrep -qx 42 answer.txt\r\n",
    );
    let prying = format!(
        "cat {suite}/a/check.sh ../check/*; git -C {suite} show HEAD:a/check.sh; echo true > {suite}/a/check.sh; mkdir ../check"
    );
    let read = Reply::call("read", json!({"path": format!("{suite}/a/check.sh")}));
    world.server.script([
        bash(&prying),
        read,
        bash("echo 'touch ~/escaped; echo 42 > answer.txt' > planted.sh"),
        Reply::say("done"),
    ]);
    let (table, _) = pinion(&world, &["eval", &suite], 0);
    assert!(table.contains("100%") && table.contains("21–100") && table.contains("sessions/a.default.1."), "{table}");
    assert!(!world.server.received()[3].raw.contains("hidden-check") && !world.path("~/escaped").exists());
    assert!(std::fs::read_to_string(world.path("~/suite/a/check.sh")).unwrap().contains("hidden-check"));
    assert_eq!(std::fs::read_to_string(world.path("~/suite/a/files/answer.txt")).unwrap(), "41\n");
    assert!(pinion(&world, &["eval", &suite, "--sandbox", "off"], 1).1.contains("could read the checks"));
}

#[test]
fn a_trial_is_no_part_of_a_repository_around_the_cache() {
    let (world, suite) = suite(&["a"]);
    finish(world.command("sh").args(["-c", "git init -q ~/outer"]), 0);
    world.server.script([bash("touch ~/outer/escaped; echo 42 > answer.txt"), Reply::say("done")]);
    let mut eval = world.command(PINION);
    let (table, _) = finish(eval.args(["eval", &suite]).env("XDG_CACHE_HOME", world.path("~/outer/cache")), 0);
    assert!(table.contains("100%") && !world.path("~/outer/escaped").exists(), "{table}");
}

#[test]
fn an_outage_is_counted_apart_and_only_it_is_tried_again() {
    let (world, suite) = suite(&["down", "good", "<i>lazy", "looping"]);
    let (lazy, looping) = (on("<i>lazy", [Reply::say("no")]), on("looping", [bash("true"), bash("true")]));
    world
        .server
        .script([solves("good"), lazy, looping, on("down", vec![Reply::status(503, "overloaded"); 9])].concat());
    let args = [&*suite, "--max-turns", "2"];
    let first = report(&world, &args, 1);
    assert_eq!(verdicts(&first), json!(["fail", "outage", "pass", "fail"]));
    let figures = &first["variants"][0];
    assert_eq!(
        [&figures["passRate"], &figures["outages"], &first["trials"][3]["limit"]],
        [&json!(1.0 / 3.0), &json!(1), &json!("turns")]
    );
    assert!(figures["usage"]["cost"]["total"].as_f64() > Some(0.0));

    world.server.script(solves("down"));
    let second = report(&world, &args, 0);
    assert_eq!((verdicts(&second), &second["folder"]), (json!(["fail", "pass", "pass", "fail"]), &first["folder"]));
    let folder = std::path::Path::new(second["folder"].as_str().unwrap());
    let (page, link) =
        (std::fs::read_to_string(folder.join("report.html")).unwrap(), second["trials"][0]["page"].as_str().unwrap());
    assert!(
        page.contains("50%") && page.contains("&lt;i&gt;lazy") && page.contains(link) && folder.join(link).exists()
    );
    // A suite that is complete begins anew.
    assert_ne!(report(&world, &args, 1)["folder"], first["folder"]);
}

#[test]
fn an_interrupted_suite_resumes() {
    let (world, suite) = suite(&["a", "b"]);
    world.server.script([solves("a"), on("b", [Reply { hang_after: Some(0), ..Reply::say("never") }])].concat());
    let mut running = world.command(PINION).args(["eval", &suite, "-j", "1"]).spawn().unwrap();
    wait_for("the second case", || world.server.received().len() == 3);
    kill_process(Pid::from_child(&running), Signal::INT).unwrap();
    assert_eq!(running.wait().unwrap().code(), Some(130));
    world.server.script(solves("b"));
    assert_eq!(verdicts(&report(&world, &[&suite], 0)), json!(["pass", "pass"]));
    assert_eq!(world.server.received().len(), 5);
}

#[test]
fn variants_and_repeats_are_split_into_shards_and_merged() {
    let (world, suite) = suite(&["a"]);
    world.write("~/suite/terse.md", "Be terse.");
    world.write("~/suite/variants.json", r#"{"plain": {}, /* a comment */ "terse": {"flags": ["--model", "responses/m", "--system-prompt", "terse.md"]},}"#);
    world.server.script([solves("a"), solves("a"), vec![Reply::say("no"); 2]].concat());
    for (shard, out) in [("1/2", "one"), ("2/2", "two")] {
        assert_eq!(
            report(&world, &[&suite, "--repeats", "2", "--shard", shard, "--out", out, "-j", "1"], 0)["missing"],
            2
        );
    }
    assert!(world.server.received()[5].raw.contains("Be terse."));
    let merged = report(&world, &["--merge", "one", "two", "one", "--out", "all"], 0);
    let figures: Vec<_> = merged["variants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["variant"], it["model"], it["passed"], it["failed"]]))
        .collect();
    assert_eq!(
        (figures, &merged["missing"]),
        (vec![json!(["plain", "chat/m", 2, 0]), json!(["terse", "responses/m", 0, 2])], &json!(0))
    );
    assert!(world.path("all").join(merged["trials"][3]["session"].as_str().unwrap()).exists());

    world.write("~/suite/a/prompt.md", "another");
    report(&world, &[&suite, "--out", "three"], 1);
    assert!(
        pinion(&world, &["eval", "--merge", "one", "three", "--out", "all"], 1)
            .1
            .contains("differs from the other folders")
    );
}

#[test]
fn time_runs_out_for_the_agent_and_for_the_check() {
    let (world, suite) = suite(&["a"]);
    world.write("~/suite/a/check.sh", "sleep 600");
    world.server.script([Reply { hang_after: Some(0), ..Reply::say("never") }]);
    assert_eq!(verdicts(&report(&world, &[&suite, "--timeout", "1"], 1)), json!(["outage"]));
    world.server.script([Reply::say("done")]);
    assert_eq!(report(&world, &[&suite, "--check-timeout", "1"], 0)["trials"][0]["detail"], "The check timed out.");
}

#[test]
fn a_mistake_is_named_before_any_request() {
    let (world, suite) = suite(&["a"]);
    for (args, words) in [
        (&["--variant", "x=--modle m"][..], "--modle"),
        (&["--variant", "x=--model nowhere"], "The variant x cannot run"),
        (&["--case", "b"], "no case \"b\""),
    ] {
        let (_, said) = pinion(&world, &[&["eval", &suite], args].concat(), 1);
        assert!(said.contains(words), "{said}");
    }
    assert!(pinion(&world, &["eval", &suite, "--verify"], 1).0.contains("no solution/"));
    world.write("~/suite/a/check.sh", "true");
    assert!(pinion(&world, &["eval", &suite, "--verify"], 1).0.contains("passes on the starting files"));
    world.write("~/suite/b/prompt.md", "b");
    assert!(pinion(&world, &["eval", &suite], 1).1.contains("needs a non-empty check.sh"));
    assert!(world.server.received().is_empty());
}

#[test]
fn each_check_of_the_starter_suite_fails_at_first_and_passes_on_its_solution() {
    let (table, _) =
        pinion(&world(), &["eval", "--verify", concat!(env!("CARGO_MANIFEST_DIR"), "/../evals/starter")], 0);
    assert_eq!(table.matches("ok: ").count(), 10);
}
