//! Finds where each of many needles is in a text, at the cost of one search.

use std::collections::HashMap;
use std::iter::successors;

use aho_corasick::Input;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::noncontiguous::NFA;
use memchr::memmem::Finder;

use crate::problem::MAX_PLACES;

/// One more than is listed shows that there are more.
const ENOUGH_PLACES: usize = MAX_PLACES + 1;
/// Up to this many needles, a search for each is faster than an automaton for all.
pub const FEW_NEEDLES: usize = 32;

/// The first places of each needle, none of which may be empty.
///
/// Places that overlap are still different places: `aa` is twice in `aaa`.
pub fn find_all<'a>(text: &[u8], needles: impl Iterator<Item = &'a str>) -> HashMap<&'a str, Vec<usize>> {
    let mut places: HashMap<_, _> = needles.map(|needle| (needle, Vec::new())).collect();
    let mut open: Vec<_> = places.iter_mut().map(|(needle, places)| (*needle, places)).collect();
    while open.len() > FEW_NEEDLES
        && let Ok(automaton) = NFA::builder().prefilter(false).build(open.iter().map(|(needle, _)| needle))
    {
        find_together(text, &automaton, &mut open);
    }
    for (needle, places) in open {
        let finder = Finder::new(needle);
        let next = |&previous: &usize| finder.find(&text[previous + 1..]).map(|ahead| previous + 1 + ahead);
        places.extend(successors(finder.find(text), next).take(ENOUGH_PLACES));
    }
    places
}

/// Needles that are all over the text slow the search down. Then it stops, and leaves the others `open`.
fn find_together(text: &[u8], automaton: &NFA, open: &mut Vec<(&str, &mut Vec<usize>)>) {
    let mut spare_hits = text.len();
    for hit in automaton.try_find_overlapping_iter(Input::new(text)).expect("the default automaton finds overlaps") {
        let (_, places) = &mut open[hit.pattern().as_usize()];
        if places.len() < ENOUGH_PLACES {
            places.push(hit.start());
        } else if spare_hits > 0 {
            spare_hits -= 1;
        } else {
            open.retain(|(_, places)| places.len() < ENOUGH_PLACES);
            open.iter_mut().for_each(|(_, places)| places.clear());
            return;
        }
    }
    open.clear();
}
