//! A git worktree in the temp folder, whose changes end up on a branch.

use pinion_sdk::process::{self, Command, Event};
use pinion_sdk::tool::{Failure, Result};

const MAX_FILES_NAMED: &str = "--stat-count=30";
/// `--no-verify` would leave some running.
const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];
const NO_IDENTITY: [&str; 4] = ["-c", "user.name=pinion", "-c", "user.email=pinion@localhost"];

pub struct Worktree {
    root: String,
    /// The workspace's counterpart, which may lie below the root.
    pub folder: String,
    branch: String,
    base: String,
}

/// Returns what it printed. An error holds its complaint.
fn run(program: &str, cwd: Option<&str>, args: &[&str]) -> std::result::Result<String, String> {
    let (args, cwd) = (args.iter().copied().map(Into::into).collect(), cwd.map(Into::into));
    let command =
        Command { program: program.into(), args, env: Vec::new(), cwd, pipe_stdin: false, merge_stderr: false };
    let child = process::spawn(&command).map_err(|error| error.message)?;
    let (mut stdout, mut stderr, mut code) = (Vec::new(), Vec::new(), None);
    loop {
        // What a git hook leaves running can hold the pipes open.
        match child.next(code.map(|_| 1000)) {
            Event::Stdout(data) => stdout.extend(data),
            Event::Stderr(data) => stderr.extend(data),
            Event::Exited(exited) => code = Some(exited),
            Event::Finished | Event::Idle => break,
        }
    }
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
    if code == Some(0) { Ok(text(&stdout)) } else { Err(text(&stderr)) }
}

fn git(args: &[&str]) -> std::result::Result<String, String> {
    run("git", None, args)
}

/// Git trips over a worktree that another subagent is just adding or removing.
fn git_with_retries(args: &[&str]) -> std::result::Result<String, String> {
    [100, 400].into_iter().fold(git(args), |tried, pause| {
        tried.or_else(|_| {
            pinion_sdk::clock::sleep(pause);
            git(args)
        })
    })
}

impl Worktree {
    pub fn add() -> Result<Self> {
        let added = (|| {
            let (base, below) = (git(&["rev-parse", "--verify", "HEAD"])?, git(&["rev-parse", "--show-prefix"])?);
            let root = run("mktemp", None, &["-d", "-t", "pinion-worktree.XXXXXXXX"])?;
            git_with_retries(&["worktree", "add", "--quiet", "--detach", &root, &base])?;
            let branch = format!("subagent/{:08x}", pinion_sdk::random::next_u64() as u32);
            Ok(Self { folder: format!("{root}/{below}").trim_end_matches('/').into(), root, branch, base })
        })();
        added.map_err(|cause: String| {
            Failure(format!(
                "Cannot create a worktree. It requires a writable git repository with at least one commit. {cause}"
            ))
        })
    }

    /// Says where the changes are. Unless they are safe on the branch, the worktree stays.
    pub fn finish(self, title: &str) -> String {
        let Self { root, branch, .. } = &self;
        match self.save(title) {
            Ok(changes) => {
                _ = git_with_retries(&["worktree", "remove", "--force", root]);
                changes.map_or("It changed nothing in its worktree.".into(), |changes| {
                    format!("Its changes are on the branch {branch}, and not in the workspace. To apply them, run `git merge {branch}`.\n{changes}")
                })
            }
            Err(cause) => format!("Its changes could not be committed, and are in {root}. {cause}"),
        }
    }

    fn save(&self, title: &str) -> std::result::Result<Option<String>, String> {
        let inside = |args: &[&str]| run("git", Some(&self.root), args);
        inside(&["add", "--all"])?;
        if inside(&["diff", "--cached", "--quiet"]).is_err() {
            let identity = if inside(&["var", "GIT_COMMITTER_IDENT"]).is_ok() { &[][..] } else { &NO_IDENTITY };
            inside(&[identity, &NO_HOOKS, &["commit", "--quiet", "--no-gpg-sign", "--message", title]].concat())?;
        }
        let head = inside(&["rev-parse", "HEAD"])?;
        if head == self.base {
            return Ok(None);
        }
        git_with_retries(&["branch", "--no-track", &self.branch, &head])?;
        inside(&["diff", "--stat=100", MAX_FILES_NAMED, &self.base, &head]).map(Some)
    }
}
