//! `pinion stats`.

use pinion_test_support::{Reply, json_lines, puppet};
use serde_json::json;

use super::fixture::{bash, pinion, world};

#[test]
fn each_expense_counts_once_under_its_day_model_and_plugin() {
    let world = world();
    assert!(pinion(&world, &["stats"], 0).1.contains("No session"));
    world.write("p.wasm", puppet(&json!({"tools": ["helper"], "capabilities": {"model": true}})));
    let (ask, delegate) =
        (Reply::call("helper", json!({"steps": [["ask", "Why?"]]})), Reply::call("subagent", json!({"task": "look"})));
    let replies = [
        ask,
        Reply::say("so"),
        delegate,
        bash("sleep 0.05"),
        Reply::say("seen"),
        Reply::say("done"),
        Reply::say("copy"),
    ];
    world.server.script(replies.map(|reply| Reply { input_tokens: Some(100), ..reply }));
    pinion(&world, &["-p", "go", "-e", "p.wasm", "--grant", "model", "-t", "helper,subagent,bash"], 0);
    pinion(&world, &["-p", "again", "--fork", world.session()[0]["id"].as_str().unwrap(), "--model", "responses/m"], 0);

    let rows = json_lines(pinion(&world, &["stats", "--json", "--by", "model,plugin"], 0).0.as_bytes());
    let brief: Vec<_> = rows.iter().map(|row| json!([row["key"], row["usage"]["input"], row["toolCalls"]])).collect();
    let by_model = [json!(["chat/m", 600, 3]), json!(["responses/m", 100, 0])];
    let by_plugin =
        [json!(["(conversation)", 400, 0]), json!(["bash", 0, 1]), json!(["p", 100, 1]), json!(["subagent", 200, 1])];
    assert_eq!(brief, [&by_model[..], &by_plugin].concat());
    assert!(rows[3]["toolMs"].as_u64() >= Some(50));
}

#[test]
fn a_session_of_pis_gives_its_cache_hits_and_old_days_are_left_out() {
    let world = world();
    let usage = json!({"input": 100, "output": 5, "cacheRead": 300, "cost": {"total": 1.5}});
    let reply = json!({"role": "assistant", "provider": "a", "model": "b", "usage": usage, "timestamp": 1});
    let lines = [
        json!({"type": "session", "version": 3, "id": "old", "cwd": "/elsewhere"}),
        json!({"type": "message", "id": "1", "parentId": null, "timestamp": "2020-02-03T12:00:00.000Z", "message": reply}),
    ];
    world.write("~/.pinion/sessions/--elsewhere--/old.jsonl", format!("{}\n{}\n", lines[0], lines[1]));
    assert_eq!(pinion(&world, &["stats"], 0).0, "");
    assert_eq!(pinion(&world, &["stats", "--days", "99999", "--here"], 0).0, "");
    let table = pinion(&world, &["stats", "--days", "99999", "--by", "day"], 0).0;
    assert_eq!(
        Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace()),
        ["2020-02-03", "1", "400", "5", "75%", "$1.50", "0", "0.0s"]
    );
}
