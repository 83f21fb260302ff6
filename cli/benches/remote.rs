//! How many round trips a remote adds to a call and to a start, through a real sshd with 50 ms of delay.
//! `scripts/test --release --bench remote`
//!
//! Each figure is the median time with the delay, less the median time at home, in round trips. For the start, the
//! time that `ssh box true` takes is left out. `$PINION` can name another binary.

use std::process::Command;
use std::time::{Duration, Instant};

use pinion_test_support::{Reply, Rpc, Sshd, World};
use serde_json::{Value, json};

const ROUND_TRIP: Duration = Duration::from_millis(50);
const RUNS: usize = 9;
/// A model takes longer than this for a turn, and what the last call has looked up is forgotten by then.
const PAUSE: Duration = Duration::from_millis(300);

fn median(mut once: impl FnMut(usize) -> Duration) -> f64 {
    let mut times: Vec<_> = (0..=RUNS).map(&mut once).skip(1).collect();
    times.sort();
    times[RUNS / 2].as_secs_f64()
}

fn pinion(world: &World, is_remote: bool) -> Command {
    let mut command = world.command(&std::env::var("PINION").unwrap_or(env!("CARGO_BIN_EXE_pinion").into()));
    command.args(["--model", "chat/m", "--tools", "read,edit,grep,bash"]);
    command.args(is_remote.then(|| format!("--remote=box:{}", world.work.display())));
    command
}

fn arguments(tool: &str, run: usize) -> Value {
    match tool {
        "read" => json!({"path": format!("src/0/{run}.txt")}),
        "edit" => json!({"path": format!("src/0/{run}.txt"), "edits": [{"oldText": "end", "newText": "+end"}]}),
        "grep" => json!({"pattern": "file 7 "}),
        _ => json!({"command": "true"}),
    }
}

/// The time of a whole prompt with one call, so that the snapshot before it and the checks after it count too.
fn prompt(world: &World, tool: &str, is_remote: bool) -> [f64; 2] {
    let (mut rpc, mut calls) = (Rpc::start(&mut pinion(world, is_remote)), Vec::new());
    let whole = median(|run| {
        world.server.script([Reply::call(tool, arguments(tool, run)), Reply::say("done")]);
        std::thread::sleep(PAUSE);
        let start = Instant::now();
        rpc.send(json!({"type": "prompt", "message": "go"}));
        rpc.next("type", "tool_execution_start");
        let called = Instant::now();
        assert_eq!(rpc.next("type", "tool_execution_end")["isError"], false);
        calls.push(called.elapsed());
        rpc.next("type", "agent_settled");
        start.elapsed()
    });
    rpc.hang_up();
    [median(|run| calls[run]), whole]
}

/// The time until the model has the first request.
fn start(world: &World, is_remote: bool) -> f64 {
    median(|_| {
        world.server.script([Reply::say("done")]);
        let (start, mut rpc) = (Instant::now(), Rpc::start(&mut pinion(world, is_remote)));
        rpc.send(json!({"type": "prompt", "message": "go"}));
        rpc.next("type", "message_update");
        let time = start.elapsed();
        rpc.hang_up();
        time
    })
}

fn main() {
    for files in [100, 20_000] {
        let mut world = World::new(env!("CARGO_TARGET_TMPDIR"));
        (0..files)
            .for_each(|at| world.write(&format!("src/{}/{}.txt", at / 100, at % 100), format!("file {at} end\n")));
        assert!(world.command("git").args(["init", "-q"]).status().unwrap().success());
        let sshd = Sshd::start(&mut world);
        start(&world, true);
        sshd.set_delay(ROUND_TRIP);
        let trips = |seconds: f64| seconds / ROUND_TRIP.as_secs_f64();
        println!("{files} files");
        for tool in ["read", "edit", "grep", "bash"] {
            let [far, home] = [true, false].map(|is_remote| prompt(&world, tool, is_remote));
            let [call, whole] = [0, 1].map(|at| trips(far[at] - home[at]));
            println!("  {tool}: {call:.1} more round trips for the call, and {whole:.1} for its whole prompt");
        }
        let login = median(|_| {
            let start = Instant::now();
            assert!(world.command("ssh").args(["box", "true"]).status().unwrap().success());
            start.elapsed()
        });
        println!("  warm start: {:.1} after the login", trips(start(&world, true) - login - start(&world, false)));
    }
}
