//! Steering, follow-ups and aborts.

use std::sync::{Arc, Mutex};

use pinion_agent::{Error, QueueMode};
use pinion_types::Event;
use serde_json::json;

use crate::fakes::Rig;

fn queue_two_of_each(rig: &Rig) {
    rig.once(
        |event| matches!(event, Event::ToolExecutionStart { .. }),
        |agent| {
            agent.follow_up("later 1".into()).unwrap();
            agent.follow_up("later 2".into()).unwrap();
            agent.steer("now 1".into()).unwrap();
            agent.steer("now 2".into()).unwrap();
        },
    );
}

#[tokio::test]
async fn steering_enters_after_the_turn_and_follow_ups_at_the_end() {
    let rig = Rig::new(vec![vec![json!({})], vec![], vec![json!({})]]);
    queue_two_of_each(&rig);
    let sizes = Arc::new(Mutex::new(Vec::new()));
    let heard = sizes.clone();
    rig.agent.subscribe(Arc::new(move |events| {
        if let [Event::QueueUpdate { steering, follow_up }] = events {
            heard.lock().unwrap().push((steering.len(), follow_up.len()));
        }
    }));
    rig.agent.prompt("go".into()).await.unwrap();
    let expected = [
        ["user: go", "ToolUse", "result: {}"].as_slice(),
        &["user: now 1", "Stop"],
        &["user: now 2", "ToolUse", "result: {}", "Stop"],
        &["user: later 1", "Stop", "user: later 2", "Stop"],
    ];
    assert_eq!(rig.story(), expected.concat());
    assert_eq!(*sizes.lock().unwrap(), [(0, 1), (0, 2), (1, 2), (2, 2), (1, 2), (0, 2), (0, 1), (0, 0)]);
}

#[tokio::test]
async fn a_queue_can_be_taken_all_at_once() {
    let rig = Rig::new(vec![vec![json!({})]]);
    rig.agent.configure(|setup| (setup.steering_mode, setup.follow_up_mode) = (QueueMode::All, QueueMode::All));
    queue_two_of_each(&rig);
    rig.agent.prompt("go".into()).await.unwrap();
    assert_eq!(rig.story()[3..], ["user: now 1", "user: now 2", "Stop", "user: later 1", "user: later 2", "Stop"]);
}

#[tokio::test]
async fn an_abort_answers_every_call_and_keeps_the_queues() {
    let rig = Rig::new(vec![vec![json!({"n": 1}), json!({"hang": true, "key": "k"}), json!({"key": "k"})]]);
    queue_two_of_each(&rig);
    rig.once(|event| matches!(event, Event::ToolExecutionUpdate { .. }), |agent| agent.abort());
    assert!(rig.agent.prompt("go".into()).await.unwrap().aborted);
    let expected = [
        r#"result: {"n":1}"#,
        "error: partly\nThe user aborted this call before it finished.",
        "error: This call did not run: the user aborted the run.",
    ];
    assert_eq!(rig.story()[2..], expected);
    let (steering, follow_up) = rig.agent.clear_queues().unwrap();
    assert_eq!((steering.len(), follow_up.len()), (2, 2));
    assert!(!rig.agent.prompt("again".into()).await.unwrap().aborted);
}

#[tokio::test]
async fn one_run_at_a_time() {
    let rig = Rig::new(vec![vec![json!({"hang": true})]]);
    let mut first = Box::pin(rig.agent.prompt("go".into()));
    assert!(futures::poll!(&mut first).is_pending());
    assert!(matches!(rig.agent.prompt("too".into()).await, Err(Error::Busy)));
    drop(first);
    assert!(rig.agent.prompt("now".into()).await.is_ok());
}
