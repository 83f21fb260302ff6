//! A provider. This one answers by itself; a real one sends `request` with `provider::post`.

use pinion_sdk::http::Endpoint;
use pinion_sdk::messages::Message;
use pinion_sdk::provider::{self, Completion, Failure, Provider, Reply, Request};

struct Echo;

impl Provider for Echo {
    fn complete(request: Request, _: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let block = reply.start_text();
        reply.delta(block, answer(&request.messages));
        let (is_cut_off, has_calls) = (false, false);
        Ok(Completion::new(is_cut_off, has_calls))
    }
}

fn answer(messages: &[Message]) -> String {
    let said = match messages.last() {
        Some(Message::User(user)) => provider::joined_text(&user.content),
        _ => "".into(),
    };
    format!("You said: {said}")
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Echo }

#[cfg(test)]
mod tests {
    use pinion_sdk::Content;
    use pinion_sdk::messages::UserMessage;

    use super::*;

    #[test]
    fn repeats_the_prompt() {
        let content = vec![Content::Text("hi".into())];
        let prompt = Message::User(UserMessage { content, extra: None });
        assert_eq!(answer(&[prompt]), "You said: hi");
    }
}
