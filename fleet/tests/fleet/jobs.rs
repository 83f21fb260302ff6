//! How jobs are scheduled. A shell stands in for pinion, so that a job can do exactly what a test needs.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::cluster::{Cluster, FLEET};
use crate::process::{Process, count_processes, wait_for};

/// `sh batch N --supervised` runs the script `batch`, so `$1` is the job's number.
fn cluster(count: usize, script: &str) -> Cluster {
    let cluster = Cluster::start();
    cluster.write("shared/batch", script);
    for number in 0..count {
        let job = json!({"args": ["batch", number.to_string()], "cwd": cluster.shared});
        cluster.write(&format!("shared/run/{number}.json"), job);
    }
    cluster
}

fn worker(cluster: &Cluster) -> Process {
    Process::start(cluster.worker("/bin/sh".as_ref()).env("TEMPORAL_GRPC_META_TOKEN", "private"))
}

fn fleet(cluster: &Cluster, args: &str) -> Process {
    Process::start(cluster.command(FLEET, "submitter").args(args.split(' ')).args(["--temporal", &cluster.address]))
}

fn log(cluster: &Cluster) -> Vec<String> {
    cluster.read("shared/log").lines().map(Into::into).collect()
}

#[test]
fn a_job_is_given_up_after_three_failures_and_its_words_stay_out_of_temporal() {
    let script = "echo $1$TEMPORAL_GRPC_META_TOKEN >> log; seq 1000 >&2; echo last-words >&2; [ $1 = 0 ]";
    let cluster = cluster(2, script);
    cluster.write("shared/run/0.error", "from an earlier submission");
    cluster.write("shared/run/2.json", json!({"args": ["-c", "echo other >> log"], "cwd": cluster.shared}));
    cluster.write("shared/run/3.json", "{");
    let _worker = worker(&cluster);
    fleet(&cluster, "submit run --count 4 --jobs 4").finish(0);
    let mut log = log(&cluster);
    log.sort();
    assert_eq!(log, ["0", "1", "1", "1"]);
    let errors = [0, 1, 2, 3].map(|number| cluster.read(&format!("shared/run/{number}.error")));
    assert!(errors[0].is_empty() && errors[1].len() == 500 && errors[1].ends_with("last-words\n"), "{errors:?}");
    assert!(errors[2].contains("runs only") && errors[3].contains("is no job"), "{errors:?}");
    assert!(cluster.has_stored("GivenUp") && !cluster.has_stored("last-words"));
}

#[test]
fn a_run_outside_the_shared_folder_is_refused() {
    let cluster = cluster(1, "echo $1 >> log");
    fs::rename(cluster.shared.join("run"), cluster.root.join("outside")).unwrap();
    symlink("../outside", cluster.shared.join("run")).unwrap();
    let _worker = worker(&cluster);
    assert!(fleet(&cluster, "submit run --count 1 --jobs 1").finish(1).contains("--shared"));
    assert!(log(&cluster).is_empty());
}

#[test]
fn a_job_gets_what_is_left_of_the_budget_and_none_starts_without() {
    let cluster = cluster(9, r#"echo "$*" >> log; echo '{"cost": 1}'"#);
    let _worker = worker(&cluster);
    fleet(&cluster, "submit run --count 9 --jobs 1 --budget 2.5").finish(0);
    let expected = ["0 --supervised --budget 2.5", "1 --supervised --budget 1.5", "2 --supervised --budget 0.5"];
    assert_eq!(log(&cluster), expected);
}

#[test]
fn rate_limits_bring_a_run_down_to_one_job_at_a_time() {
    let cluster = cluster(6, r#"echo +$1 >> log; sleep 1; echo -$1 >> log; echo '{"rateLimited": true}'"#);
    let _worker = worker(&cluster);
    fleet(&cluster, "submit run --count 6 --jobs 3").finish(0);
    assert_eq!(log(&cluster)[6..], ["+3", "-3", "+4", "-4", "+5", "-5"]);
}

#[test]
fn a_run_waits_for_a_worker_and_one_that_is_stopped_hands_its_job_on() {
    let cluster = cluster(1, "echo began >> log; [ -e free ] || { cat; echo stopped >> log; exit 1; }");
    let submitter = fleet(&cluster, "submit run --count 1 --jobs 1");
    wait_for("the warning", || submitter.output().contains("no worker"));
    // That is more often than a job may fail.
    for round in 0..4 {
        let worker = worker(&cluster);
        wait_for("the job", || log(&cluster).len() > round * 2);
        worker.signal(Signal::TERM);
        worker.finish(0);
    }
    cluster.write("shared/free", "");
    let _worker = worker(&cluster);
    assert_eq!(submitter.finish(0).lines().count(), 1);
    assert_eq!(log(&cluster).join(" "), "began stopped ".repeat(4) + "began");
}

#[test]
fn a_job_does_not_run_twice_at_once_when_its_worker_is_only_silent() {
    let cluster = cluster(1, "echo began >> log; [ -e free ] || { touch free; cat; echo stopped >> log; exit 1; }");
    let silent = worker(&cluster);
    let submitter = fleet(&cluster, "submit run --count 1 --jobs 1");
    wait_for("the job", || cluster.shared.join("free").exists());
    silent.signal(Signal::STOP);
    let _other = worker(&cluster);
    let id = format!("pinion:{}/run", cluster.shared.display());
    wait_for("the second attempt", || {
        let pending = cluster.temporal(&["workflow", "describe", "--output", "json", "--workflow-id", &id]);
        pending.contains(r#""attempt": 2"#) && pending.contains("PENDING_ACTIVITY_STATE_STARTED")
    });
    std::thread::sleep(Duration::from_secs(1));
    silent.signal(Signal::CONT);
    submitter.finish(0);
    assert_eq!(log(&cluster), ["began", "stopped", "began"]);
}

#[test]
fn cancelling_kills_a_job_that_does_not_stop() {
    let cluster = cluster(3, "");
    let sleep = format!("sleep 900.{}", cluster.port);
    cluster.write("shared/batch", format!("echo $1 >> log; exec {sleep}"));
    assert!(fleet(&cluster, "cancel run").finish(1).contains("knows no run"));
    let _worker = worker(&cluster);
    let submitter = fleet(&cluster, "submit run --count 3 --jobs 2");
    wait_for("the jobs", || count_processes(&sleep) == 2);
    fleet(&cluster, "cancel run").finish(0);
    assert_eq!((count_processes(&sleep), log(&cluster).len()), (0, 2));
    assert!(submitter.finish(1).contains("cancelled"));
    fleet(&cluster, "cancel run").finish(0);
}

#[test]
fn a_long_run_continues_in_a_new_workflow_and_on_another_worker() {
    let cluster = cluster(3500, r#"echo $1 >> log; echo '{"cost": 1}'"#);
    let start = || Process::start(cluster.worker("/bin/sh".as_ref()).args(["--jobs", "50"]));
    let first = start();
    let submitter = fleet(&cluster, "submit run --count 3500 --jobs 50 --budget 3400");
    // The second worker has to replay a long history.
    wait_for("many jobs", || log(&cluster).len() > 1500);
    first.signal(Signal::TERM);
    first.finish(0);
    let _second = start();
    submitter.finish(0);
    let numbers: BTreeSet<usize> = log(&cluster).iter().map(|line| line.parse().unwrap()).collect();
    assert!((3400..3450).contains(&numbers.len()) && numbers.iter().copied().eq(0..numbers.len()));
    assert!(cluster.temporal(&["workflow", "list"]).contains("ContinuedAsNew"));
}

#[test]
fn a_wrong_address_or_namespace_is_explained_in_one_line() {
    let mut cluster = cluster(1, "");
    let worker = Process::start(cluster.worker("/bin/sh".as_ref()).args(["--namespace", "absent"])).finish(1);
    assert!(worker.contains("--namespace"), "{worker}");
    let unknown = fleet(&cluster, "submit run --count 1 --jobs 1 --namespace absent").finish(1);
    assert!(unknown.contains("absent") && unknown.lines().count() == 1, "{unknown}");
    cluster.server.kill();
    let down = fleet(&cluster, "submit run --count 1 --jobs 1").finish(1);
    assert!(down.contains("cannot reach Temporal") && down.lines().count() == 1, "{down}");
}
