//! What the requests of one listener share.

use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, Instant};

use pinion_serve::Registry;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::devices::{Devices, random};
use crate::origins::Origins;
use crate::throttle::Throttle;

const CODE_LIFETIME: Duration = Duration::from_secs(300);

pub struct Site {
    pub registry: Arc<Registry>,
    pub origins: RwLock<Origins>,
    /// The hash of the server's token.
    pub token: blake3::Hash,
    /// A host's cookies are the same on all its ports, so each agent directory has a name of its own.
    pub cookie_name: String,
    pub devices: Devices,
    pub codes: Codes,
    pub throttle: Throttle,
    /// The open connections, WebSockets among them.
    pub connections: TaskTracker,
    pub closed: CancellationToken,
}

/// The hashes of the codes in links that nobody has opened, each with its end.
#[derive(Default)]
pub struct Codes(Mutex<Vec<(blake3::Hash, Instant)>>);

impl Codes {
    pub fn make(&self, now: Instant) -> String {
        let (code, mut codes) = (random(), self.0.lock().unwrap());
        codes.retain(|(_, end)| now < *end);
        codes.push((blake3::hash(code.as_bytes()), now + CODE_LIFETIME));
        code
    }

    /// Uses a code up. Returns whether it was valid.
    pub fn redeem(&self, code: &str, now: Instant) -> bool {
        let (given, mut codes) = (blake3::hash(code.as_bytes()), self.0.lock().unwrap());
        codes.iter().position(|(hash, _)| *hash == given).is_some_and(|index| now < codes.swap_remove(index).1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_works_once_and_not_for_long() {
        let (codes, now) = (Codes::default(), Instant::now());
        let (first, second) = (codes.make(now), codes.make(now));
        assert_eq!(
            [codes.redeem("guess", now), codes.redeem(&first, now), codes.redeem(&first, now)],
            [false, true, false]
        );
        assert!(!codes.redeem(&second, now + CODE_LIFETIME));
    }
}
