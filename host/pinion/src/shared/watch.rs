//! Reloads when a file that the session was read from changes.

use std::sync::Weak;
use std::time::Duration;

use super::Shared;

/// Closing a watcher takes the kernel longer than a short run takes in all.
const GRACE: Duration = Duration::from_millis(500);
/// A build or an install writes several times.
const SETTLE: Duration = Duration::from_millis(100);

pub(super) async fn run(shared: Weak<Shared>) {
    tokio::time::sleep(GRACE).await;
    let mut _interest;
    while let Some(shared) = shared.upgrade() {
        // Watching begins before the reading, so no change falls between them.
        let (sources, changed) = (shared.loadout().sources.clone(), shared.changed.clone());
        _interest = match shared.loader.engine.watching.watch(&sources, changed.clone()) {
            Ok(interest) => interest,
            Err(cause) => return shared.options.warn(format!("Changed files will not be reloaded: {cause}.")),
        };
        if let Err(error) = shared.reload().await {
            shared.loader.options.warn(format!("Nothing was reloaded. {error}"));
        }
        if shared.loadout().sources == sources {
            drop(shared);
            changed.notified().await;
            tokio::time::sleep(SETTLE).await;
        }
    }
}
