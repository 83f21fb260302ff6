//! What each further session on one engine costs in memory. `cargo bench -p pinion --bench sessions`
//!
//! The sessions run in a second process, so that the scripted model is not counted. It needs Linux.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use pinion::types::Event;
use pinion::{AgentSession, Engine, Options};
use pinion_test_support::{Reply, World, megabytes};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

const SESSIONS: usize = 200;
const INSIDE: &str = "PINION_BENCH_INSIDE";

fn main() {
    if std::env::var_os(INSIDE).is_some() {
        return tokio::runtime::Runtime::new().unwrap().block_on(measure());
    }
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    (0..SESSIONS).for_each(|n| world.write(&format!("{n}/notes.txt"), "A line of notes.\n".repeat(250)));
    let text = "A sentence of the answer. ".repeat(40);
    let replies = [
        Reply::call("read", json!({"path": "notes.txt"})),
        Reply::call("bash", json!({"command": "wc -l notes.txt"})),
        Reply::say(&text),
        Reply { hang_after: Some(50), ..Reply::say(&text) },
    ];
    // The first run fills the cache of compiled code, whose compiler would swell the first session's share.
    for is_shown in [false, true] {
        world
            .server
            .script((0..SESSIONS).flat_map(|n| replies.clone().map(|reply| Reply { when: format!("{n}:"), ..reply })));
        let mut inside = world.command(std::env::current_exe().unwrap().to_str().unwrap());
        inside
            .env(INSIDE, "1")
            .stdout(if is_shown { Stdio::inherit() } else { Stdio::null() })
            .stderr(Stdio::inherit());
        assert!(inside.status().unwrap().success() || !is_shown);
    }
}

/// Each session reads a file, runs a command and answers. Then it is asked again, and stays in the middle of that reply.
async fn measure() {
    let options = Options { model: Some("chat/m".into()), ..Options::new(".") };
    let (options, streaming) =
        (Options { engine: Some(Engine::new(&options)), ..options }, Arc::new(Semaphore::new(0)));
    let (mut running, mut sizes, start) = (JoinSet::new(), Vec::new(), Instant::now());
    for numbers in [0..1, 1..SESSIONS] {
        for n in numbers.clone() {
            running.spawn(converse(
                n,
                Options { workspace: n.to_string().into(), ..options.clone() },
                streaming.clone(),
            ));
        }
        tokio::select! {
            all = streaming.acquire_many(numbers.len() as u32) => all.unwrap().forget(),
            ended = running.join_next() => panic!("a session ended: {ended:?}"),
        }
        sizes.push([
            megabytes("/proc/self/status", "VmRSS:"),
            megabytes("/proc/self/status", "VmHWM:"),
            descendants("self"),
        ]);
    }
    println!(
        "{SESSIONS} sessions were all streaming after {:.1?}.\n{:24} {:>8} {:>8} {:>8}",
        start.elapsed(),
        "MB",
        1,
        SESSIONS,
        "each"
    );
    let each = |row: usize| (sizes[1][row] - sizes[0][row]) / (SESSIONS - 1) as f64;
    for (row, name) in ["resident", "peak", "sandboxes (PSS)"].into_iter().enumerate() {
        println!("{name:24} {:8.1} {:8.1} {:8.2}", sizes[0][row], sizes[1][row], each(row));
    }
    assert!(each(1) <= 2.0, "a session takes more than 2 MB");
}

async fn converse(n: usize, options: Options, streaming: Arc<Semaphore>) {
    let session = AgentSession::open(options).unwrap();
    let outcome = session.prompt(format!("{n}: Count the lines.").as_str().into()).await.unwrap();
    assert!(!outcome.is_cut_short() && json!(session.messages()).to_string().contains("250 notes.txt"));
    let once = std::sync::Once::new();
    session.agent().subscribe(Arc::new(move |events| {
        if let [Event::MessageUpdate { .. }, ..] = events {
            once.call_once(|| streaming.add_permits(1));
        }
    }));
    session.prompt("Go on.".into()).await.unwrap();
}

fn descendants(process: &str) -> f64 {
    let threads = Path::new("/proc").join(process).join("task").read_dir().into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    children
        .split_whitespace()
        .map(|child| megabytes(format!("/proc/{child}/smaps_rollup"), "Pss:") + descendants(child))
        .sum()
}
