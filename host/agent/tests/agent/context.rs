//! Whatever a history holds, its context is one that an API accepts.

use std::sync::Arc;

use pinion_agent::Context;
use pinion_types::{Message, Model};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn any_message() -> impl Strategy<Value = Value> {
    let call = (0..4u8).prop_map(
        |id: u8| json!({"type": "toolCall", "id": id.to_string(), "name": "t", "thoughtSignature": "signed"}),
    );
    let block = prop_oneof![
        call,
        Just(json!({"type": "text", "text": "said"})),
        Just(json!({"type": "thinking", "thinking": "thought", "thinkingSignature": "signed"})),
    ];
    let stop = prop::sample::select(vec!["stop", "toolUse", "length", "error", "aborted"]);
    let reply = (prop::collection::vec(block, 0..4), stop, prop::sample::select(vec!["this", "other"]));
    prop_oneof![
        reply.prop_map(|(content, stop, model)| json!({"role": "assistant", "content": content, "stopReason": stop, "model": model})),
        (0..4u8).prop_map(|id: u8| json!({"role": "toolResult", "toolCallId": id.to_string(), "content": "result"})),
        Just(json!({"role": "user", "content": [{"type": "image", "data": "", "mimeType": "image/png"}]})),
        Just(json!({"role": "bashExecution", "command": "ls"})),
        Just(json!({"role": "from-a-later-version"})),
    ]
}

fn context_of(history: &[Value]) -> Context {
    let messages: Vec<_> =
        history.iter().map(|message| Arc::new(serde_json::from_value(message.clone()).unwrap())).collect();
    Context::new(&messages, &Model { id: "this".into(), ..Model::default() })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn calls_and_results_pair_up(history in prop::collection::vec(any_message(), 0..16)) {
        let mut owed = Vec::new();
        for message in context_of(&history).messages {
            let json = serde_json::to_string(&message).unwrap();
            match &*message {
                Message::ToolResult(result) => prop_assert_eq!(Some(result.tool_call_id.clone()), owed.pop()),
                _ if !owed.is_empty() => prop_assert!(false, "{owed:?} have no result"),
                Message::Assistant(reply) => {
                    prop_assert!(reply.is_complete());
                    prop_assert!(reply.model == "this" || !(json.contains("signed") || json.contains("thought\"")));
                    owed = reply.calls().map(|call| call.id.clone()).collect();
                    owed.reverse();
                }
                Message::User(_) => prop_assert!(!json.contains("image/png")),
                other => prop_assert!(false, "no API knows {other:?}"),
            }
        }
        prop_assert!(owed.is_empty());
    }

    #[test]
    fn a_request_extends_the_one_before(history in prop::collection::vec(any_message(), 0..16)) {
        let whole = context_of(&history).messages;
        for request in (0..history.len()).filter(|index| history[*index]["role"] == "assistant") {
            prop_assert!(whole.starts_with(&context_of(&history[..request]).messages));
        }
    }
}
