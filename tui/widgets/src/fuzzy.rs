//! Finds what a few typed letters mean.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// Returns the indexes of the candidates that have the letters of each word in order, the best first.
pub fn rank<'a>(query: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<usize> {
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut scratch) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let scored = candidates.into_iter().enumerate().filter_map(|(index, candidate)| {
        let score = pattern.score(Utf32Str::new(candidate, &mut scratch), &mut matcher)?;
        Some((std::cmp::Reverse(score), if query.is_empty() { 0 } else { candidate.len() }, index))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable();
    scored.into_iter().map(|(.., index)| index).collect()
}

/// Returns the indexes of the candidates that have each word as it is, in their own order. In long texts, loose letters
/// match everything.
pub(crate) fn having_words<'a>(query: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<usize> {
    let query = query.to_lowercase();
    let has_words = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        query.split_whitespace().all(|word| candidate.contains(word))
    };
    let found = candidates.into_iter().enumerate().filter(|(_, candidate)| query.is_empty() || has_words(candidate));
    found.map(|(index, _)| index).collect()
}
