//! 200 sessions that all stream, each with two clients: how late events come, and what the server takes in memory.
//! `cargo bench -p pinion-serve --bench clients`
//!
//! The server is a second process: the binary `$PINION`, or else this one.
//! The model writes the time into each piece of text, so a delay covers all of the way:
//! HTTP, the provider plugin, the loop, the journal, the socket and the client's decoding. It needs Linux.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pinion::types::{Event, ReplyUpdate};
use pinion_rpc::{Command, Record};
use pinion_serve::{Address, Client, Server, Target, Update};
use pinion_test_support::{World, megabytes, read_request, wait_for};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::sync::{Barrier, Semaphore};

const SESSIONS: usize = 200;
const DELTAS: u32 = 400;
/// 20 pieces a second in each session.
const PAUSE: Duration = Duration::from_millis(50);
const INSIDE: &str = "PINION_BENCH_INSIDE";

#[derive(Default)]
struct Heard {
    delays: Vec<Duration>,
    snapshots: usize,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: limit.maximum, ..limit },
    )?;
    if std::env::var_os(INSIDE).is_some() {
        let options = pinion::Options { model: Some("chat/m".into()), watch: true, ..pinion::Options::new(".") };
        Server::bind(options)?.run(std::future::pending::<()>()).await;
    }
    // The first run fills the cache of compiled code, whose compiler would swell the figures.
    measure(1).await?;
    println!("{}\n{}", measure(1).await?, measure(SESSIONS).await?);
    Ok(())
}

async fn measure(sessions: usize) -> anyhow::Result<String> {
    let (world, clock) = (World::new(env!("CARGO_TARGET_TMPDIR")), Instant::now());
    let deltas = if sessions == 1 { DELTAS / 10 } else { DELTAS };
    world.configure(&json!({}), &json!({"baseUrl": start_model(sessions, deltas, clock)?}), &json!({}));
    let program = std::env::var_os("PINION").map_or_else(std::env::current_exe, std::path::absolute)?;
    let mut serve = world.command(&program.to_string_lossy());
    let mut server = serve.args(["serve", "--model", "chat/m"]).env(INSIDE, "1").stderr(Stdio::inherit()).spawn()?;
    let folder = world.agent_dir.join("server");
    wait_for("the server", || folder.join("socket").exists());

    let (heard, settled, mut clients) = (Arc::<Mutex<Heard>>::default(), Arc::new(Semaphore::new(0)), Vec::new());
    for number in 0..sessions * 2 {
        let (heard, settled, name) = (heard.clone(), settled.clone(), (number / 2).to_string());
        world.write(&format!("{name}/notes.txt"), "");
        let client = Client::connect(Address::Local(folder.clone())).await?;
        client
            .attach(Target::latest_in(world.path(&name)), move |update| hear(update, &heard, &settled, clock))
            .await?;
        clients.push(client);
    }
    futures::future::try_join_all(clients.iter().step_by(2).map(|client| client.send(Command::prompt("go")))).await?;
    settled.acquire_many(clients.len() as u32).await?.forget();
    let peak = megabytes(format!("/proc/{}/status", server.id()), "VmHWM:");
    server.kill().and_then(|()| server.wait())?;

    let Heard { mut delays, snapshots } = std::mem::take(&mut *heard.lock().unwrap());
    anyhow::ensure!(
        delays.len() == clients.len() * deltas as usize && snapshots == clients.len(),
        "a client missed events"
    );
    delays.sort();
    let [median, high, most] = [500, 990, 1000].map(|per_mille| delays[(delays.len() - 1) * per_mille / 1000]);
    Ok(format!(
        "{sessions:3} sessions, {:3} clients, {:6} events: delay {median:.1?} (median), {high:.1?} (99%), {most:.1?} (most); peak {peak:.0} MB",
        clients.len(),
        delays.len()
    ))
}

fn hear(update: Update, heard: &Mutex<Heard>, settled: &Semaphore, clock: Instant) {
    let (now, mut heard) = (clock.elapsed(), heard.lock().unwrap());
    heard.snapshots += usize::from(matches!(update, Update::Snapshot(_)));
    let Update::Change { records, .. } = update else { return };
    for record in records {
        match record {
            Record::Event(Event::MessageUpdate {
                assistant_message_event: ReplyUpdate::TextDelta { delta, .. },
                ..
            }) => {
                heard
                    .delays
                    .extend(delta.split_whitespace().map(|sent| now - Duration::from_micros(sent.parse().unwrap())));
            }
            Record::Event(Event::AgentSettled { .. }) => settled.add_permits(1),
            _ => {}
        }
    }
}

/// It begins all replies once it has all requests, spread over one pause. Returns its URL.
fn start_model(sessions: usize, deltas: u32, clock: Instant) -> std::io::Result<String> {
    let (listener, all_there) = (std::net::TcpListener::bind("127.0.0.1:0")?, Arc::new(Barrier::new(sessions)));
    let (url, runtime) = (format!("http://{}/v1", listener.local_addr()?), tokio::runtime::Handle::current());
    let chunk =
        |delta, end| format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": end}]}));
    std::thread::spawn(move || {
        for (number, stream) in (0..sessions as u32).zip(listener.incoming().flatten()) {
            read_request(&mut std::io::BufReader::new(&stream)).unwrap();
            let all_there = all_there.clone();
            runtime.spawn(async move {
                stream.set_nonblocking(true).and(stream.set_nodelay(true))?;
                let mut stream = tokio::net::TcpStream::from_std(stream)?;
                stream
                    .write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")
                    .await?;
                all_there.wait().await;
                let mut ticks =
                    tokio::time::interval_at(tokio::time::Instant::now() + PAUSE * number / sessions as u32, PAUSE);
                for _ in 0..deltas {
                    ticks.tick().await;
                    let text = format!("{} ", clock.elapsed().as_micros());
                    stream.write_all(chunk(json!({"content": text}), json!(null)).as_bytes()).await?;
                }
                stream.write_all((chunk(json!({}), json!("stop")) + "data: [DONE]\n\n").as_bytes()).await
            });
        }
    });
    Ok(url)
}
