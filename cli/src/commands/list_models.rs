//! `--list-models`.

use anyhow::Result;
use pinion::types::{InputKind, Model};
use pinion::{Models, Options};
use pinion_console::{report, table};
use pinion_text::tokens;

pub fn run(options: &Options, search: &str) -> Result<()> {
    let mut models = Models::open(options)?.list();
    if models.is_empty() {
        report("No provider is set up. Set an API key in the environment, or run `pinion auth login PROVIDER`.");
        return Ok(());
    }
    let search = search.to_lowercase();
    let text = |model: &Model| format!("{} {}", model.reference(), model.name).to_lowercase();
    let has_words = |model: &Model| search.split_whitespace().all(|word| text(model).contains(word));
    let has_letters = |model: &Model| {
        let reference = model.reference().to_lowercase();
        let mut letters = reference.chars();
        search.chars().filter(|c| !c.is_whitespace()).all(|wanted| letters.any(|letter| letter == wanted))
    };
    // Letters in order match far too much, so they count only where no words do.
    let finds_words = models.iter().any(has_words);
    models.retain(|model| if finds_words { has_words(model) } else { has_letters(model) });
    if models.is_empty() {
        report(&format!("No model matches {search:?}."));
        return Ok(());
    }
    models.sort_by(|a, b| a.provider.cmp(&b.provider));
    let head = ["provider", "model", "context", "max-out", "thinking", "images"];
    let yes = |is: bool| if is { "yes" } else { "no" }.to_owned();
    let rows = models.into_iter().map(|model| {
        let [context, output] = [model.context_window, model.max_tokens].map(tokens);
        let images = model.input.contains(&InputKind::Image);
        [model.provider, model.id, context, output, yes(model.reasoning), yes(images)]
    });
    Ok(table(Some(head), rows)?)
}
