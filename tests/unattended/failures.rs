//! The connection, the server or a session dies in the middle of a run.

use std::sync::atomic::Ordering;

use pinion::agent::tool_fn;
use pinion::types::ToolOutput;
use pinion_rpc::Command;
use pinion_rpc::answer::{Answer, Disposition};
use pinion_serve::{Address, Server, Target, Update};
use pinion_test_support::{Reply, wait_for};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::connections::Relay;
use super::fixture::{Served, Watcher, await_file, bash, blocking_call, listed, prompts_saved, world};

const LISTEN: [&str; 2] = ["--listen", "127.0.0.1:0"];

#[test]
fn after_a_dropped_connection_the_changes_go_on_with_no_gap_or_repeat() {
    let world = world();
    world.server.script([blocking_call(), Reply::say("finished alone")]);
    let served = Served::start(&world, &LISTEN);
    let (relay, address) = Relay::to(&world, served.port);
    let watcher = Watcher::attach(address, Target::new_in(&world.work));
    watcher.prompt("go");
    let steady = Watcher::local(&world);
    await_file(&world, "started");
    relay.cut();
    world.write("go", "");
    steady.hears("agent_settled");
    relay.restore(served.port);
    watcher.hears("agent_settled");

    let ends = watcher.records().into_iter().filter(|record| record["type"] == "message_end");
    let roles: Value = ends.map(|record| record["message"]["role"].clone()).collect();
    assert_eq!(roles, json!(["system", "user", "assistant", "toolResult", "assistant"]));
    assert_eq!(watcher.snapshots().len(), 1);
}

#[test]
fn a_prompt_whose_answer_was_lost_runs_once_even_across_a_restart() {
    for restarts in [false, true] {
        let world = world();
        world.server.script([Reply::say("first"), Reply::say("second")]);
        let mut served = Served::start(&world, &LISTEN);
        let (relay, address) = Relay::to(&world, served.port);
        let watcher = Watcher::attach(address, Target::new_in(&world.work));
        relay.drops_replies.store(true, Ordering::SeqCst);
        let unanswered = watcher.client.send(Command::prompt("once"));
        wait_for("the run", || json!(world.session()).to_string().contains("first"));
        relay.cut();
        let unsent = watcher.client.send(Command::prompt("while away"));
        if restarts {
            served.end(Signal::KILL);
            served = Served::start(&world, &LISTEN);
        }
        relay.restore(served.port);
        let answer = watcher.runtime.block_on(unanswered);
        assert!(matches!(answer, Ok(Answer::Prompt { disposition: Disposition::Repeated })), "{answer:?}");
        watcher.runtime.block_on(unsent).unwrap();
        watcher.hears("second");
        assert_eq!(prompts_saved(&world), ["once", "while away"]);
    }
}

#[test]
fn the_next_server_picks_up_a_run_and_its_queue_and_repeats_no_call() {
    for signal in [Signal::KILL, Signal::TERM] {
        let world = world();
        world.server.script([
            bash("echo once >> count; touch started; sleep 600"),
            Reply::say("picked up"),
            Reply::say("and that"),
        ]);
        let (served, watcher) = (Served::start(&world, &[]), Watcher::local(&world));
        watcher.prompt("go");
        await_file(&world, "started");
        watcher.prompt("then this");
        served.end(signal);
        let _next = Served::start(&world, &[]);
        watcher.hears("and that");

        let told = &world.server.received()[1].items;
        assert!(told.last().unwrap()["text"].as_str().unwrap().contains("interrupted"), "{told:?}");
        assert_eq!(prompts_saved(&world), ["go", "then this"]);
        assert_eq!(std::fs::read_to_string(world.path("count")).unwrap(), "once\n");
        wait_for("the mark to go", || world.agent_dir.join("server/running").read_dir().unwrap().next().is_none());
    }
}

#[test]
fn a_restart_renews_no_limit_even_if_the_next_server_has_none() {
    // Each reply costs $0.10, so both limits allow three.
    for limit in [["--max-cost", "0.25"], ["--max-turns", "3"]] {
        let world = world();
        world.configure(&json!({}), &json!({}), &json!({"cost": {"input": 1000, "output": 0}}));
        let steps = ["touch one; sleep 600", "touch two; sleep 600", "true"];
        world.server.script([Reply::say("earlier")].into_iter().chain(steps.map(bash)).chain([Reply::say("too much")]));
        let (mut served, watcher) = (Served::start(&world, &limit), Watcher::local(&world));
        watcher.prompt("this has an allowance of its own");
        watcher.hears("agent_settled");
        watcher.prompt("go");
        drop(watcher);
        for (file, flags) in [("one", &limit[..]), ("two", &[])] {
            await_file(&world, file);
            served.end(Signal::KILL);
            served = Served::start(&world, flags);
        }
        wait_for("the mark to go", || world.agent_dir.join("server/running").read_dir().unwrap().next().is_none());
        assert_eq!(world.server.received().len(), 4, "{limit:?}");
    }
}

#[test]
fn send_agrees_to_no_run_without_a_guard() {
    let world = world();
    world.write("~/.pinion/extensions/guard.ts", "throw new Error('guard broke');");
    let _served = Served::start(&world, &[]);
    assert!(super::fixture::pinion(&world, &["send", "go"], 1).1.contains("may be a guard"));
    assert!(world.server.received().is_empty());
}

#[test]
fn a_run_that_the_user_has_stopped_is_not_picked_up() {
    let world = world();
    world.server.script([blocking_call(), Reply::say("unwanted")]);
    let (served, watcher) = (Served::start(&world, &[]), Watcher::local(&world));
    watcher.prompt("go");
    await_file(&world, "started");
    watcher.send(json!({"type": "abort"})).unwrap();
    watcher.hears("cut_short");
    drop(watcher);
    served.end(Signal::KILL);
    let _next = Served::start(&world, &[]);
    assert_eq!((listed(&world), world.server.received().len()), (Value::Null, 1));
}

#[test]
fn a_panic_in_one_session_leaves_the_others_running() {
    let world = world();
    let only_for = |when: &str, reply| Reply { when: when.into(), ..reply };
    world.server.script([
        only_for("boom", Reply::call("boom", json!({}))),
        only_for("calm", blocking_call()),
        only_for("calm", Reply::say("unharmed")),
    ]);
    let boom =
        tool_fn("boom", "Panics.", json!({"type": "object"}), async |_: Value| -> ToolOutput { panic!("on purpose") });
    let (runtime, variables) = (tokio::runtime::Runtime::new().unwrap(), world.env.clone().into_iter().collect());
    let options = pinion::Options { variables, native_tools: vec![boom], ..pinion::Options::new(&world.work) };
    let server = runtime.block_on(async { Server::bind(options) }).unwrap();
    runtime.spawn(server.run(std::future::pending::<()>()));

    let [calm, doomed] =
        [(); 2].map(|()| Watcher::attach(Address::Local(world.agent_dir.join("server")), Target::new_in(&world.work)));
    calm.prompt("calm");
    await_file(&world, "started");
    doomed.prompt("boom");
    wait_for(
        "the end",
        || matches!(doomed.updates().last(), Some(Update::Detached(reason)) if reason.contains("crashed")),
    );
    assert_eq!(listed(&world)["state"], "failed");
    world.write("go", "");
    calm.hears("unharmed");

    let session = Some(doomed.snapshots()[0].status.session_id.clone());
    let again =
        Watcher::attach(Address::Local(world.agent_dir.join("server")), Target { session, ..Target::default() });
    assert!(again.snapshots()[0].status.can_continue);
}
