//! Streams one reply from any provider, with no agent and no session.
//!
//! `cargo run -p pinion --example completion -- groq/gpt-oss "Why is the sky blue?"`

use pinion::types::{Event, Message, ReplyUpdate};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [model, question] = &arguments[..] else { return Err("Give a model and a question.".into()) };

    let models = pinion::Models::open(&pinion::Options::new("."))?;
    let request = models.request(model, "Be brief.", &[Message::User(question.as_str().into()).into()], &[])?;
    let print = |event: &Event| {
        if let Event::MessageUpdate { assistant_message_event: ReplyUpdate::TextDelta { delta, .. }, .. } = event {
            print!("{delta}");
        }
    };
    let usage = models.stream(request, print).await?.usage;
    println!("\n{} tokens, ${:.4}", usage.total_tokens, usage.cost.total);
    Ok(())
}
