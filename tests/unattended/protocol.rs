//! Frames, and clients that misbehave.

use std::io::Write;

use pinion_serve::protocol::Frame;
use pinion_serve::wire;
use pinion_test_support::Reply;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::connections::Raw;
use super::fixture::{Served, Watcher, token, world};

#[test]
fn a_bad_frame_ends_only_its_connection() {
    let world = world();
    world.server.script([Reply::say("still here")]);
    let (_served, watcher) = (Served::start(&world, &[]), Watcher::local(&world));
    for (bytes, words) in
        [(&[0xff; 4][..], "over the limit"), (&[0, 0, 0, 1, 0xff], "CBOR"), (&[0, 0, 0, 2, 1, 1], "one value")]
    {
        let mut raw = Raw::attached(&world);
        raw.0.write_all(bytes).unwrap();
        let refusal = raw.next("refused");
        assert!(refusal["error"].as_str().unwrap().contains(words), "{refusal}");
        assert_eq!(raw.read(), json!(null));
    }
    watcher.prompt("go");
    watcher.hears("still here");
}

#[test]
fn a_frame_with_too_many_values_or_levels_is_refused_and_the_connection_goes_on() {
    let world = world();
    let _served = Served::start(&world, &[]);
    let (mut raw, many) = (Raw::attached(&world), json!(vec![json!(null); 250_000]));
    raw.send(json!({"images": many, "type": "prompt", "id": "a"}));
    let response = raw.next("response");
    assert_eq!((&response["id"], &response["command"]), (&json!("a"), &json!("prompt")));
    assert_eq!(response["error"], "The frame is over the limit of 250000 values. Send less at once.");
    raw.send(json!({"type": "list_sessions", "id": 2, "unknown": many}));
    assert_eq!(raw.next("refused")["id"], 2);
    raw.0.write_all(&[&10_000u32.to_be_bytes()[..], &[0x81; 10_000]].concat()).unwrap();
    assert_eq!(raw.next("response")["error"], "The frame is nested more than 120 levels deep. Send less at once.");
    raw.send(json!({"type": "get_state", "unknown": "x".repeat(1 << 20)}));
    assert_eq!(raw.next("response")["success"], true);
}

#[test]
fn a_hello_needs_the_token_and_the_version() {
    let world = world();
    let _served = Served::start(&world, &[]);
    for (hello, words) in [
        (json!({"type": "hello", "version": 1}), "token"),
        (json!({"type": "hello", "version": 1, "token": "guess"}), "token"),
        (json!({"type": "hello", "version": 2, "token": token(&world)}), "version 1"),
        (json!({"type": "list_sessions", "id": 1}), "hello"),
        (json!({"type": "hello", "version": 1, "token": "x".repeat(20_000)}), "limit"),
    ] {
        let mut raw = Raw::connect(&world);
        let refusal = raw.ask(hello);
        assert!(refusal["error"].as_str().unwrap().contains(words), "{refusal}");
        assert_eq!(raw.read(), json!(null));
    }
}

#[test]
fn rpcs_commands_are_sent_as_they_are() {
    let world = world();
    let _served = Served::start(&world, &[]);
    assert_eq!(Raw::greeted(&world).ask(json!({"type": "get_state"}))["error"], "Attach to a session first.");
    let mut raw = Raw::attached(&world);
    let mut ask = |command| {
        raw.send(command);
        raw.next("response")
    };
    assert_eq!(
        ask(json!({"type": "dance", "id": "a"})),
        json!({"type": "response", "id": "a", "success": false, "command": "dance", "error": "Unknown command: dance"})
    );
    assert_eq!(ask(json!({"type": "bash", "id": ["any"], "command": "echo hi"}))["data"]["output"], "hi\n");
    assert_eq!(ask(json!({"type": "get_state"}))["data"]["model"]["id"], "m");
    assert!(ask(json!({"type": "get_tree"}))["data"]["tree"].as_str().unwrap().contains("echo hi"));
}

#[test]
fn a_client_that_does_not_read_holds_up_nobody_and_then_gets_a_snapshot() {
    let world = world();
    let _served = Served::start(&world, &[]);
    let (mut stuck, mut reading) = (Raw::attached(&world), Raw::attached(&world));
    reading.send(json!({"type": "bash", "command": "head -c 40000000 /dev/zero | tr '\\0' x"}));
    assert_eq!(reading.next("response")["data"]["exitCode"], 0);
    assert_eq!(stuck.next("snapshot")["messages"][0]["role"], "bashExecution");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_change_comes_back_as_it_was_and_a_part_of_it_is_refused(seq: u64, text: String, cut: prop::sample::Index) {
        let change = json!({"type": "change", "seq": seq, "records": [{"type": "error", "error": text}, {"type": "from the future"}]});
        let body = &wire::encode(&change, usize::MAX).unwrap()[4..];
        prop_assert_eq!(json!(wire::decode::<Frame>(body).unwrap()), change);
        prop_assert!(wire::decode::<Frame>(&body[..cut.index(body.len())]).is_err());
    }
}
