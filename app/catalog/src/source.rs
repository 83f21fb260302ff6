//! Reads models.dev's format. The fields that hold addresses and headers are never read.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

const MAX_TEXT_CHARS: usize = 200;

/// Entries stay unparsed until they are needed, so an odd one spoils only itself.
#[derive(Default, Deserialize)]
pub struct Source<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

#[derive(Default, Deserialize)]
struct Provider<'a> {
    #[serde(borrow)]
    models: BTreeMap<String, &'a RawValue>,
}

/// One model at one provider.
#[derive(Deserialize)]
pub struct Listing {
    #[serde(skip)]
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub release_date: String,
    #[serde(default)]
    pub reasoning: bool,
    /// The list is empty for a model whose thinking has no controls, and `None` if they are unknown.
    pub reasoning_options: Option<Vec<ReasoningOption>>,
    pub modalities: Modalities,
    pub limit: Limit,
    #[serde(default)]
    pub cost: Cost,
    tool_call: bool,
    temperature: Option<bool>,
    status: Option<String>,
    #[serde(default)]
    provider: Client,
}

#[derive(Deserialize)]
pub struct ReasoningOption {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    values: Vec<Option<String>>,
}

#[derive(Deserialize)]
pub struct Modalities {
    pub input: Vec<String>,
    output: Vec<String>,
}

#[derive(Deserialize)]
pub struct Limit {
    pub context: u64,
    #[serde(default)]
    pub output: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Cost {
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    tiers: Vec<Cost>,
    /// Where this tier begins, if this is one of `tiers`.
    tier: Option<Threshold>,
}

#[derive(Deserialize)]
struct Threshold {
    #[serde(rename = "type")]
    kind: Option<String>,
    size: Option<u64>,
}

/// How a model is reached, where that is not the way of its provider's others.
#[derive(Default, Deserialize)]
struct Client {
    npm: Option<String>,
    shape: Option<String>,
}

pub fn refusal(cause: impl std::fmt::Display) -> String {
    format!("this is not in the format of {}: {cause}", crate::SOURCE_URL)
}

impl<'a> Source<'a> {
    pub fn parse(json: &'a [u8]) -> Result<Self, String> {
        serde_json::from_slice(json).map_err(refusal)
    }

    /// The models of `provider` that an agent can use, with `prefix` before their ids.
    pub fn listings(&self, provider: &str, prefix: &'a str) -> impl Iterator<Item = Listing> + use<'a> {
        let provider: Option<Provider> = self.0.get(provider).and_then(|raw| serde_json::from_str(raw.get()).ok());
        provider.unwrap_or_default().models.into_iter().filter(|(id, _)| is_plain(id)).filter_map(move |(id, raw)| {
            let listing = serde_json::from_str(raw.get()).ok().filter(Listing::is_usable)?;
            let name = Some(printable(&listing.name)).filter(|name| !name.is_empty()).unwrap_or_else(|| id.clone());
            Some(Listing { id: format!("{prefix}{id}"), name, ..listing })
        })
    }
}

/// Some APIs put the id in the request's path.
fn is_plain(id: &str) -> bool {
    id.len() <= MAX_TEXT_CHARS
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/@~+".contains(&byte))
        && id.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

/// A name goes to the terminal, and into a line that is searched without being parsed.
fn printable(name: &str) -> String {
    name.trim().chars().filter(|c| !c.is_control() && !matches!(c, '"' | '\\')).take(MAX_TEXT_CHARS).collect()
}

impl Listing {
    fn is_usable(&self) -> bool {
        let Modalities { input, output } = &self.modalities;
        self.tool_call
            && self.limit.context > 0
            && self.status.as_deref() != Some("deprecated")
            && [input, output].iter().all(|kinds| kinds.iter().any(|kind| kind == "text"))
    }

    fn options(&self) -> impl Iterator<Item = &ReasoningOption> {
        self.reasoning_options.iter().flatten()
    }

    /// The names of the efforts that it takes.
    pub fn efforts(&self) -> impl Iterator<Item = &str> {
        let lists = self.options().filter(|option| option.kind == "effort");
        lists.flat_map(|option| &option.values).filter_map(Option::as_deref)
    }

    /// Whether thinking can be turned off. It is taken to be so if its controls are unknown.
    pub fn can_stop_thinking(&self) -> bool {
        self.reasoning_options.is_none()
            || self.options().any(|option| option.kind == "toggle")
            || self.efforts().any(|effort| effort == "none")
    }

    /// The words that a rule's `has` is matched against.
    pub fn features(&self) -> Vec<String> {
        let flags =
            [("options", self.reasoning_options.is_some()), ("fixed-temperature", self.temperature == Some(false))];
        (flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.into()))
            .chain(self.options().map(|option| option.kind.clone()))
            .chain(self.efforts().map(|effort| format!("effort:{effort}")))
            .chain(self.modalities.output.iter().map(|kind| format!("output:{kind}")))
            .chain(self.provider.npm.iter().map(|package| format!("sdk:{package}")))
            .chain(self.provider.shape.iter().map(|shape| format!("shape:{shape}")))
            .collect()
    }
}

impl Cost {
    /// The rates for long prompts, each with the size above which it holds.
    pub fn tiers(&self) -> impl Iterator<Item = (u64, &Cost)> {
        self.tiers.iter().filter_map(|cost| {
            let threshold = cost.tier.as_ref().filter(|tier| tier.kind.as_deref().is_none_or(|kind| kind == "context"));
            Some((threshold?.size.filter(|size| *size > 0)?, cost))
        })
    }
}
