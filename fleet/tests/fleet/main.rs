//! Tests against a real Temporal server. `scripts/fleet test` runs them, and sets `$TEMPORAL` and `$PINION`.

mod batches;
mod cluster;
mod jobs;
mod model;
mod process;
