//! Times snapshots of a folder, which it leaves unchanged: `measure STORE WORKSPACE`.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use pinion_snapshot::{Config, Limits, Snapshots};

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [store, workspace] = paths.try_into().map_err(|_| "usage: measure STORE WORKSPACE")?;
    let workspace = workspace.canonicalize()?;
    let excluded = Arc::new(|_: &_| false);
    let snapshots = Snapshots::new(Config { store, workspace, home: None, excluded, limits: Limits::default() });

    let start = Instant::now();
    let id = snapshots.take()?;
    println!("take: {:.1?}", start.elapsed());
    let start = Instant::now();
    snapshots.plan(&id)?;
    println!("plan: {:.1?}", start.elapsed());
    Ok(())
}
