//! Hooks see valid calls, in order, before any of them runs.

use std::sync::{Arc, Mutex};

use pinion_agent::{Hook, Verdict, async_trait};
use pinion_types::{Content, ToolCall, ToolOutput};
use serde_json::json;

use crate::fakes::Rig;

struct Named(&'static str, Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Hook for Named {
    async fn before_call(&self, call: &ToolCall) -> Verdict {
        let n = call.arguments["n"].as_i64().unwrap();
        self.1.lock().unwrap().push(format!("{}{n}", self.0));
        match (self.0, n) {
            ("a", 1) => Verdict::Rewrite(json!({"n": 10})),
            ("a", 2) => Verdict::Block("not two".into()),
            ("a", 3) => Verdict::Rewrite(json!({"n": []})),
            _ => Verdict::Allow,
        }
    }

    async fn after_call(&self, _: &ToolCall, output: &mut ToolOutput) {
        self.1.lock().unwrap().push(format!("after {}", self.0));
        output.content.push(Content::text(self.0));
    }
}

#[tokio::test]
async fn hooks_rewrite_block_and_amend_in_order() {
    let rig = Rig::new(vec![vec![json!({"n": 1}), json!({"n": 2}), json!({"n": 3}), json!({"n": "x"})]]);
    let seen = Arc::new(Mutex::new(Vec::new()));
    rig.agent
        .configure(|setup| setup.hooks = vec![Arc::new(Named("a", seen.clone())), Arc::new(Named("b", seen.clone()))]);
    rig.agent.prompt("go".into()).await.unwrap();

    assert_eq!(*seen.lock().unwrap(), ["a1", "b10", "a2", "a3", "after a", "after b"]);
    let story = rig.story();
    assert_eq!(story[2..4], ["result: {\"n\":10}\na\nb", "error: not two"]);
    assert!(story[4].starts_with("error: A hook rewrote this call."), "{}", story[4]);
    assert!(story[5].contains("do not match its schema"), "{}", story[5]);
}
