//! A task's repository: its fresh checkouts, and the changes in one as a patch.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, ensure};
use pinion::{Options, Variables};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::{Mutex, OnceCell};

use crate::scratch::{self, Scratch};

/// Git runs no program for a checkout. So a file of LFS stays a pointer, and a patch holds what the agent wrote there.
const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "filter.lfs.process=",
    "filter.lfs.smudge=",
    "filter.lfs.clean=",
    "filter.lfs.required=false",
];

/// A repository, which all tasks that name it share.
pub struct Source {
    location: String,
    variables: Variables,
    /// The full path of git. With a bare name, each start would copy this process's memory map.
    program: PathBuf,
    scratch: PathBuf,
    /// The one download of a URL, which lasts until its last task has ended.
    mirror: OnceCell<TempDir>,
    /// The folder of its objects.
    objects: OnceCell<String>,
    commits: Mutex<HashMap<String, Result<String, String>>>,
}

/// A checkout, with a second git folder that the agent cannot reach.
pub struct Checkout {
    pub commit: String,
    workspace: PathBuf,
    git_dir: PathBuf,
}

impl Source {
    pub fn is_url(location: &str) -> bool {
        location.split('/').next().is_some_and(|start| start.contains(':'))
    }

    pub fn new(location: &str, options: &Options, scratch: &Scratch) -> Self {
        let mut variables = options.variables.clone();
        // In a git hook, these would point every command at the user's repository.
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().for_each(|name| _ = variables.0.remove(OsStr::new(name)));
        let program = variables.find_program("git").unwrap_or("git".into());
        let (mirror, objects, commits) = Default::default();
        Self { location: location.into(), variables, program, scratch: scratch.downloads(), mirror, objects, commits }
    }

    /// A name for its checkouts. Package caches go by their path, so two repositories share none.
    pub fn folder_name(&self) -> String {
        format!("repo-{}", &blake3::hash(self.location.as_bytes()).to_hex()[..12])
    }

    fn git(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).arg("-C").arg(folder);
        command.env_clear().envs(&self.variables.0).env("GIT_TERMINAL_PROMPT", "0");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    async fn folder(&self) -> Result<&Path> {
        if !Self::is_url(&self.location) {
            return Ok(self.location.as_ref());
        }
        let download = async || {
            let mirror = tempfile::tempdir_in(&self.scratch)?;
            let mut clone = self.git(mirror.path());
            output_of(clone.args(["clone", "--quiet", "--bare", "--template=", "--", &self.location, "."])).await?;
            anyhow::Ok(mirror)
        };
        Ok(self.mirror.get_or_try_init(download).await.context("Cannot clone the repository")?.path())
    }

    /// The commit of a ref, which is the same for all tasks of the batch.
    pub async fn commit(&self, reference: Option<&str>) -> Result<String> {
        let (folder, name, mut known) = (self.folder().await?, reference.unwrap_or("HEAD"), self.commits.lock().await);
        if !known.contains_key(name) {
            let find = async || {
                ensure!(
                    folder.join(".git").exists() || folder.join("objects").is_dir(),
                    "{} is not the top of a git repository",
                    self.location
                );
                let wanted = format!("{name}^{{commit}}");
                let found =
                    output_of(self.git(folder).args(["rev-parse", "--verify", "--end-of-options", &wanted])).await;
                found.with_context(|| format!("{name} is no commit of the repository"))
            };
            known.insert(name.into(), find().await.map_err(|cause| format!("{cause:#}")));
        }
        known[name].clone().map_err(|cause| anyhow!(cause))
    }

    /// Fills an empty folder. The objects are copied, since the agent could change linked ones in the original.
    pub async fn check_out(&self, reference: Option<&str>, workspace: &Path) -> Result<Checkout> {
        let (commit, folder) = (self.commit(reference).await?, self.folder().await?);
        let clone = ["clone", "--quiet", "--no-hardlinks", "--dissociate", "--no-checkout", "--template=", "--"];
        output_of(self.git(workspace).args(clone).arg(folder).arg(".")).await?;
        output_of(self.git(workspace).args(["checkout", "--quiet", "--detach", &commit])).await?;
        let git_dir = workspace.with_file_name("base.git");
        scratch::copy(&workspace.join(".git"), &git_dir, |entry| entry.ends_with("objects"))?;
        // Git trusts an entry of the index only if that is newer than the file, so the copy keeps the time.
        File::open(git_dir.join("index"))?.set_modified(workspace.join(".git/index").metadata()?.modified()?)?;
        let find = ["rev-parse", "--path-format=absolute", "--git-path", "objects"];
        let common = self.objects.get_or_try_init(async || output_of(self.git(folder).args(find)).await).await?;
        fs::create_dir_all(git_dir.join("objects/info"))?;
        fs::write(git_dir.join("objects/info/alternates"), common)?;
        Ok(Checkout { commit, workspace: workspace.into(), git_dir })
    }

    /// Saves all that differs from the commit, whether the agent has committed it or not.
    ///
    /// Returns the submodules that have files, which no patch can hold.
    pub async fn save_patch(&self, checkout: &Checkout, file: &Path) -> Result<Vec<String>> {
        let git = || {
            let mut command = self.git(&checkout.workspace);
            command.env("GIT_DIR", &checkout.git_dir).env("GIT_WORK_TREE", &checkout.workspace);
            command
        };
        // Git lists a repository that the agent has made as a folder, and would leave its files out.
        loop {
            let new = output_of(git().args(["ls-files", "-z", "--others", "--exclude-standard"])).await?;
            let nested =
                new.split('\0').filter(|path| path.ends_with('/')).map(|it| checkout.workspace.join(it).join(".git"));
            if nested.filter(|path| fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_ok()).count() == 0 {
                break;
            }
        }
        let has_submodules = checkout.workspace.join(".gitmodules").exists();
        let staged =
            if has_submodules { output_of(git().args(["ls-files", "-z", "--stage"])).await? } else { String::new() };
        let submodules =
            staged.split('\0').filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1));
        let has_files = |path: &&str| checkout.workspace.join(path).read_dir().is_ok_and(|mut it| it.next().is_some());
        let left_out: Vec<String> = submodules.filter(has_files).map(Into::into).collect();
        let excluded = left_out.iter().map(|path| format!(":(exclude,literal){path}"));
        output_of(git().args(["add", "--all", "--", "."]).args(excluded)).await?;
        file.parent().map(fs::create_dir_all).transpose()?;
        // Unlike `diff`, this follows none of the user's settings, such as one for no prefixes.
        output_of(
            git().args(["diff-index", "--cached", "--binary", "-M", &checkout.commit]).stdout(File::create(file)?),
        )
        .await
        .map(|_| left_out)
    }
}

async fn output_of(command: &mut Command) -> Result<String> {
    let output = command.spawn().context("Cannot run git. Install it")?.wait_with_output().await?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", pinion_console::shorten(complaint.trim(), 500));
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}
