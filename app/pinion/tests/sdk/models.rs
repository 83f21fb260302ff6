//! The model layer, with no agent and no session.

use std::sync::Mutex;

use pinion::Models;
use pinion::agent::FailureKind;
use pinion::types::{Event, Message, ReplyUpdate};
use pinion_test_support::Reply;

use crate::rig::{last_sent, options, world};

#[tokio::test]
async fn a_completion_streams_from_each_provider_and_saves_nothing() {
    let world = world();
    let (models, mut messages) = (Models::open(&options(&world)).unwrap(), Vec::new());
    for model in ["chat/m", "responses/m", "claude/m"] {
        world.server.script([Reply::say(model)]);
        messages.push(Message::User("go".into()).into());
        let streamed = Mutex::new(String::new());
        let listener = |event: &Event| {
            if let Event::MessageUpdate { assistant_message_event: ReplyUpdate::TextDelta { delta, .. }, .. } = event {
                *streamed.lock().unwrap() += delta;
            }
        };
        let reply = models.stream(models.request(model, "brief", &messages, &[]).unwrap(), listener).await.unwrap();
        assert_eq!([reply.text(), streamed.into_inner().unwrap()], [model; 2]);
        messages.push(Message::Assistant(reply).into());
    }
    assert_eq!(
        [last_sent(&world, "system"), last_sent(&world, "assistant")].concat(),
        ["brief", "chat/m", "responses/m"]
    );

    world.server.script([Reply::status(429, "later")]);
    let failure = models.stream(models.request("chat/m", "", &messages[..1], &[]).unwrap(), |_| {}).await.unwrap_err();
    assert_eq!((failure.kind, world.session_files().len()), (FailureKind::RateLimit, 0));
}

#[test]
fn every_model_of_the_catalog_can_be_put_together() {
    let (world, catalog) = (world(), pinion_catalog::MODELS.lines().count());
    world.write("~/.pinion/models.json", "{}");
    let words = pinion_catalog::PROVIDERS.split(|c: char| !c.is_ascii_uppercase() && c != '_');
    let variables =
        words.filter(|word| word.contains('_')).chain(["AZURE_OPENAI_RESOURCE_NAME"]).map(|name| (name, "x"));
    let options =
        pinion::Options { variables: variables.collect(), agent_dir: Some(world.agent_dir.clone()), ..options(&world) };
    assert_eq!(Models::open(&options).unwrap().list().len(), catalog);
}
