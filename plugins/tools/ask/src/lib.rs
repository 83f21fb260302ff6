//! The `ask` tool.

use pinion_sdk::tool::{Call, Output, Result, Tool};
use pinion_sdk::ui;

const OTHER: &str = "Something else…";

#[derive(serde::Deserialize)]
struct Ask {
    question: String,
    choices: Vec<String>,
}

impl Tool for Ask {
    fn run(self, _: &Call) -> Result<Output> {
        let choices: Vec<_> = self.choices.iter().map(String::as_str).chain([OTHER]).collect();
        let chosen = if self.choices.is_empty() { Some(OTHER.into()) } else { ui::select(&self.question, &choices) };
        let answer =
            chosen.and_then(|it| if it == OTHER { ui::input(&self.question, "Your answer") } else { Some(it) });
        Ok(Output::text(match answer.filter(|answer| !answer.trim().is_empty()) {
            Some(answer) => format!("The user answered: {answer}"),
            None => "The user did not answer. Decide yourself, and say what you chose.".into(),
        }))
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Ask }
