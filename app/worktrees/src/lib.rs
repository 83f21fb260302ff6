//! The checkouts of `--worktree NAME`, each in `.worktrees/NAME` of its repository and on the branch `pinion/NAME`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pinion_config::check_name;
use pinion_error::{Error, Result};

const FOLDER: &str = ".worktrees";
/// Lists the ignored files that a new worktree starts with, in the form of a `.gitignore`.
const INCLUDE_FILE: &str = ".worktreeinclude";

/// The worktrees of one repository.
pub struct Worktrees {
    /// The real path of the main checkout.
    root: PathBuf,
    /// Where the user is within their checkout.
    below: PathBuf,
    workspace: PathBuf,
}

/// One worktree, as a list shows it.
pub struct Listed {
    /// Its name.
    pub name: String,
    /// Its folder.
    pub path: PathBuf,
    /// How many of its files differ from its last commit.
    pub changed_files: usize,
    /// How many of its commits the main checkout lacks.
    pub commits: usize,
}

fn git(folder: &Path, args: &[&str]) -> Result<Vec<u8>> {
    run(Command::new("git"), folder, args)
}

/// No hook runs, since a repository can keep those among the files that an agent edits.
fn run(mut command: Command, folder: &Path, args: &[&str]) -> Result<Vec<u8>> {
    command.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-C"]).arg(folder);
    let output = command.args(args).stdin(Stdio::null()).output();
    let output = output.map_err(|cause| Error::Invalid(format!("Cannot run git: {cause}. Install it.")))?;
    let failed =
        || Error::Invalid(format!("git {} failed: {}", args[0], String::from_utf8_lossy(&output.stderr).trim()));
    if output.status.success() { Ok(output.stdout) } else { Err(failed()) }
}

fn paths(listed: &[u8]) -> impl Iterator<Item = &Path> {
    listed.split(|byte| *byte == 0).filter(|path| !path.is_empty()).map(|path| OsStr::from_bytes(path).as_ref())
}

fn branch(name: &str) -> String {
    format!("pinion/{name}")
}

impl Worktrees {
    /// Those of the repository that `workspace` is in, even if that is in one of them.
    pub fn of(workspace: &Path) -> Result<Self> {
        let unfit = |_| Error::Invalid("A worktree needs a git repository with a commit. Run pinion in one.".into());
        let found = git(workspace, &["rev-parse", "--show-toplevel", "--show-prefix", "HEAD"]).map_err(unfit)?;
        let mut lines = found.split(|byte| *byte == b'\n').map(|line| PathBuf::from(OsStr::from_bytes(line)));
        let (top, below) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        let main = top.parent().filter(|folder| folder.ends_with(FOLDER)).and_then(Path::parent);
        let root = main.filter(|main| main.join(".git").exists()).unwrap_or(&top).to_owned();
        // The agent can write here, and must not choose where the next checkout goes.
        if root.join(FOLDER).is_symlink() {
            return Err(Error::file(&root.join(FOLDER), "it is a link. Remove it."));
        }
        Ok(Self { root, below, workspace: workspace.into() })
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(FOLDER).join(check_name("worktree name", name)?);
        if path.is_symlink() { Err(Error::file(&path, "it is a link. Remove it.")) } else { Ok(path) }
    }

    /// Returns the workspace's counterpart in a worktree. With `may_create`, a missing one is made from `HEAD`.
    pub fn open(&self, name: &str, may_create: bool) -> Result<PathBuf> {
        let (path, folder) = (self.path(name)?, self.root.join(FOLDER));
        if !may_create && !path.join(".git").exists() {
            return Err(Error::Invalid(format!("There is no worktree named {name}. `pinion worktrees` lists them.")));
        }
        // Two sessions can start in one worktree at once.
        let lock = fs::create_dir_all(&folder)
            .and_then(|()| File::open(&folder))
            .map_err(|it| Error::unwritable(&folder, it))?;
        _ = lock.lock();
        if !path.join(".git").exists() {
            _ = File::create_new(folder.join(".gitignore"))
                .and_then(|mut file| std::io::Write::write_all(&mut file, b"*\n"));
            let (place, branch) = (path.to_string_lossy(), branch(name));
            // Git still knows of one whose folder was deleted.
            _ = git(&self.root, &["worktree", "remove", &place]);
            let is_known = git(&self.root, &["show-ref", "--verify", &format!("refs/heads/{branch}")]).is_ok();
            let start = if is_known { &[&*place, &branch][..] } else { &["-b", &branch, &place, "HEAD"] };
            git(&self.workspace, &[&["worktree", "add", "--quiet"], start].concat())?;
            self.included(&self.root)?.iter().try_for_each(|file| self.copy(file, &path))?;
        }
        // A link of the agent's making must not choose the next session's workspace.
        Ok(path.join(&self.below).canonicalize().ok().filter(|it| it.is_dir() && it.starts_with(&path)).unwrap_or(path))
    }

    /// Runs git in a checkout with the repository's own config, wherever an agent has made its `.git` lead.
    fn git_in(&self, checkout: &Path, args: &[&str]) -> Result<Vec<u8>> {
        let (common, mut command) = (git(&self.root, &["rev-parse", "--git-common-dir"])?, Command::new("git"));
        command.env("GIT_COMMON_DIR", self.root.join(OsStr::from_bytes(common.trim_ascii_end())));
        run(command, checkout, args)
    }

    /// A checkout's ignored files that the project lists.
    fn included(&self, checkout: &Path) -> Result<Vec<PathBuf>> {
        if !self.root.join(INCLUDE_FILE).is_file() {
            return Ok(Vec::new());
        }
        let list = |rules: &str, more| self.git_in(checkout, &["ls-files", "-z", "--others", "--ignored", rules, more]);
        let (listed, ignored) = (
            list(&format!("--exclude-from={}", self.root.join(INCLUDE_FILE).display()), "--")?,
            list("--exclude-standard", "--directory")?,
        );
        let ignored: std::collections::HashSet<_> = paths(&ignored).collect();
        let is_wanted = |file: &&Path| !file.starts_with(FOLDER) && file.ancestors().any(|it| ignored.contains(it));
        Ok(paths(&listed).filter(is_wanted).map(Into::into).collect())
    }

    /// A link stays one, since it may lead to a file that the sandbox hides.
    fn copy(&self, file: &Path, worktree: &Path) -> Result<()> {
        let (from, to) = (self.root.join(file), worktree.join(file));
        if from.is_dir() && !from.is_symlink()
            || to.exists()
            || file.ancestors().any(|it| worktree.join(it).is_symlink())
        {
            return Ok(());
        }
        let copied = fs::create_dir_all(to.parent().unwrap_or(worktree)).and_then(|()| match fs::read_link(&from) {
            Ok(target) => std::os::unix::fs::symlink(target, &to),
            Err(_) => fs::copy(&from, &to).map(drop),
        });
        copied.map_err(|cause| Error::unwritable(&to, cause))
    }

    /// Lists them by name.
    pub fn list(&self) -> Result<Vec<Listed>> {
        let entries = self.root.join(FOLDER).read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = entries
            .filter(|it| it.path().join(".git").is_file())
            .filter_map(|it| it.file_name().into_string().ok())
            .collect();
        names.sort();
        names.iter().map(|name| self.describe(name)).collect()
    }

    fn describe(&self, name: &str) -> Result<Listed> {
        let (path, text) = (self.path(name)?, |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim().to_owned());
        let changed_files = paths(&self.git_in(
            &path,
            &["status", "--ignore-submodules=dirty", "--porcelain", "-z", "--no-renames", "--untracked-files=all"],
        )?)
        .count();
        let main = text(git(&self.root, &["rev-parse", "HEAD"])?);
        let commits = text(self.git_in(&path, &["rev-list", &format!("{main}..HEAD")])?).lines().count();
        Ok(Listed { name: name.into(), path, changed_files, commits })
    }

    /// Removes a worktree and its branch, unless that would lose work.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.open(name, false)?;
        let Listed { path, changed_files, commits, .. } = self.describe(name)?;
        let differs = |file: &PathBuf| {
            fs::read(path.join(file)).is_ok_and(|own| fs::read(self.root.join(file)).ok() != Some(own))
        };
        let loss = match self.included(&path)?.into_iter().find(differs) {
            _ if changed_files > 0 => format!("it has uncommitted changes. Run /merge {name}, or discard them"),
            _ if commits > 0 => format!("it has commits that are not merged. Run /merge {name}"),
            Some(file) => {
                format!("its {} differs from the main checkout's. Copy it over, or delete it", file.display())
            }
            None => {
                git(&self.root, &["worktree", "remove", &path.to_string_lossy()])?;
                // This fails if the worktree has moved on to another branch, and left commits on its own.
                _ = git(&self.root, &["branch", "--delete", &branch(name)]);
                return Ok(());
            }
        };
        Err(Error::Invalid(format!("The worktree {name} was kept, because {loss}.")))
    }
}
