//! Slows down whoever keeps guessing.
//!
//! A guess waits before it is judged, so a right one takes as long as a wrong one and hanging up early tells nothing.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const FREE_MISSES: u32 = 5;
const INTERVAL: Duration = Duration::from_millis(500);
const MAX_WAIT: Duration = Duration::from_secs(5);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(60);
/// Past this many addresses, all new ones share one record.
const MAX_PEERS: usize = 4096;

#[derive(Default)]
pub struct Throttle(Mutex<HashMap<Option<IpAddr>, Misses>>);

struct Misses {
    count: u32,
    last: Instant,
    next_turn: Instant,
}

impl Throttle {
    /// Returns when the peer's next attempt may be judged, or `None` if too many wait already.
    pub fn turn(&self, peer: IpAddr, now: Instant) -> Option<Instant> {
        let mut peers = self.0.lock().unwrap();
        peers.retain(|_, misses| now < misses.last + FORGOTTEN_AFTER);
        let key = key(&peers, peer);
        let Some(misses) = peers.get_mut(&key).filter(|misses| misses.count >= FREE_MISSES) else { return Some(now) };
        let turn = Some(misses.next_turn.max(now)).filter(|turn| *turn <= now + MAX_WAIT)?;
        misses.next_turn = turn + INTERVAL;
        Some(turn)
    }

    pub fn note_miss(&self, peer: IpAddr, now: Instant) {
        let mut peers = self.0.lock().unwrap();
        let key = key(&peers, peer);
        let misses = peers.entry(key).or_insert(Misses { count: 0, last: now, next_turn: now });
        (misses.count, misses.last) = (misses.count.saturating_add(1), now);
    }
}

fn key(peers: &HashMap<Option<IpAddr>, Misses>, peer: IpAddr) -> Option<IpAddr> {
    Some(peer).filter(|peer| peers.len() < MAX_PEERS || peers.contains_key(&Some(*peer)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guesser_waits_longer_and_longer_and_others_do_not() {
        let (throttle, now, guesser, other) =
            (Throttle::default(), Instant::now(), [10, 0, 0, 1].into(), [10, 0, 0, 2].into());
        for _ in 0..FREE_MISSES {
            assert_eq!(throttle.turn(guesser, now), Some(now));
            throttle.note_miss(guesser, now);
        }
        let turns: Vec<_> = std::iter::from_fn(|| throttle.turn(guesser, now)).collect();
        assert_eq!(turns, (0..=10).map(|count| now + INTERVAL * count).collect::<Vec<_>>());
        assert_eq!(throttle.turn(other, now), Some(now));
        let later = now + FORGOTTEN_AFTER;
        assert_eq!([throttle.turn(guesser, later), throttle.turn(guesser, later)], [Some(later); 2]);
    }
}
