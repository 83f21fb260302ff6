//! Runs futures side by side in one instance.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::future::{AbortHandle, LocalBoxFuture, abortable};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

thread_local! {
    static SPAWNED: RefCell<Vec<LocalBoxFuture<'static, ()>>> = RefCell::default();
}

/// Work that runs until it is done, or this is dropped.
#[must_use = "dropping a task ends it"]
pub struct Task(Option<AbortHandle>);

impl Task {
    /// Lets it run on, until [`block_on`] returns.
    pub fn detach(mut self) {
        self.0 = None;
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortHandle::abort);
    }
}

/// Starts `work` beside the future that [`block_on`] runs.
pub fn spawn(work: impl Future<Output = ()> + 'static) -> Task {
    let (work, handle) = abortable(work);
    SPAWNED.with_borrow_mut(|spawned| spawned.push(work.map(drop).boxed_local()));
    Task(Some(handle))
}

#[derive(Default)]
struct WakeFlag {
    is_woken: AtomicBool,
    parked: Mutex<Option<Waker>>,
}

impl Wake for WakeFlag {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::Relaxed);
        self.parked.lock().unwrap().take().into_iter().for_each(Waker::wake);
    }
}

/// Runs `main`, and what it spawns, until `main` is done. A blocking import holds them all up.
pub fn block_on<T: 'static>(main: impl Future<Output = T>) -> T {
    wit_bindgen::block_on(async {
        let (mut main, mut tasks, flag) = (pin!(main), FuturesUnordered::new(), Arc::<WakeFlag>::default());
        let waker = Waker::from(flag.clone());
        // wit-bindgen takes a future that pauses for one that waits for the host. So it pauses only for that.
        std::future::poll_fn(|outer| {
            let mut context = Context::from_waker(&waker);
            *flag.parked.lock().unwrap() = None;
            loop {
                flag.is_woken.store(false, Ordering::Relaxed);
                if let Poll::Ready(outcome) = main.as_mut().poll(&mut context) {
                    return Poll::Ready(outcome);
                }
                tasks.extend(SPAWNED.take());
                while let Poll::Ready(Some(())) = tasks.poll_next_unpin(&mut context) {}
                if !flag.is_woken.load(Ordering::Relaxed) && SPAWNED.with_borrow(Vec::is_empty) {
                    *flag.parked.lock().unwrap() = Some(outer.waker().clone());
                    return Poll::Pending;
                }
            }
        })
        .await
    })
}
