//! Turns SIGINT, SIGTERM and SIGHUP into an abort.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// An abort takes a moment, and commands get two seconds to end. Past this, the main thread must be stuck writing to a
/// reader that has stopped.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

/// The exit code that the run was told to stop with, once it has been.
pub type Stop = watch::Sender<Option<u8>>;

/// Returns once the run is told to stop.
pub async fn stopped(stop: &Stop) {
    _ = stop.subscribe().wait_for(Option::is_some).await;
}

/// Listens for SIGINT, SIGTERM and SIGHUP.
pub fn listen() -> io::Result<Stop> {
    listen_for(&[SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()], || {})
}

/// Listens for `kinds`. If the process does not end soon after one, this calls `before_exit` and ends it.
pub fn listen_for(kinds: &[SignalKind], before_exit: fn()) -> io::Result<Stop> {
    let stop = Stop::default();
    for &kind in kinds {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            let code = 128 + kind.as_raw_value();
            stop.send_replace(Some(code as u8));
            tokio::time::sleep(SHUTDOWN_TIMEOUT).await;
            _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, tokio::task::spawn_blocking(before_exit)).await;
            std::process::exit(code);
        });
    }
    Ok(stop)
}
