//! `pinion batch` and `pinion eval` on a fleet, with the real pinion.

use std::time::Duration;

use serde_json::{Value, json};

use crate::cluster::{Cluster, program};
use crate::model::{self, KEY};
use crate::process::{Process, count_processes, wait_for};

const SOLUTION: &str = "echo 42 > answer.txt";
const CHECK: &str = "grep -qx 42 answer.txt";

fn cluster() -> Cluster {
    let cluster = Cluster::start();
    let models = model::start();
    for user in ["worker", "submitter"] {
        cluster.write(&format!("{user}/.pinion/models.json"), &models);
        let settings = json!({"defaultProvider": "scripted", "defaultModel": "m"});
        cluster.write(&format!("{user}/.pinion/settings.json"), settings);
    }
    cluster.write("shared/repo/answer.txt", "41\n");
    let commit = "cd repo && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm t";
    Process::start(cluster.command("sh", "submitter").args(["-c", commit])).finish(0);
    cluster
}

fn write_tasks(cluster: &Cluster, count: usize, command: &str) {
    let (repo, prompt) = (cluster.shared.join("repo"), format!("Private words: <<{command}>>"));
    let line = |number| json!({"id": format!("t{number:03}"), "repo": repo, "prompt": prompt, "until": CHECK});
    cluster.write("shared/tasks.jsonl", (0..count).map(|number| format!("{}\n", line(number))).collect::<String>());
}

/// Only workers have the key.
fn worker(cluster: &Cluster) -> Process {
    Process::start(cluster.worker(&program("PINION")).env("SCRIPTED_KEY", KEY))
}

fn pinion(cluster: &Cluster, args: &str) -> Process {
    let mut command = cluster.command(program("PINION"), "submitter");
    Process::start(command.args(args.split(' ')).args(["--out", "out", "--temporal", &cluster.address]))
}

fn rows(cluster: &Cluster) -> Vec<Value> {
    let text = cluster.read("shared/out/results.jsonl");
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn assert_each_passed_once(cluster: &Cluster, count: usize) {
    let rows = rows(cluster);
    assert_eq!(rows.iter().find(|row| row["status"] != "passed"), None);
    let mut ids: Vec<_> = rows.iter().map(|row| row["id"].as_str().unwrap()).collect();
    ids.sort();
    assert_eq!(ids, (0..count).map(|number| format!("t{number:03}")).collect::<Vec<_>>());
    for id in ids {
        assert!(cluster.read(&format!("shared/out/{id}/changes.patch")).contains("+42"), "{id} has no patch");
    }
}

#[test]
fn each_of_200_tasks_has_one_row_although_a_worker_and_the_server_are_killed() {
    let mut cluster = cluster();
    // The pause makes sure that the worker is killed in the middle of jobs.
    write_tasks(&cluster, 200, &format!("sleep 1; {SOLUTION}"));
    let mut workers = [(); 3].map(|()| worker(&cluster));
    let mut submitter = pinion(&cluster, "batch tasks.jsonl --jobs 12");
    submitter.run_until("50 rows", || rows(&cluster).len() >= 50);
    workers[0].kill();
    submitter.run_until("100 rows", || rows(&cluster).len() >= 100);
    cluster.server.kill();
    // That is longer than the SDK tries to deliver a result.
    std::thread::sleep(Duration::from_secs(15));
    assert!(rows(&cluster).len() < 200);
    cluster.restart();
    submitter.finish(0);
    assert_each_passed_once(&cluster, 200);
    assert!(!workers[1].has_ended() && !workers[2].has_ended());
    assert!(cluster.has_stored("rateLimited") && cluster.has_stored("Heartbeat timeout"));
    assert!(![KEY, "Private words", "answer.txt"].iter().any(|text| cluster.has_stored(text)));
}

#[test]
fn a_run_goes_on_without_its_submitter_who_can_come_back() {
    let cluster = cluster();
    write_tasks(&cluster, 16, &format!("sleep 1; {SOLUTION}"));
    let _worker = worker(&cluster);
    let mut submitter = pinion(&cluster, "batch tasks.jsonl --jobs 2");
    submitter.run_until("2 rows", || rows(&cluster).len() >= 2);
    submitter.kill();
    wait_for("a later task", || cluster.shared.join("out/.fleet/8.out").exists());
    pinion(&cluster, "batch tasks.jsonl --jobs 2").finish(0);
    assert_each_passed_once(&cluster, 16);
}

#[test]
fn cancelling_ends_the_commands_and_killed_processes_leave_nothing_behind() {
    let cluster = cluster();
    let sleep = format!("sleep 900.{}", cluster.port);
    write_tasks(&cluster, 5, &sleep);
    let mut worker = worker(&cluster);
    let mut submitter = pinion(&cluster, "batch tasks.jsonl --jobs 3");
    submitter.run_until("the commands", || count_processes(&sleep) == 3);
    pinion(&cluster, "batch tasks.jsonl --jobs 3 --cancel").finish(0);
    assert_eq!(count_processes(&sleep), 0);
    wait_for("the submitter to end", || submitter.has_ended());

    let mut submitter = pinion(&cluster, "batch tasks.jsonl --jobs 3");
    submitter.run_until("the second start", || count_processes(&sleep) == 3);
    worker.kill();
    wait_for("the commands to end", || count_processes(&sleep) == 0);

    let helper = format!("pinion-fleet submit --temporal {}", cluster.address);
    assert_eq!(count_processes(&helper), 1);
    submitter.kill();
    wait_for("the submitter's helper to end", || count_processes(&helper) == 0);
}

#[test]
fn an_eval_runs_on_the_fleet() {
    let cluster = cluster();
    for (case, command) in [("solved", SOLUTION), ("unsolved", "true")] {
        cluster.write(&format!("shared/suite/{case}/files/answer.txt"), "41\n");
        cluster.write(&format!("shared/suite/{case}/prompt.md"), format!("<<{command}>>"));
        cluster.write(&format!("shared/suite/{case}/check.sh"), CHECK);
    }
    let _workers = [(); 2].map(|()| worker(&cluster));
    let table = pinion(&cluster, "eval suite --repeats 2").finish(0);
    let mut verdicts: Vec<_> = rows(&cluster).iter().map(|row| row["verdict"].as_str().unwrap().to_owned()).collect();
    verdicts.sort();
    assert_eq!(verdicts, ["fail", "fail", "pass", "pass"], "{table}");
}
