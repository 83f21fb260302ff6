//! A guest that traps, spins or grows fails that one call.

use pinion_runtime::Limits;
use serde_json::json;

use crate::bench::{Bench, expect, tool_with};

const TIGHT: Limits = Limits { memory_mb: 32, compute_ms: 300, hook_ms: 300 };

#[tokio::test]
async fn each_fault_fails_its_call_and_the_next_one_works() {
    let (bench, plugin) = (Bench::new(TIGHT), tool_with(&json!({"read": ["workspace"]})));
    bench.world.write("file", "");
    for (act, reason) in [
        ("panic", "The plugin unruly failed: panic: asked to panic (tests/guests/unruly-tool/src/lib.rs:"),
        ("abort", "The plugin unruly failed: wasm trap"),
        ("recurse", "call stack exhausted"),
        ("spin", "unruly failed: it ran for more than 300ms"),
        ("spin-on-imports", "pluginLimits.computeMs"),
        ("spin-on-waits", "pluginLimits.computeMs"),
        ("spin-on-progress", "more\nThe plugin unruly failed: it ran"),
        ("eat-memory", "more than 32 MiB of memory"),
        ("eat-handles", "more than 128 files"),
        ("flood-text", "more than 1 MiB of text"),
        ("bad-image", "an image that is not one of"),
    ] {
        expect(bench.act(&plugin, act, "file").await, Err(reason), act);
        expect(bench.act(&plugin, "echo", "alive").await, Ok("alive"), act);
    }
}

#[tokio::test]
async fn waiting_does_not_count_as_computing() {
    for act in ["sleep", "work-and-rest"] {
        expect(Bench::new(TIGHT).act(&tool_with(&json!({})), act, "700").await, Ok("rested"), act);
    }
}

#[tokio::test]
async fn a_spinning_call_holds_up_no_other_and_can_be_dropped() {
    let (bench, plugin) = (Bench::new(Limits { compute_ms: u64::MAX, ..TIGHT }), tool_with(&json!({})));
    tokio::select! {
        biased;
        ended = bench.act(&plugin, "spin", "") => panic!("the spin ended: {ended:?}"),
        rested = bench.act(&plugin, "sleep", "50") => expect(rested, Ok("rested"), "beside a spin"),
    }
}

#[tokio::test]
async fn a_flood_of_log_lines_is_cut_short() {
    let bench = Bench::new(Limits::default());
    expect(bench.act(&tool_with(&json!({})), "flood-log", "").await, Ok("1000"), "flood-log");
    assert_eq!(bench.notices.lock().unwrap().len(), 100);
}
