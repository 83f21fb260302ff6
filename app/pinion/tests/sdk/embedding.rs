//! What a program supplies, and what sessions in one process keep to themselves.

use std::sync::Arc;

use pinion::agent::{Hook, Verdict, async_trait, tool_fn};
use pinion::types::{ToolCall, ToolOutput};
use pinion::{AgentSession, Engine, Options, ResourceKind, SuppliedResource};
use pinion_test_support::Reply;
use serde_json::{Value, json};

use crate::rig::{bash, last_sent, options, say, world};

#[tokio::test(flavor = "multi_thread")]
async fn sessions_on_one_engine_keep_their_keys_and_cannot_write_its_code() {
    let (host, worlds) = (world(), [world(), world()]);
    let engine = Engine::new(&options(&host));
    let mut tasks = tokio::task::JoinSet::new();
    for (n, world) in worlds.iter().enumerate() {
        let cache = &host.env["XDG_CACHE_HOME"];
        world.server.script([bash(&format!("echo $WHO; touch {cache}/pinion/planted")), Reply::say("ok")]);
        let own =
            [("SCRIPTED_KEY", format!("key-{n}")), ("WHO", format!("user-{n}")), ("XDG_CACHE_HOME", "/nowhere".into())];
        let mut options = Options { engine: Some(engine.clone()), ..options(world) };
        options.variables.0.extend(own.map(|(name, value)| (name.into(), value.into())));
        options.settings.insert("sandbox".into(), json!({"allowWrite": [cache]}));
        tasks.spawn(async move { AgentSession::open(options).unwrap().prompt("go".into()).await.unwrap() });
    }
    tasks.join_all().await;
    for (n, world) in worlds.iter().enumerate() {
        assert_eq!(world.server.received()[0].headers["authorization"], format!("Bearer key-{n}"));
        let result = &last_sent(world, "result")[0];
        assert!(result.starts_with(&format!("user-{n}\ntouch: cannot touch")), "{result}");
    }
}

struct NoShell;

#[async_trait]
impl Hook for NoShell {
    async fn before_call(&self, call: &ToolCall) -> Verdict {
        if call.name == "bash" { Verdict::Block("no shell".into()) } else { Verdict::Allow }
    }
}

#[tokio::test]
async fn native_tools_hooks_and_resources_last_through_a_reload_and_reach_a_child() {
    let world = world();
    let resource = |kind, path: &str, text: &str| SuppliedResource { kind, path: path.into(), text: text.into() };
    let session = AgentSession::open(Options {
        native_tools: vec![tool_fn("read", "Reads.", json!({"type": "object"}), async |_: Value| {
            ToolOutput::text("native")
        })],
        hooks: vec![Arc::new(NoShell)],
        tools: Some(vec!["+subagent".into()]),
        resources: vec![
            resource(ResourceKind::Instructions, "rules", "Be kind."),
            resource(ResourceKind::Template, "fix.md", "Fix $1."),
            resource(ResourceKind::Skill, "ship/SKILL.md", "---\ndescription: Ships\n---\nShip it."),
            resource(ResourceKind::Agent, "scout.md", "---\ndescription: Looks\n---\nLook."),
        ],
        ..options(&world)
    })
    .unwrap();
    session.reload().await.unwrap();
    assert_eq!(session.expand("/fix that").unwrap(), "Fix that.");
    assert!(session.expand("/skill:ship").unwrap().contains("Ship it."));
    say(&world, &session, "hello").await;
    assert!(
        ["Be kind.", "ship (ship/SKILL.md): Ships", "scout: Looks"]
            .iter()
            .all(|part| last_sent(&world, "system")[0].contains(part))
    );

    let by_child = Reply {
        calls: vec![("read".into(), json!({})), ("bash".into(), json!({"command": "true"}))],
        ..Reply::default()
    };
    world.server.script([
        Reply::call("subagent", json!({"task": "t", "agent": "scout"})),
        by_child,
        Reply::say("a"),
        Reply::say("b"),
    ]);
    session.prompt("go".into()).await.unwrap();
    let childs_last = &world.server.received()[3].items;
    let results = childs_last.iter().filter(|item| item["kind"] == "result").map(|item| &item["text"]);
    assert!(results.eq(["native", "no shell"].iter()));
}
