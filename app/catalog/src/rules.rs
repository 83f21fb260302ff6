//! Applies `rules.json`, which holds what models.dev does not say about a model. `docs/catalog.md` has its format.

use indexmap::IndexMap;
use pinion_types::Object;
use serde::Deserialize;
use serde_json::Value;

use crate::pattern::{self, Patterns};
use crate::source::Listing;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    providers: IndexMap<String, Origin>,
    rules: Vec<Rule>,
    #[serde(skip)]
    templates: IndexMap<String, Template>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Origin {
    /// models.dev's ids for the provider, if not its own, each with a prefix for the ids of its models.
    from: Option<IndexMap<String, String>>,
    default: Patterns,
}

/// What a model inherits from `providers.json`.
#[derive(Deserialize)]
pub struct Template {
    pub api: String,
    #[serde(default)]
    pub compat: Object,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Rule {
    #[serde(rename = "why")]
    _why: String,
    #[serde(rename = "if")]
    condition: Condition,
    skip: bool,
    can_stop_thinking: Option<bool>,
    stays_in_first_tier: bool,
    context_window_at_most: Option<u64>,
    max_tokens_at_most: Option<u64>,
    set: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Condition {
    provider: Patterns,
    id: Patterns,
    api: Patterns,
    has: Patterns,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Fields {
    pub api: Option<String>,
    pub base_url: Option<String>,
    pub reasoning: Option<bool>,
    pub input: Option<Vec<String>>,
    pub thinking_level_map: Object,
    pub compat: Object,
}

/// What the rules say about one model.
#[derive(Default)]
pub struct Corrections {
    pub can_stop_thinking: Option<bool>,
    pub stays_in_first_tier: bool,
    pub context_window_at_most: Option<u64>,
    pub max_tokens_at_most: Option<u64>,
    pub fields: Fields,
}

pub struct Provider<'a> {
    pub id: &'a str,
    pub template: &'a Template,
    origin: &'a Origin,
}

impl Rules {
    pub fn built_in() -> Self {
        let mut file: Value = serde_json::from_str(crate::PROVIDERS).expect("providers.json is JSON");
        let templates = serde_json::from_value(file["providers"].take()).expect("each provider has an api");
        Self { templates, ..serde_json::from_str(include_str!("../rules.json")).expect("rules.json is well formed") }
    }

    pub fn providers(&self) -> impl Iterator<Item = Provider<'_>> {
        self.templates.iter().map(|(id, template)| Provider {
            id,
            template,
            origin: self.providers.get(id).expect("rules.json has each provider"),
        })
    }

    /// Runs the rules in order, so a later one wins and sees the API that an earlier one chose. `None` drops the model.
    pub fn apply(&self, provider: &Provider, listing: &Listing) -> Option<Corrections> {
        let features = listing.features();
        let mut corrections = Corrections::default();
        for rule in &self.rules {
            let (when, fields) = (&rule.condition, &mut corrections.fields);
            let holds = when.provider.accept(&[provider.id])
                && when.api.accept(&[fields.api.as_ref().unwrap_or(&provider.template.api)])
                && when.id.accept(&[&listing.id])
                && when.has.accept(&features);
            if !holds {
                continue;
            }
            if rule.skip {
                return None;
            }
            corrections.can_stop_thinking = rule.can_stop_thinking.or(corrections.can_stop_thinking);
            corrections.stays_in_first_tier |= rule.stays_in_first_tier;
            corrections.context_window_at_most = rule.context_window_at_most.or(corrections.context_window_at_most);
            corrections.max_tokens_at_most = rule.max_tokens_at_most.or(corrections.max_tokens_at_most);
            fields.input = rule.set.input.clone().or(fields.input.take());
            fields.api = rule.set.api.clone().or(fields.api.take());
            fields.base_url = rule.set.base_url.clone().or(fields.base_url.take());
            fields.reasoning = rule.set.reasoning.or(fields.reasoning);
            fields.thinking_level_map.extend(rule.set.thinking_level_map.clone());
            fields.compat.extend(rule.set.compat.clone());
        }
        Some(corrections)
    }
}

impl<'a> Provider<'a> {
    /// Each of models.dev's providers that has its models, and the prefix that their ids get.
    pub fn sources(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let named = self.origin.from.iter().flatten().map(|(id, prefix)| (id.as_str(), prefix.as_str()));
        named.chain(self.origin.from.is_none().then_some((self.id, "")))
    }

    /// The index of the first id that matches the earliest pattern. Later patterns are for when a model is retired.
    pub fn default_among<'b>(&self, ids: impl Iterator<Item = &'b str> + Clone) -> Option<usize> {
        self.origin.default.words().find_map(|word| ids.clone().position(|id| pattern::matches(word, id)))
    }
}
