//! Reads a package from a git repository's objects. Nothing is checked out, so no filter, hook or submodule runs.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use walkdir::WalkDir;

use super::{Context, Progress, Report};
use crate::contents::{Contents, File};
use crate::error::fail;
use crate::source::Repository;
use crate::{Error, Result};

/// This limit counts the whole repository, which may hold more than its package.
const MAX_BYTES: u64 = 512 << 20;
/// A server can make git print whatever it likes.
const MAX_MESSAGE_BYTES: u64 = 16 << 20;
const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// These variables would turn git to the repository that pinion was started from, as in one of its hooks.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_SHALLOW_FILE",
];
const SETTINGS: [&str; 5] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1"];

struct Git<'a> {
    repository: &'a Repository,
    /// An empty folder, which becomes a bare repository.
    folder: &'a Path,
    /// This bounds the download, and what git prints of it.
    max_bytes: u64,
}

pub(super) async fn read(repository: &Repository, scratch: &Path, context: Context<'_>) -> Result<Contents> {
    let Context { revision, report, .. } = context;
    if revision.is_some_and(|revision| !is_commit(revision)) {
        fail!("The pinned revision of {repository} is not a valid commit hash. Fix the project's lock file.");
    }
    let (git, label) = (Git { repository, folder: scratch, max_bytes: MAX_BYTES }, repository.to_string());
    git.output(&["init", "--quiet", "--bare", "--template="], Stdio::null()).await?;
    let commit = git.fetch_commit(revision.or(repository.reference.as_deref()).unwrap_or("HEAD"), report).await?;

    let tree = git.output(&["ls-tree", "-r", "-l", "-z", &commit], Stdio::null()).await?;
    let tree = String::from_utf8_lossy(&tree);
    let entries = tree.split('\0').filter_map(|entry| entry.split_once('\t'));
    let (mut contents, mut wanted) = (Contents::for_tree(entries.clone().map(|(_, path)| path)), Vec::new());
    for (about, path) in entries {
        let [mode, _, id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        if contents.admit(&label, path, size.parse().ok().filter(|_| mode.starts_with("100")))? {
            wanted.push((path, id, mode == "100755"));
        }
    }
    let list = scratch.join("wanted");
    let ids: String = wanted.iter().map(|(_, id, _)| format!("{id}\n")).collect();
    let input = std::fs::write(&list, ids).and_then(|()| std::fs::File::open(&list));
    let input = input.map_err(|cause| Error::unwritable(&list, cause))?;
    let blobs = git.output(&["cat-file", "--batch=%(objectsize)"], input.into()).await?;
    let mut rest = &blobs[..];
    for (path, _, is_executable) in wanted {
        let bytes = next_blob(&mut rest).ok_or_else(|| git.failed(&format!("{path} is missing from it")))?;
        if bytes.starts_with(b"version https://git-lfs") {
            fail!(
                "{path} in {label} is stored in Git LFS, which is not supported. Clone the repository and install the \
                 folder."
            );
        }
        contents.add(&label, path, File { bytes: bytes.into(), is_executable })?;
    }
    contents.revision = Some(commit);
    Ok(contents)
}

impl Git<'_> {
    async fn fetch_commit(&self, reference: &str, report: Report<'_>) -> Result<String> {
        let name = match self.fetch(&["--depth=1"], &[reference], report).await {
            Ok(()) => "FETCH_HEAD",
            // No server gives a commit by the start of its id, and some not by all of it.
            Err(_) if is_commit(reference) => {
                self.fetch(&[], &["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"], report).await?;
                reference
            }
            // A plain file server cannot leave out history.
            Err(cause) if cause.to_string().contains("shallow") => {
                self.fetch(&[], &[reference], report).await?;
                "FETCH_HEAD"
            }
            Err(cause) => return Err(cause),
        };
        let id = self.output(&["rev-parse", "--verify", &format!("{name}^{{commit}}")], Stdio::null()).await;
        let id = id.map_err(|_| self.failed(&format!("it has no commit {reference}")))?;
        Ok(String::from_utf8_lossy(&id).trim().into())
    }

    async fn fetch(&self, flags: &[&str], references: &[&str], report: Report<'_>) -> Result<()> {
        let mut command = self.command(&["fetch", "--progress", "--no-tags", "--no-recurse-submodules"]);
        command.args(flags).arg("--").arg(&self.repository.full).args(references);
        let started = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let child = started.map_err(cannot_run)?;
        // Git has no limit of its own for a fetch. Dropping the child kills it, and its helpers lose their pipes.
        let watching = async {
            while self.is_within_limit() {
                tokio::time::sleep(SIZE_CHECK_INTERVAL).await;
            }
        };
        tokio::select! {
            fetched = self.follow(child, report) => if self.is_within_limit() { return fetched },
            () = watching => {}
        }
        Err(self.too_large())
    }

    fn is_within_limit(&self) -> bool {
        const BLOCK_BYTES: u64 = 4096;
        let files = WalkDir::new(self.folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
        files.map(|file| file.len().max(BLOCK_BYTES)).sum::<u64>() <= self.max_bytes
    }

    fn too_large(&self) -> Error {
        Error::new(format!(
            "Cannot fetch {}: it is over the limit of {} MiB. Clone it, and install the package's folder.",
            self.repository,
            self.max_bytes >> 20
        ))
    }

    async fn follow(&self, mut child: Child, report: Report<'_>) -> Result<()> {
        let messages = child.stderr.take().expect("it is piped").take(MAX_MESSAGE_BYTES);
        let mut updates = BufReader::new(messages).split(b'\r');
        let mut error_text = None;
        while let Some(update) = updates.next_segment().await.map_err(cannot_run)? {
            let update = String::from_utf8_lossy(&update);
            update.lines().filter_map(progress).for_each(report);
            error_text = error_text.or_else(|| update.lines().find(|line| is_error_line(line)).map(str::to_owned));
        }
        drop(updates);
        match child.wait().await.map_err(cannot_run)? {
            status if status.success() => Ok(()),
            status => Err(self.failed(&error_text.unwrap_or_else(|| format!("git failed with {status}")))),
        }
    }

    async fn output(&self, arguments: &[&str], input: Stdio) -> Result<Vec<u8>> {
        let started = self.command(arguments).stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(cannot_run)?;
        let (stdout, stderr) = (child.stdout.take().expect("it is piped"), child.stderr.take().expect("it is piped"));
        let (output, error_text) = tokio::try_join!(self.read_all(stdout), self.read_all(stderr))?;
        match child.wait().await.map_err(cannot_run)?.success() {
            true => Ok(output),
            false => Err(self.failed(&String::from_utf8_lossy(&error_text))),
        }
    }

    /// A few small trees that name each other many times make a listing of any length.
    async fn read_all(&self, pipe: impl AsyncRead + Unpin) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let count = pipe.take(self.max_bytes + 1).read_to_end(&mut bytes).await.map_err(cannot_run)?;
        if count as u64 > self.max_bytes { Err(self.too_large()) } else { Ok(bytes) }
    }

    /// The user's own configuration still counts, since it holds their proxy and their way to sign in.
    fn command(&self, arguments: &[&str]) -> Command {
        let (mut command, scheme) = (Command::new("git"), &self.repository.scheme);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.current_dir(self.folder).env("GIT_DIR", ".").env("GIT_ALLOW_PROTOCOL", format!("https:ssh:{scheme}"));
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("LC_ALL", "C")]);
        // Plain http must not leave this machine.
        let local_only = (scheme == "http").then_some(["http.followRedirects=false", "http.proxy="]);
        command.args(SETTINGS.into_iter().chain(local_only.into_iter().flatten()).flat_map(|setting| ["-c", setting]));
        command.args(arguments).kill_on_drop(true);
        command
    }

    fn failed(&self, error_text: &str) -> Error {
        let Repository { full, shown, .. } = self.repository;
        // Git quotes the URL in several forms, some of which keep a token.
        let is_address = |word: &str| full != shown && word.contains(['@', '?']);
        let words = error_text.trim_start_matches("fatal:").split_whitespace().take(60);
        let error_text = words.map(|word| if is_address(word) { shown } else { word }).collect::<Vec<_>>().join(" ");
        Error::new(format!(
            "Cannot fetch {}: {}. Check the URL and the ref, and that git can authenticate without prompting.",
            self.repository,
            error_text.trim_end_matches('.')
        ))
    }
}

fn cannot_run(cause: std::io::Error) -> Error {
    Error::new(format!(
        "Cannot run git: {cause}. Install git, or download the package and run `pinion install FOLDER`."
    ))
}

fn is_commit(name: &str) -> bool {
    (4..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_hexdigit())
}

fn is_error_line(line: &str) -> bool {
    ["fatal:", "error:", "ssh:", "Host key"].iter().any(|start| line.starts_with(start)) || line.contains("denied")
}

/// Reads a line such as `Receiving objects:  40% (2/5), …`.
fn progress(line: &str) -> Option<Progress> {
    let (done, total) = line.strip_prefix("Receiving objects:")?.split(['(', ')']).nth(1)?.split_once('/')?;
    Some(Progress::Objects(done.parse().ok()?, total.parse().ok()?))
}

/// Takes the next blob from the output of `cat-file`. Each is a line with its size, its bytes and a line end.
fn next_blob<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
    let (blob, after) = after[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
    *rest = after.get(1..)?;
    Some(blob)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Commits what `script` writes, and then fetches and lists it with a limit of 1 MiB.
    async fn listing_after(script: &str) -> Result<Vec<u8>> {
        let (source, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let script = format!(
            "git init -q && {script} && git update-ref HEAD $(git -c user.name=T -c user.email=t@example.test commit-tree -m x $tree)"
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).current_dir(&source).env_clear().env("PATH", std::env::var("PATH").unwrap());
        assert!(shell.status().await.unwrap().success());
        let repository = Repository::parse(&format!("file://{}", source.path().display()))?;
        let git = Git { repository: &repository, folder: scratch.path(), max_bytes: 1 << 20 };
        git.output(&["init", "--quiet", "--bare", "--template="], Stdio::null()).await?;
        let commit = git.fetch_commit("HEAD", &drop).await?;
        git.output(&["ls-tree", "-r", &commit], Stdio::null()).await
    }

    #[tokio::test]
    async fn a_download_or_a_listing_over_the_limit_is_refused() {
        let file = |bytes| format!("head -c {bytes} /dev/urandom > a && git add a && tree=$(git write-tree)");
        assert!(listing_after(&file(1000)).await.unwrap().ends_with(b"\ta\n"));
        let doubling =
            r"for i in $(seq 16); do tree=$(printf '40000 tree %s\t%s\n' $tree a $tree b | git mktree); done";
        for script in [file(3 << 20), format!("{} && {doubling}", file(1))] {
            let message = listing_after(&script).await.err().unwrap().to_string();
            assert!(message.contains("over the limit of 1 MiB"), "{message}");
        }
    }
}
