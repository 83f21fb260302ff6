//! `--wait-for-limits`: sleeps until a usage limit resets. In the terminal, the user is asked.

use pinion_sdk::hooks::{Hooks, Verdict};
use pinion_sdk::tool::Result;
use pinion_sdk::{clock, scratch, state, ui};
use serde_json::{Value, json};

const FLAG: &str = "wait-for-limits";
const MINUTE_MS: u64 = 60_000;
/// A weekly limit is the longest that is worth waiting for.
const MAX_WAIT_MS: u64 = 8 * 24 * 60 * MINUTE_MS;
/// The provider's clock may be a little behind.
const MARGIN_MS: u64 = 1000;
/// A limit that comes back this soon after a wait has not reset.
const STILL_LIMITED_MS: u64 = 5 * MINUTE_MS;
const MAX_WAITS_IN_A_ROW: u32 = 30;

struct UsageLimits;

impl Hooks for UsageLimits {
    fn event(_: &str, failure: Value) -> Result<Verdict<Value>> {
        let (is_asked_for, now) = (state::flag(FLAG).is_some(), clock::unix_ms());
        let (waits, _) =
            scratch::get("last").filter(|(_, end): &(u32, u64)| now < end + STILL_LIMITED_MS).unwrap_or_default();
        let wait = match failure["retryAfterMs"].as_u64() {
            Some(stated) if is_asked_for || stated > MINUTE_MS => stated.saturating_add(MARGIN_MS << waits.min(10)),
            // A limit on the rate passes even if the provider does not say when. An empty account does not.
            None if is_asked_for && failure["kind"] == "rate_limit" => MINUTE_MS * u64::from(waits + 1),
            _ => return Ok(Verdict::Pass),
        };
        let agrees = || {
            let message = failure["message"].as_str().unwrap_or_default();
            ui::is_terminal() && ui::confirm(&format!("Wait {} and continue?", in_words(wait)), message)
        };
        if wait > MAX_WAIT_MS || waits >= MAX_WAITS_IN_A_ROW || !is_asked_for && !agrees() {
            return Ok(Verdict::Pass);
        }
        // The dialog may have been open for a long time.
        let end = now + wait;
        scratch::set("last", &(waits + 1, end))?;
        Ok(Verdict::Change(json!({"retryInMs": end.saturating_sub(clock::unix_ms())})))
    }
}

fn in_words(ms: u64) -> String {
    match ms.div_ceil(MINUTE_MS) {
        minutes @ ..60 => format!("{minutes} min"),
        minutes => format!("{} h {} min", minutes / 60, minutes % 60),
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: UsageLimits }
