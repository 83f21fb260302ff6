//! npm's file of settings.

/// The keys and values in the text of an `.npmrc`.
pub fn npm_settings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split_once('='));
    lines.map(|(key, value)| (key.trim(), value.trim().trim_matches('"'))).filter(|(key, _)| !key.contains(['#', ';']))
}
