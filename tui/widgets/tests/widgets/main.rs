//! The widgets, with no terminal. `tests/cases/terminal` has them in the real binary.

mod editor;
mod input;
mod layout;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Some of these, in any order.
fn made_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = Vec<&'static str>> {
    proptest::collection::vec(proptest::sample::select(pieces), 0..most)
}

const AWKWARD: &[&str] = &[
    "a",
    "word",
    " ",
    "  ",
    "世",
    "界",
    "🎉",
    "👩‍💻",
    "e\u{301}",
    "\t",
    "\n",
    "\r",
    "\x1b",
    "\x1b[31m",
    "\x1b]2;",
    "\x07",
    "\u{9b}",
    "-",
];
