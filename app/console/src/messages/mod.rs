//! The messages that a subcommand and its slash command both show, so that the two cannot drift apart.

use std::path::Path;

use anyhow::{Context, Result};
use pinion::{Account, Imported};
use pinion_rpc::answer::{RewindPoint, Rewound, RewoundFile};

use pinion_text::counted;

use crate::shorten;

/// Marks a file in a rewind's plan or a diff.
pub const CHANGED_BY_USER: &str = "changed by you";

/// The end of an id is random, while its start is the time.
const SHORT_ID_CHARS: usize = 8;
const UUID_CHARS: usize = 36;

/// Returns the end of a session id, which is enough to find the session.
pub fn short_id(id: &str) -> &str {
    id.get(UUID_CHARS - SHORT_ID_CHARS..).filter(|_| id.len() == UUID_CHARS).unwrap_or(id)
}

/// Formats a local time to the minute.
pub fn local_time(time: std::time::SystemTime) -> String {
    jiff::ZonedDateTime::try_from(time).map_or_else(|_| "?".into(), |time| time.strftime("%F %R").to_string())
}

/// Formats milliseconds since 1970 as a local time.
pub fn local_time_ms(time: u64) -> String {
    local_time(std::time::UNIX_EPOCH + std::time::Duration::from_millis(time))
}

/// Finds the point that the user named by a number from 1, or by `last`.
pub fn find_point<'a>(points: &'a [RewindPoint], wanted: &str) -> Result<&'a RewindPoint> {
    let number = if wanted.eq_ignore_ascii_case("last") { Some(points.len()) } else { wanted.parse().ok() };
    let point = number.and_then(|number: usize| points.get(number.checked_sub(1)?));
    point.with_context(|| format!("There is no prompt {wanted}. Specify a number from 1 to {}", points.len()))
}

/// Returns the start of the point's prompt.
pub fn title(point: &RewindPoint) -> String {
    shorten(&point.text, 70)
}

/// Lists what a rewind would do.
pub fn plan_lines(plan: &Rewound) -> Vec<String> {
    let mut lines = match plan.covers_files {
        false => vec!["Files will not be changed.".into()],
        true if plan.files.iter().all(|file| file.reason.is_some()) => vec!["No files to restore.".into()],
        true => Vec::new(),
    };
    for RewoundFile { path, action, reason, changed_by_user } in &plan.files {
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let mark = if *changed_by_user { format!("  ({CHANGED_BY_USER})") } else { String::new() };
        lines.push(format!("{action:8}  {}{reason}{mark}", path.escape_debug()));
    }
    if !plan.commits.is_empty() {
        lines.push(format!(
            "{} made since then. A rewind does not undo commits:",
            counted(plan.commits.len(), "commit")
        ));
        lines.extend(plan.commits.iter().map(|commit| format!("  {}", shorten(commit, 70))));
    }
    let conversation = if plan.moves_conversation {
        "will be rewound. Later messages remain available in /tree"
    } else {
        "will not be changed"
    };
    lines.push(format!("The conversation {conversation}."));
    lines
}

/// Says that the provider's credential was removed, or that there was none.
pub fn signed_out(provider: &str, was_saved: bool) -> String {
    match was_saved {
        true => {
            format!("Removed {provider} from auth.json. To revoke the credential, use your account with the provider.")
        }
        false => format!("auth.json has no credentials for {provider}."),
    }
}

/// Says which account of a provider is in use now.
pub fn switched_account(Account { provider, account, .. }: &Account) -> String {
    format!("Switched {provider} to the account {}.", account.as_deref().unwrap_or_default())
}

/// Says whether `folder` is trusted now.
pub fn trust_saved(folder: &Path, decision: Option<bool>) -> String {
    let state =
        decision.map_or(
            "no longer has a saved trust decision",
            |trusted| if trusted { "is trusted" } else { "is not trusted" },
        );
    format!("{} {state}.", pinion::Mirror::shown(folder))
}

/// Lists what was copied from another agent, what was left, and what failed.
pub fn imported(Imported { agent, brought, left, failed }: &Imported) -> Vec<String> {
    let summary = match brought.is_empty() {
        true => format!("Nothing new to import from {agent}."),
        false => format!("Imported from {agent}: {}.", brought.join(", ")),
    };
    [&[summary], &left[..], &failed[..]].concat()
}
