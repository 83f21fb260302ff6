//! Writes one model's line, without what the model would inherit anyway.

use pinion_types::{Object, ThinkingLevel};
use serde_json::{Value, json};

use crate::rules::{Corrections, Provider};
use crate::source::{Cost, Listing};

pub fn write(provider: &Provider, listing: &Listing, corrections: Corrections) -> String {
    let Corrections { can_stop_thinking, stays_in_first_tier, context_window_at_most, max_tokens_at_most, mut fields } =
        corrections;
    let reasoning = fields.reasoning.unwrap_or(listing.reasoning);
    let mut levels = levels(listing, can_stop_thinking.unwrap_or_else(|| listing.can_stop_thinking()));
    levels.extend(fields.thinking_level_map);
    fields.compat.retain(|key, value| provider.template.compat.get(key) != Some(value));
    let tier_sizes = listing.cost.tiers().map(|(size, _)| size).filter(|_| stays_in_first_tier);
    let window = tier_sizes.chain(context_window_at_most).fold(listing.limit.context, u64::min);
    let max_tokens = max_tokens_at_most.into_iter().fold(listing.limit.output.min(window), u64::min);
    let reads_images = fields.input.as_ref().unwrap_or(&listing.modalities.input).iter().any(|kind| kind == "image");

    let mut line = json!({
        "provider": provider.id,
        "id": listing.id,
        "name": listing.name,
        "reasoning": reasoning.then_some(true),
        "input": reads_images.then_some(["text", "image"]),
        "contextWindow": window,
        "maxTokens": (max_tokens > 0).then_some(max_tokens),
        "cost": prices(&listing.cost),
        "thinkingLevelMap": reasoning.then_some(levels),
        "compat": fields.compat,
        "api": fields.api.filter(|api| *api != provider.template.api),
        "baseUrl": fields.base_url,
    });
    if let Value::Object(line) = &mut line {
        line.retain(|_, value| !value.is_null() && !value.as_object().is_some_and(Object::is_empty));
    }
    line.to_string()
}

fn levels(listing: &Listing, can_stop: bool) -> Object {
    let takes = |name| listing.efforts().any(|effort| effort == name);
    let mut map = Object::new();
    if !can_stop || takes("none") {
        map.insert("off".into(), can_stop.then_some("none").into());
    }
    let on_levels = &ThinkingLevel::ALL[1..];
    if on_levels.iter().any(|level| takes(level.name())) {
        // The two highest levels are lacking unless they are named.
        let listed = on_levels.iter().filter(|level| **level < ThinkingLevel::Xhigh || takes(level.name()));
        map.extend(listed.map(|level| (level.name().into(), takes(level.name()).then_some(level.name()).into())));
    }
    map
}

fn prices(cost: &Cost) -> Object {
    let tier = |(size, tier)| {
        let size = ("inputTokensAbove".to_owned(), Value::from(size));
        Value::Object([size].into_iter().chain(rates(tier, cost)).collect())
    };
    let tiers: Vec<_> = cost.tiers().map(tier).collect();
    rates(cost, cost).chain((!tiers.is_empty()).then(|| ("tiers".into(), tiers.into()))).collect()
}

/// A rate that a tier does not give stays as in `base`. A negative one, which a router uses for "varies", is left out.
fn rates(cost: &Cost, base: &Cost) -> impl Iterator<Item = (String, Value)> {
    let rates = [
        ("input", cost.input.or(base.input)),
        ("output", cost.output.or(base.output)),
        ("cacheRead", cost.cache_read.or(base.cache_read)),
        ("cacheWrite", cost.cache_write.or(base.cache_write)),
    ];
    rates.into_iter().filter_map(|(name, rate)| {
        let rate = (rate.filter(|rate| *rate > 0.0)? * 1e6).round() / 1e6;
        let number = if rate.fract() == 0.0 { Value::from(rate as u64) } else { rate.into() };
        rate.is_finite().then(|| (name.into(), number))
    })
}
