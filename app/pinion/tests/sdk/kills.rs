//! A scripted run is killed at each of its writes, cleanly and in mid-line, and then resumed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::sync::{Arc, Mutex};

use pinion::tree::store::{JsonlStore, Lines, Listed, Log, Position, SqliteStore, Store};
use pinion::tree::{Error, Header, Link, Result};
use pinion::types::Event;
use pinion::{AgentSession, Options};
use pinion_test_support::{Reply, World, json_lines};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::rig::{bash, open, options, world};

/// Takes some writes, and then none. A run stops at a write that fails, so the store is left as a kill leaves it.
#[derive(Clone)]
struct Doom {
    writes_left: Arc<AtomicIsize>,
    /// How much of the fatal line reaches the file, in thousandths.
    torn: Option<usize>,
}

struct Doomed<T>(T, Doom);

impl Store for Doomed<Box<dyn Store>> {
    fn list(&self, workspace: Option<&Path>) -> Result<Vec<Listed>> {
        self.0.list(workspace)
    }

    fn create(&self, header: Header) -> Result<Box<dyn Log>> {
        Ok(Box::new(Doomed(self.0.create(header)?, self.1.clone())))
    }

    fn open(&self, location: &str) -> Result<Box<dyn Log>> {
        Ok(Box::new(Doomed(self.0.open(location)?, self.1.clone())))
    }

    fn read(&self, location: &str) -> Result<Box<dyn Log>> {
        self.0.read(location)
    }

    fn remove(&self, location: &str) -> Result<()> {
        self.0.remove(location)
    }

    fn import(&self, header: Header, lines: &mut Lines) -> Result<Box<dyn Log>> {
        self.0.import(header, lines)
    }
}

impl Log for Doomed<Box<dyn Log>> {
    fn header(&self) -> &Header {
        self.0.header()
    }

    fn location(&self) -> &str {
        self.0.location()
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Position, Option<Link>)) -> Result<()> {
        self.0.scan(visit)
    }

    fn read(&mut self, position: Position) -> Result<Vec<u8>> {
        self.0.read(position)
    }

    fn append(&mut self, line: &str) -> Result<Position> {
        match (self.1.writes_left.fetch_sub(1, Ordering::SeqCst), self.1.torn) {
            (1.., _) => return self.0.append(line),
            (0, Some(part)) => {
                let file = File::options().append(true).open(self.location());
                file.iter().for_each(|mut file| file.write_all(&line.as_bytes()[..line.len() * part / 1000]).unwrap());
            }
            _ => {}
        }
        Err(Error::Write { location: self.location().into(), cause: io::ErrorKind::StorageFull.into() })
    }

    fn sync(&mut self) -> Result<()> {
        self.0.sync()
    }
}

/// Calls that end out of order, a retry, a compaction between calls, and an overflow.
fn script() -> Vec<Reply> {
    let run = |name: &str, before: &str| bash(&format!("{before} echo {name} >> ran; seq 300")).calls;
    let slow = run("slow", "until grep -q quick ran; do sleep 0.01; done; sleep 0.2;");
    let mut script = vec![
        Reply { calls: [slow, run("quick", "")].concat(), ..Reply::default() },
        Reply::status(503, "down"),
        Reply { calls: run("full", ""), input_tokens: Some(190_000), ..Reply::default() },
        Reply::say("notes"),
        Reply { calls: run("last", ""), ..Reply::default() },
        Reply::status(400, "prompt is too long"),
    ];
    script.extend(vec![Reply::say("done"); 8]);
    script
}

/// Returns the messages that were accepted into a queue, or `None` if the run outlived its doom.
async fn run_doomed(world: &World, store: Box<dyn Store>, doom: Doom) -> Option<Vec<&'static str>> {
    let store = Some(Arc::new(Doomed(store, doom)) as Arc<dyn Store>);
    let session = Arc::new(AgentSession::open(Options { store, ..options(world) }).unwrap());
    let (handle, accepted) = (Arc::downgrade(&session), Arc::new(Mutex::new(Vec::new())));
    let (queued, first) = (accepted.clone(), std::sync::Once::new());
    session.agent().subscribe(Arc::new(move |events| {
        if let [Event::ToolExecutionStart { .. }] = events {
            first.call_once(|| {
                let (session, mut queued) = (handle.upgrade().unwrap(), queued.lock().unwrap());
                queued.extend(session.agent().steer("steered".into()).map(|()| "steered"));
                queued.extend(session.agent().follow_up("followed".into()).map(|()| "followed"));
            });
        }
    }));
    let error = session.prompt("the goal".into()).await.err()?.to_string();
    assert!(error.contains("Earlier entries are intact"), "{error}");
    Some(accepted.lock().unwrap().clone())
}

fn entries(session: &AgentSession) -> Vec<Value> {
    session.with_tree(|tree, _| tree.nodes().flat_map(|node| json_lines(&tree.line(node).unwrap())).collect())
}

async fn check_resumption(world: &World, queued: &[&str], case: &str) {
    let session = open(world);
    let saved = entries(&session);
    session.resume().await.unwrap();
    assert!(!session.agent().can_resume(), "{case}");
    let all = entries(&session);
    assert!(all.starts_with(&saved), "{case}");

    let messages =
        |role: &'static str| all.iter().map(|entry| &entry["message"]).filter(move |said| said["role"] == role);
    for text in ["the goal", "steered", "followed"] {
        let times = messages("user").filter(|said| said["content"][0]["text"] == text).count();
        assert!(times <= 1 && times >= usize::from(queued.contains(&text)), "{case}: {text} was said {times} times");
    }
    let ran = fs::read_to_string(world.path("ran")).unwrap_or_default();
    let calls: Vec<_> = messages("assistant")
        .flat_map(|said| said["content"].as_array().unwrap())
        .filter(|block| block["type"] == "toolCall")
        .collect();
    for name in ran.lines() {
        let is_saved = calls.iter().any(|call| call.to_string().contains(&format!("echo {name} ")));
        assert!(is_saved && ran.matches(name).count() == 1, "{case}: {name} ran twice, or before it was saved");
    }
    for call in calls {
        let results: Vec<_> = messages("toolResult").filter(|result| result["toolCallId"] == call["id"]).collect();
        let has_ended = saved.iter().any(|entry| {
            [&entry["message"], &entry["data"]["result"]].iter().any(|result| result["toolCallId"] == call["id"])
        });
        let was_open = !has_ended && saved.iter().any(|entry| entry.to_string().contains(&call["id"].to_string()));
        assert!(
            matches!(results[..], [result] if result.to_string().contains("interrupted") == was_open),
            "{case}: {results:?}"
        );
    }
    for request in world.server.received() {
        assert!(request.objection.is_none() && !request.raw.contains("pinion.run"), "{case}: {request:?}");
    }
}

async fn kill_at_every_write(store: fn(&World) -> Box<dyn Store>, mut tear: impl FnMut() -> Option<usize>) {
    for writes in 0.. {
        let world = world();
        world.configure(
            &json!({"retry": {"baseDelayMs": 1}, "compaction": {"keepRecentTokens": 400}}),
            &json!({}),
            &json!({}),
        );
        world.server.script(script());
        let doom = Doom { writes_left: Arc::new(writes.into()), torn: tear() };
        let case = format!("after {writes} writes, torn at {:?}", doom.torn);
        let Some(queued) = run_doomed(&world, store(&world), doom).await else {
            let whole = Value::from(entries(&open(&world))).to_string();
            for note in ["steer", "followUp", "finished", "retry", "overflow", "settled"] {
                assert!(whole.contains(&format!(r#""note":"{note}""#)), "the script never needs the note {note}");
            }
            return;
        };
        world.server.script(vec![Reply::say("done"); 8]);
        check_resumption(&world, &queued, &case).await;
    }
}

fn jsonl(world: &World) -> Box<dyn Store> {
    Box::new(JsonlStore::by_workspace(world.agent_dir.join("sessions")))
}

#[tokio::test]
async fn a_file_survives_a_kill_between_any_two_writes() {
    kill_at_every_write(jsonl, || None).await;
}

#[tokio::test]
async fn a_file_survives_a_kill_inside_any_write() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    // Some lines lose only their line end.
    kill_at_every_write(jsonl, || Some((1 + random.next_u32() as usize % 1200).min(1000))).await;
}

#[tokio::test]
async fn a_database_survives_a_kill_between_any_two_writes() {
    kill_at_every_write(|world| Box::new(SqliteStore::new(world.agent_dir.join("sessions/sessions.db"))), || None)
        .await;
}

#[tokio::test]
async fn the_count_of_retries_survives() {
    let world = world();
    world.server.script(vec![Reply::status(503, "down"); 9]);
    let (session, second_wait) = (open(&world), Arc::new(tokio::sync::Notify::new()));
    let heard = second_wait.clone();
    session.agent().subscribe(Arc::new(move |events| {
        if let [Event::AutoRetryStart { attempt: 2, .. }] = events {
            heard.notify_one();
        }
    }));
    tokio::select! {
        biased;
        () = second_wait.notified() => {}
        _ = session.prompt("go".into()) => panic!("the run ended before its second retry"),
    }
    drop(session);
    assert!(open(&world).resume().await.unwrap().unwrap().reply().error_message.is_some());
    assert_eq!(world.server.received().len(), 1 + 3);
}
