//! The built-in providers and their models, as data.
//!
//! Models are JSON Lines with a fixed beginning, so that a start-up can find the one it needs and parse no other.
//! The converter is here, not in a script, so that an installed binary can refresh the list. It does no I/O.

mod convert;
mod line;
mod pattern;
mod rules;
mod source;

pub use convert::convert;

/// The providers, in the format of `models.json`. An earlier one is preferred for the default model.
pub const PROVIDERS: &str = include_str!("../providers.json");

/// What [`convert`] made of models.dev's data when `scripts/catalog` last ran.
pub const MODELS: &str = include_str!("../models.jsonl");

/// Where the current input for [`convert`] is.
pub const SOURCE_URL: &str = "https://models.dev/api.json";
