//! The built-in providers and their models, as data.
//!
//! Models are JSON Lines with a fixed beginning, so that a start-up can find the one it needs and parse no other.
//! The converter is here, not in a script, so that an installed binary can refresh the list. It does no I/O.

mod line;
mod pattern;
mod rules;
mod source;

use rules::Rules;
use source::Source;

/// The providers, in the format of `models.json`. An earlier one is preferred for the default model.
pub const PROVIDERS: &str = include_str!("../providers.json");

/// What [`convert`] made of models.dev's data when `scripts/catalog` last ran.
pub const MODELS: &str = include_str!("../models.jsonl");

/// Where the current input for [`convert`] is.
pub const SOURCE_URL: &str = "https://models.dev/api.json";

/// Turns models.dev's `api.json` into one line for each model that an agent can use.
///
/// A line begins `{"provider":"…","id":"…","name":"…",`, with no escapes in those strings, and goes on with the model
/// fields of `models.json`. Providers come in the order of [`PROVIDERS`], each with its default model first and then
/// the newest. One that the input lacks gets no lines. No address or API name is copied from the input.
pub fn convert(models_dev_json: &[u8]) -> Result<String, String> {
    let source = Source::parse(models_dev_json)?;
    let rules = Rules::built_in();
    let mut text = String::new();
    for provider in rules.providers() {
        let mut listings: Vec<_> = provider.sources().flat_map(|(id, prefix)| source.listings(id, prefix)).collect();
        listings.sort_by(|a, b| b.release_date.cmp(&a.release_date).then_with(|| a.id.cmp(&b.id)));
        let mut lines: Vec<_> = listings
            .iter()
            .filter_map(|listing| {
                Some((&*listing.id, line::write(&provider, listing, rules.apply(&provider, listing)?)))
            })
            .collect();
        if let Some(default) = provider.default_among(lines.iter().map(|(id, _)| *id)) {
            lines[..=default].rotate_right(1);
        }
        text.extend(lines.iter().flat_map(|(_, line)| [line, "\n"]));
    }
    if text.is_empty() {
        return Err(source::refusal("it lists no usable model of a known provider"));
    }
    Ok(text)
}
