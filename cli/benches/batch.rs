//! What pinion itself takes for a batch of 500 scripted tasks, 50 at once. It needs Linux.
//! `scripts/test --release --bench batch`
//!
//! Each task runs one command, answers, and passes its check. `$PINION` can name another binary. The memory is the peak
//! of the sum of `Pss` over pinion and its descendants. The CPU time is that of the main process, and that of all with
//! git, the sandboxes and the commands.

use std::fs;
use std::time::{Duration, Instant};

use pinion_test_support::{Reply, World};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use serde_json::json;

const TASKS: usize = 500;
const TICK_MS: f64 = 10.0;

fn memory_kb(process: &str) -> u64 {
    let read = |path: String| fs::read_to_string(path).unwrap_or_default();
    let rollup = read(format!("/proc/{process}/smaps_rollup"));
    let own = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.trim_end_matches("kB").trim().parse().ok());
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(format!("{}/children", thread.path().display()))).collect();
    own.unwrap_or(0) + children.split_whitespace().map(memory_kb).sum::<u64>()
}

fn main() {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    let setup = "git init -q; echo 41 > answer; git add .; git -c user.name=t -c user.email=t@t commit -qm.";
    assert!(world.command("sh").args(["-ec", setup]).status().unwrap().success());
    let ids = || (0..TASKS).map(|number| format!("task-{number:03}"));
    let line = |id| format!("{}\n", json!({"id": id, "repo": "project", "prompt": id, "until": "grep 42 answer"}));
    world.write("~/tasks.jsonl", ids().map(line).collect::<String>());
    let replies = [Reply::call("bash", json!({"command": "sleep 1; echo 42 > answer"})), Reply::say("done")];
    world.server.script(ids().flat_map(|when| replies.clone().map(|reply| Reply { when: when.clone(), ..reply })));

    let mut command = world.command(&std::env::var("PINION").unwrap_or(env!("CARGO_BIN_EXE_pinion").into()));
    command.args(["batch", "../tasks.jsonl", "--out", "../out", "--jobs", "50", "--model", "chat/m"]);
    let (start, child) = (Instant::now(), command.stderr(std::process::Stdio::null()).spawn().unwrap());
    let (id, mut peak) = (child.id().to_string(), 0);
    // The process is not reaped yet, so that its times can still be read.
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    while waitid(WaitId::Pid(Pid::from_child(&child)), options).unwrap().is_none() {
        peak = peak.max(memory_kb(&id));
        std::thread::sleep(Duration::from_millis(500));
    }
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap();
    let ticks: Vec<f64> = stat.split(' ').skip(13).take(4).map(|field| field.parse().unwrap()).collect();
    let [own, all] = [2, 4].map(|count| ticks[..count].iter().sum::<f64>() * TICK_MS / TASKS as f64);
    print!("{}", String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout));
    println!(
        "{:.1?}, {} MB, and for each task {own:.0} ms of pinion's CPU and {all:.0} ms in all",
        start.elapsed(),
        peak / 1000
    );
}
