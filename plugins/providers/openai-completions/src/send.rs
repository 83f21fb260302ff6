//! Sends a request, and deals with the refusals that only some services give.

use pinion_sdk::http::{Endpoint, Response};
use pinion_sdk::provider::{Failure, FailureKind, Request, is_blank, post_with};

use crate::compat::Compat;
use crate::request;

/// With less room for an answer, the history has to shrink.
const MIN_OUTPUT_TOKENS: u64 = 1024;

/// Groq counts the output limit against a plan's tokens per minute, so a request that is refused for that
/// goes once more with a limit that fits.
pub fn post(endpoint: &Endpoint, url: &str, request: &mut Request, compat: &Compat) -> Result<Response, Failure> {
    let sent = post_once(endpoint, url, request, compat);
    let Some(excess) = sent.as_ref().err().and_then(excess_tokens) else { return sent };
    let room = request.output_cap().saturating_sub(excess);
    let sent = if room >= MIN_OUTPUT_TOKENS && request::own_cap(&request.model.sampling()?).is_none() {
        // A request for all of the room would have to wait for a minute with no other use.
        request.model.max_tokens = (room / 2).max(MIN_OUTPUT_TOKENS);
        post_once(endpoint, url, request, compat)
    } else {
        sent
    };
    sent.map_err(|mut failure| {
        if excess_tokens(&failure).is_some() {
            failure.message += " Your plan's limit counts the input and the output limit together. \
                                Lower the model's maxTokens in models.json, or choose a larger plan.";
        }
        failure
    })
}

fn post_once(endpoint: &Endpoint, url: &str, request: &Request, compat: &Compat) -> Result<Response, Failure> {
    let refine =
        if compat.reports_overflow_as_empty_error { empty_is_overflow } else { |failure, _: &_, _: &_| failure };
    post_with(endpoint, url.into(), &request::headers(request, compat), request::body(request, compat)?, refine)
}

fn empty_is_overflow(failure: Failure, response: &Response, body: &str) -> Failure {
    if response.status == 400 && is_blank(body) { Failure { kind: FailureKind::Overflow, ..failure } } else { failure }
}

/// Reads by how much a request passed a limit per minute, from words such as `(TPM): Limit 8000, Requested 66000`.
fn excess_tokens(failure: &Failure) -> Option<u64> {
    let (_, counts) = failure.message.split_once("(TPM)").filter(|_| failure.kind == FailureKind::Overflow)?;
    let count = |name| counts.split_once(name)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
    count("Requested ")?.checked_sub(count("Limit ")?)
}
