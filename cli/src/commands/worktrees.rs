//! `pinion worktrees`.

use anyhow::Result;
use pinion_console::{report, table};
use pinion_worktrees::{Listed, Worktrees};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Remove this worktree and its branch, unless it has work that is not merged
    #[arg(long, value_name = "NAME")]
    remove: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let worktrees = Worktrees::of(&std::env::current_dir()?)?;
    if let Some(name) = args.remove {
        return Ok(worktrees.remove(&name).map(|()| report(&format!("Removed the worktree {name}.")))?);
    }
    let cells = |Listed { name, path, changed_files, commits }| {
        [name, changed_files.to_string(), commits.to_string(), path.display().to_string()]
    };
    match worktrees.list()? {
        none if none.is_empty() => report("There are no worktrees. `pinion --worktree NAME` makes one."),
        all => table(Some(["NAME", "CHANGED FILES", "UNMERGED COMMITS", "FOLDER"]), all.into_iter().map(cells))?,
    }
    Ok(())
}
