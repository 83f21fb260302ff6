//! Reads many sessions at once, for a caller that takes the results one by one.

use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex};
use std::thread;

/// So few sessions are not worth a thread, and the first results should come at once.
const FIRST_BATCH: usize = 8;
const LARGEST_BATCH: usize = 256;
/// With more, the disk or the memory sets the pace.
const MAX_THREADS: usize = 8;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS)));

/// Maps `items` in order, on several threads. The batches grow, so a caller that stops early wastes little.
pub fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> impl Iterator<Item = R> {
    let (mut items, mut size) = (items.into_iter().fuse(), FIRST_BATCH);
    let next_batch = move || {
        let batch: Vec<_> = items.by_ref().take(size).collect();
        size = LARGEST_BATCH.min(size * 2);
        (!batch.is_empty()).then(|| map_batch(batch, &work))
    };
    std::iter::from_fn(next_batch).flatten()
}

fn map_batch<T: Send, R: Send>(batch: Vec<T>, work: &(impl Fn(T) -> R + Sync)) -> Vec<R> {
    let threads = if batch.len() > FIRST_BATCH { *THREADS } else { 1 };
    let queue = Mutex::new(batch.into_iter().enumerate());
    let drain = || {
        let taken = std::iter::from_fn(|| queue.lock().unwrap().next());
        taken.map(|(index, item)| (index, work(item))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        // If a thread cannot be started, the others do its share.
        let helpers: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, drain)).collect();
        let mut results = drain();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
