//! Counts, money and times, as people read them.

use jiff::Timestamp;
use pinion_types::Usage;

/// Formats a number as `1,234,567`.
pub fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// Formats a count as `1 reply` or `2 replies`.
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { many })
}

/// One reply often costs less than a cent, so small sums get more digits.
pub fn dollars(sum: f64) -> String {
    let digits = if sum == 0.0 || sum >= 1.0 { 2 } else { 4 };
    format!("${sum:.digits$}")
}

pub fn duration(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..60_000 => format!("{:.1} s", ms as f64 / 1e3),
        _ => format!("{} min {} s", ms / 60_000, ms / 1000 % 60),
    }
}

pub fn date(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// Formats usage as `120 in · 30 out · 9,000 cache read · $0.0035`.
pub fn spent(usage: &Usage) -> String {
    let mut line = format!("{} in · {} out", count(usage.input), count(usage.output));
    for (tokens, kind) in [(usage.cache_read, "cache read"), (usage.cache_write, "cache write")] {
        if tokens > 0 {
            line += &format!(" · {} {kind}", count(tokens));
        }
    }
    format!("{line} · {}", dollars(usage.cost.total))
}
