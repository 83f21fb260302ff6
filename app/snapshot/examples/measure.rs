//! Times snapshots of a folder, which it leaves unchanged: `measure STORE WORKSPACE`.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pinion_snapshot::{Config, Limits, Snapshots};
use rustix::time::{ClockId, clock_gettime};

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [store, workspace] = paths.try_into().map_err(|_| "usage: measure STORE WORKSPACE")?;
    let workspace = workspace.canonicalize()?;
    let excluded = Arc::new(|_: &_| false);
    let snapshots = Snapshots::new(Config { store, workspace, home: None, excluded, limits: Limits::default() });

    let id = time("take", || snapshots.take())?;
    time("take again", || snapshots.take())?;
    time("plan", || snapshots.plan(&id))?;
    Ok(())
}

fn time<T>(name: &str, run: impl FnOnce() -> T) -> T {
    let cpu_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    let (start, cpu_at_start) = (Instant::now(), cpu_time());
    let result = run();
    println!("{name}: {:.1?}, with {:.1?} of CPU time", start.elapsed(), cpu_time() - cpu_at_start);
    result
}
