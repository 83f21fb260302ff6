//! A whole agent, with the user's own model, settings and plugins.
//!
//! `cargo run -p pinion --example agent -- "Fix the failing test."`

#[tokio::main]
async fn main() -> pinion::Result<()> {
    let prompt = std::env::args().nth(1).unwrap_or("What is this project?".into());
    let session = pinion::AgentSession::open(pinion::Options::new("."))?;
    let outcome = session.prompt(prompt.as_str().into()).await?;
    println!("{}", outcome.reply().error_message.clone().unwrap_or_else(|| outcome.reply().text()));
    session.close().await
}
