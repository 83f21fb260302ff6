//! Makes the list of models from models.dev's data.

use crate::line;
use crate::rules::Rules;
use crate::source::{self, Source};

/// Turns models.dev's `api.json` into one line for each model that an agent can use.
///
/// A line begins `{"provider":"…","id":"…","name":"…",`, with no escapes in those strings, and goes on with the model
/// fields of `models.json`. Providers come in the order of [`crate::PROVIDERS`], each with its default model first and then
/// the newest. One that the input lacks gets no lines. No address or API name is copied from the input.
pub fn convert(models_dev_json: &[u8]) -> Result<String, String> {
    let source = Source::parse(models_dev_json)?;
    let rules = Rules::built_in();
    let mut text = String::new();
    for provider in rules.providers() {
        let mut listings: Vec<_> = provider.sources().flat_map(|(id, prefix)| source.listings(id, prefix)).collect();
        listings.sort_by(|a, b| b.release_date.cmp(&a.release_date).then_with(|| a.id.cmp(&b.id)));
        let write = |listing| Some(line::write(&provider, listing, rules.apply(&provider, listing)?));
        let mut lines: Vec<_> = listings.iter().filter_map(|listing| Some((&*listing.id, write(listing)?))).collect();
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
