//! Opens sessions in a throwaway world.

use pinion::{AgentSession, Options, SessionChoice};
use pinion_test_support::{Reply, World};
use serde_json::json;

pub fn world() -> World {
    World::new(env!("CARGO_TARGET_TMPDIR"))
}

/// For the session that was last used, or a new one.
pub fn options(world: &World) -> Options {
    Options {
        variables: world.env.iter().collect(),
        session: SessionChoice::Continue,
        model: Some("chat/m".into()),
        ..Options::new(&world.work)
    }
}

pub fn open(world: &World) -> AgentSession {
    AgentSession::open(options(world)).unwrap()
}

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

pub async fn say(world: &World, session: &AgentSession, prompt: &str) {
    world.server.script([Reply::say(&format!("re {prompt}"))]);
    assert_eq!(session.prompt(prompt.into()).await.unwrap().reply().error_message, None);
}

/// The texts of this kind in the last request.
pub fn last_sent(world: &World, kind: &str) -> Vec<String> {
    let items = world.server.received().pop().unwrap().items;
    items.iter().filter(|item| item["kind"] == kind).map(|item| item["text"].as_str().unwrap().into()).collect()
}

/// The id of the message that says `text`.
pub fn id_of(world: &World, text: &str) -> String {
    let entry = world.session().into_iter().find(|entry| entry["message"]["content"][0]["text"] == text);
    entry.unwrap()["id"].as_str().unwrap().into()
}
