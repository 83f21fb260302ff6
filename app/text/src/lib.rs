//! Formats numbers and untrusted text for people, and reads diffs. It depends on nothing, so widgets can use it too.

pub mod patch;

use std::borrow::Cow;
use std::time::Duration;

/// Formats a count with its noun, such as `2 lines`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Formats a count of tokens, such as `200K` or `1.5M`.
pub fn tokens(count: u64) -> String {
    match [(1_000_000, "M"), (1000, "K")].into_iter().find(|(unit, _)| count >= *unit) {
        Some((unit, letter)) => {
            format!("{:.*}{letter}", usize::from(!count.is_multiple_of(unit)), count as f64 / unit as f64)
        }
        None => count.to_string(),
    }
}

/// Formats US dollars, with three decimals below ten cents.
pub fn dollars(cost: f64) -> String {
    format!("${cost:.*}", if cost > 0.0 && cost < 0.1 { 3 } else { 2 })
}

/// Formats a duration in whole seconds or coarser, such as `2m 5s`.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Formats a duration, with tenths of a second below a minute.
pub fn milliseconds(count: u64) -> String {
    if count < 60_000 { format!("{:.1}s", count as f64 / 1000.0) } else { duration(Duration::from_millis(count)) }
}

/// Makes untrusted text safe to print, by showing each control character as a visible one. Line ends and tabs stay.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_active) {
        return text.into();
    }
    const CONTROL_PICTURES: u32 = 0x2400;
    let picture = |c: char| char::from_u32(CONTROL_PICTURES + c as u32).filter(|_| c < ' ').unwrap_or('\u{fffd}');
    text.replace("\r\n", "\n").chars().map(|c| if is_active(c) { picture(c) } else { c }).collect()
}
