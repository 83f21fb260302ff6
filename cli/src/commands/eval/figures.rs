//! What a variant's trials add up to.

use std::collections::BTreeMap;

use pinion::types::Usage;
use serde::Serialize;

use super::results::{Outcome, Results, Verdict};

/// For 95 percent.
const Z: f64 = 1.96;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub variant: String,
    pub model: String,
    pub passed: usize,
    pub failed: usize,
    pub outages: usize,
    pub errors: usize,
    /// Of those that passed or failed.
    pub pass_rate: Option<f64>,
    pub interval: Option<(f64, f64)>,
    pub usage: Usage,
    pub duration_ms: u64,
}

pub fn of(results: &Results) -> Vec<Figures> {
    let mut groups = Vec::<Vec<&Outcome>>::new();
    for outcome in results.outcomes() {
        match groups.iter_mut().find(|group| group[0].key.variant == outcome.key.variant) {
            Some(group) => group.push(outcome),
            None => groups.push(vec![outcome]),
        }
    }
    groups.iter().map(|group| Figures::of(group)).collect()
}

impl Figures {
    fn of(outcomes: &[&Outcome]) -> Self {
        let mut cases = BTreeMap::<_, (f64, f64)>::new();
        for outcome in outcomes.iter().filter(|outcome| outcome.verdict.is_final()) {
            let (passes, tries) = cases.entry(&outcome.key.case).or_default();
            (*passes, *tries) = (*passes + f64::from(outcome.verdict == Verdict::Pass), *tries + 1.0);
        }
        let count = |verdict| outcomes.iter().filter(|outcome| outcome.verdict == verdict).count();
        let (pass_rate, interval) = estimate(&Vec::from_iter(cases.into_values())).unzip();
        Self {
            variant: outcomes[0].key.variant.clone(),
            model: outcomes[0].model.clone(),
            passed: count(Verdict::Pass),
            failed: count(Verdict::Fail),
            outages: count(Verdict::Outage),
            errors: count(Verdict::Error),
            pass_rate,
            interval,
            usage: outcomes.iter().map(|outcome| outcome.usage).sum(),
            duration_ms: outcomes.iter().map(|outcome| outcome.duration_ms).fold(0, u64::saturating_add),
        }
    }
}

/// The rate and its Wilson interval, from each case's passes and tries.
///
/// Tries of one case tend to end alike, so they count only for as much as the spread between cases shows.
fn estimate(cases: &[(f64, f64)]) -> Option<(f64, (f64, f64))> {
    let (passes, tries) = cases.iter().fold((0.0, 0.0), |(passes, tries), case| (passes + case.0, tries + case.1));
    let rate = Some(passes / tries).filter(|rate| rate.is_finite())?;
    let variance = cases.iter().map(|(passes, tries)| (passes - rate * tries).powi(2)).sum::<f64>() / tries.powi(2);
    let size = (rate * (1.0 - rate) / variance).max(cases.len() as f64).min(tries);
    let (middle, scale) = (rate + Z * Z / (2.0 * size), 1.0 + Z * Z / size);
    let reach = Z * (rate * (1.0 - rate) / size + (Z / (2.0 * size)).powi(2)).sqrt();
    Some((rate, (((middle - reach) / scale).max(0.0), ((middle + reach) / scale).min(1.0))))
}

#[cfg(test)]
mod tests {
    fn percents(cases: &[(f64, f64)]) -> [f64; 3] {
        let (rate, (low, high)) = super::estimate(cases).unwrap();
        [rate, low, high].map(|part| (part * 100.0).round())
    }

    #[test]
    fn single_tries_get_wilsons_interval_and_repeats_that_end_alike_add_nothing() {
        let eight_of_ten = |tries| [vec![(tries, tries); 8], vec![(0.0, tries); 2]].concat();
        assert_eq!(percents(&eight_of_ten(1.0)), [80.0, 49.0, 94.0]);
        assert_eq!(percents(&eight_of_ten(5.0)), [80.0, 49.0, 94.0]);
        assert_eq!(percents(&[(4.0, 5.0); 10]), [80.0, 67.0, 89.0]);
        assert_eq!(percents(&[(3.0, 3.0); 10]), [100.0, 72.0, 100.0]);
        assert_eq!(super::estimate(&[]), None);
    }
}
