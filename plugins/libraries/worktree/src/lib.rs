//! A subagent's git worktree in the temp folder, whose changes end up on a branch.

use pinion_sdk::process::{self, Command};
use pinion_sdk::tool::{Failure, Finished, Result};
use serde::{Deserialize, Serialize};

/// The start of the name of each subagent's branch.
pub const BRANCH_PREFIX: &str = "subagent/";
const MAX_FILES_NAMED: &str = "--stat-count=30";
/// The options with which git runs no hook. `--no-verify` would leave some running.
pub const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];
const NO_IDENTITY: [&str; 4] = ["-c", "user.name=pinion", "-c", "user.email=pinion@localhost"];

/// One worktree. It is a subagent's note, so that it can be found again.
#[derive(Serialize, Deserialize)]
pub struct Worktree {
    root: String,
    /// The workspace's counterpart, which may lie below the root.
    pub folder: String,
    /// The branch that its changes are saved to.
    pub branch: String,
    base: String,
}

/// The command for a program with these arguments.
pub fn command(program: &str, args: &[&str]) -> Command {
    let args = args.iter().copied().map(Into::into).collect();
    Command { program: program.into(), args, env: Vec::new(), cwd: None, pipe_stdin: false, merge_stderr: false }
}

/// Returns what it printed. An error holds its complaint.
fn run(program: &str, args: &[&str]) -> Result<String> {
    match Finished::wait(process::spawn(&command(program, args))?, None) {
        Finished { code: Some(0), stdout, .. } => Ok(stdout.trim_end().into()),
        Finished { stderr, .. } => Err(Failure(stderr.trim_end().into())),
    }
}

/// Runs git in the workspace, and returns what it printed.
pub fn git(args: &[&str]) -> Result<String> {
    run("git", args)
}

/// Git trips over a worktree that another subagent is just adding or removing.
fn git_with_retries(args: &[&str]) -> Result<String> {
    [100, 400].into_iter().fold(git(args), |tried, pause| {
        tried.or_else(|_| {
            pinion_sdk::clock::sleep(pause);
            git(args)
        })
    })
}

/// The options that let git commit although the user has set no name.
pub fn identity() -> &'static [&'static str] {
    if git(&["var", "GIT_COMMITTER_IDENT"]).is_ok() { &[] } else { &NO_IDENTITY }
}

/// Commits all changes in the checkout at `root`, if it has any, with no hook run.
pub fn commit_all(root: &str, message: &str) -> Result<()> {
    git(&["-C", root, "add", "--all"])?;
    if git(&["-C", root, "diff", "--cached", "--quiet"]).is_err() {
        git(&[&["-C", root], identity(), &NO_HOOKS, &["commit", "--quiet", "--no-gpg-sign", "--message", message]]
            .concat())?;
    }
    Ok(())
}

impl Worktree {
    /// Checks `HEAD` out in a new folder.
    pub fn add() -> Result<Self> {
        let added = (|| {
            let (base, below) = (git(&["rev-parse", "--verify", "HEAD"])?, git(&["rev-parse", "--show-prefix"])?);
            let root = run("mktemp", &["-d", "-t", "pinion-worktree.XXXXXXXX"])?;
            git_with_retries(&["worktree", "add", "--quiet", "--detach", &root, &base])?;
            let branch = format!("{BRANCH_PREFIX}{:08x}", pinion_sdk::random::next_u64() as u32);
            Ok(Self { folder: format!("{root}/{below}").trim_end_matches('/').into(), root, branch, base })
        })();
        added.map_err(|Failure(cause)| {
            Failure(format!(
                "Cannot create a worktree. It requires a writable git repository with at least one commit. {cause}"
            ))
        })
    }

    /// The worktree that a subagent's note names.
    pub fn of(note: Option<&str>) -> Option<Self> {
        serde_json::from_str(note?).ok()
    }

    /// Saves the changes, and says where they are. With `is_last` the worktree is then removed, if they are safe.
    pub fn finish(&self, title: &str, is_last: bool) -> String {
        let Self { root, branch, .. } = self;
        match self.save(title) {
            Ok(changes) => {
                if is_last {
                    _ = git_with_retries(&["worktree", "remove", "--force", root]);
                }
                changes.map_or("It changed nothing in its worktree.".into(), |changes| {
                    format!("Its changes are on the branch {branch}, and not in the workspace. To apply them, run `git merge {branch}`.\n{changes}")
                })
            }
            Err(Failure(cause)) => format!("Its changes could not be committed, and are in {root}. {cause}"),
        }
    }

    /// Commits the changes to the branch. Returns a list of them, if there are any.
    pub fn save(&self, title: &str) -> Result<Option<String>> {
        commit_all(&self.root, title)?;
        let head = git(&["-C", &self.root, "rev-parse", "HEAD"])?;
        if head == self.base {
            return Ok(None);
        }
        git_with_retries(&["branch", "--force", "--no-track", &self.branch, &head])?;
        git(&["-C", &self.root, "diff", "--stat=100", MAX_FILES_NAMED, &self.base, &head]).map(Some)
    }
}
