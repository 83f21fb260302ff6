//! The thread that does all of a process's HTTP.
//!
//! A connection hands each chunk of a body to its reader, and a server sends each token as a chunk. On a runtime with
//! several threads, nearly every such hand-over would wake another thread.

use std::sync::{Arc, LazyLock};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};

static NETWORK: LazyLock<(Handle, Thread)> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().expect("the system has room for a runtime");
    let handle = runtime.handle().clone();
    let serve = move || runtime.block_on(std::future::pending::<()>());
    let spawned = thread::Builder::new().name("network".into()).spawn(serve);
    (handle, spawned.expect("the system has room for a thread").thread().clone())
});

/// Each transfer that is under way holds a clone.
static TRANSFERS: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

/// Runs a request, with the reading of its response.
pub(super) fn spawn(transfer: impl Future<Output = ()> + Send + 'static) {
    let ((runtime, thread), counted) = (&*NETWORK, TRANSFERS.clone());
    runtime.spawn(async move {
        let _counted = counted;
        transfer.await
    });
    thread.unpark();
}

/// Lets data pile up for a transfer. If there is no other, the whole thread sleeps, so that no packet wakes it.
pub(super) async fn pause(length: Duration) {
    if Arc::strong_count(&TRANSFERS) == 2 { thread::park_timeout(length) } else { tokio::time::sleep(length).await }
}
