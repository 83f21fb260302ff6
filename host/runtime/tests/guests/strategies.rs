//! A stranger's compaction strategy is checked, and only a sound plan reaches the transcript.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pinion_agent::{Agent, Rewrite, Setup, Transcript};
use pinion_runtime::Limits;
use pinion_test_support::guest;
use pinion_types::Message;
use serde_json::json;

use crate::bench::{Bench, RUNTIME, expect, load};
use crate::providers::Unruly;

/// Items 0 to 4: a prompt, a reply with two calls, their results, and an answer.
#[derive(Default)]
struct Watched(AtomicBool);

impl Transcript for Watched {
    fn messages(&self) -> Vec<Arc<Message>> {
        let call = |id| json!({"type": "toolCall", "id": id, "name": "t"});
        let result = |id| json!({"role": "toolResult", "toolCallId": id, "content": "output ".repeat(50)});
        let messages = json!([
            {"role": "user", "content": "go"},
            {"role": "assistant", "content": [call("a"), call("b")]},
            result("a"),
            result("b"),
            {"role": "assistant", "content": [{"type": "text", "text": "ok"}]},
        ]);
        serde_json::from_value(messages).unwrap()
    }

    fn append(&self, _: Arc<Message>) -> io::Result<()> {
        unreachable!("a compaction adds no message")
    }

    fn rewrite(&self, _: Rewrite) -> io::Result<String> {
        self.0.store(true, Ordering::Relaxed);
        Ok("saved".into())
    }
}

#[tokio::test]
async fn a_plan_is_saved_only_if_it_is_sound() {
    let bench = Bench::new(Limits::default());
    let plugin = load(&RUNTIME, guest("unruly-strategy"));
    for (steps, expected) in [
        ("cut 1", Ok("saved")),
        ("cut 5", Ok("saved")),
        ("cut 1, shorten 2", Ok("saved")),
        ("drop 1, drop 2, drop 3", Ok("saved")),
        ("cut 2", Err("splits a call from its result")),
        ("cut 3", Err("splits a call from its result")),
        ("cut 6", Err("at item 6, of 5")),
        ("drop 3", Err("separate the call b")),
        ("drop 1, drop 2", Err("separate the call b")),
        ("shorten 1", Err("separate the call a")),
        ("cut 4, shorten 2", Err("targets a dropped item")),
        ("shorten 2, shorten 2", Err("duplicate")),
        ("shorten 9", Err("targets a dropped item")),
        ("empty 2", Err("does not accept that kind of content")),
        ("drop 0, drop 1, drop 2, drop 3, drop 4", Err("nothing to send")),
        ("blank 4", Err("summary is empty")),
        ("ramble 4", Err("does not shrink")),
        ("garble 4", Err("bad details")),
        ("idle", Err("nothing to shorten")),
        ("ask", Err("capabilities.model")),
        ("panic", Err("The plugin unruly failed: panic: asked to")),
    ] {
        let (transcript, compactor) = (Arc::new(Watched::default()), plugin.compactors(&bench.environment).remove(0));
        let setup = Setup::new(Arc::default(), Arc::new(Unruly(bench.environment.clone())));
        let agent = Agent::new(Setup { compactor: Some(Arc::new(compactor)), ..setup }, transcript.clone()).unwrap();
        let outcome = agent.compact(Some(steps.into())).await;
        expect(outcome.map(|done| done.first_kept_entry_id).map_err(|error| error.to_string()), expected, steps);
        assert_eq!(transcript.0.load(Ordering::Relaxed), expected.is_ok(), "{steps}");
    }
}
