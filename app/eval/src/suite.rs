//! The cases in a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

pub const PROMPT: &str = "prompt.md";
pub const CHECK: &str = "check.sh";
pub const FILES: &str = "files";
pub const SOLUTION: &str = "solution";

/// The cases in a folder.
pub struct Suite {
    pub(crate) name: String,
    /// The canonical path.
    pub(crate) folder: PathBuf,
    pub(crate) cases: Vec<Arc<Case>>,
    /// The folders of all cases, including those that were not asked for.
    case_folders: Vec<PathBuf>,
}

pub struct Case {
    pub name: String,
    pub folder: PathBuf,
    pub prompt: String,
    pub check: String,
    /// The hash of all that is in the case's folder.
    pub hash: blake3::Hash,
}

/// Finds the entry of `folder` that has this name, in whichever letter case.
pub fn find_entry(folder: &Path, name: &str) -> Option<PathBuf> {
    let exact = Some(folder.join(name)).filter(|path| path.exists());
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    exact.or_else(|| entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path()))
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Suite {
    /// Reads the `wanted` cases, or all of them if that is empty.
    pub fn read(folder: &Path, wanted: &[String]) -> Result<Self> {
        let folder = folder.canonicalize().with_context(|| format!("Cannot read the suite {}", folder.display()))?;
        let is_case = |folder: &PathBuf| [PROMPT, CHECK, FILES].iter().any(|name| find_entry(folder, name).is_some());
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut case_folders = match find_entry(&folder, PROMPT) {
            Some(_) => vec![folder.clone()],
            None => entries.filter(is_case).collect(),
        };
        case_folders.sort();
        let shown = folder.display();
        ensure!(
            !case_folders.is_empty(),
            "No cases found in {shown}. A case is a folder with {PROMPT}, {CHECK} and {FILES}/."
        );
        if let Some(name) = wanted.iter().find(|name| case_folders.iter().all(|case| name_of(case) != **name)) {
            bail!("The suite has no case {name:?}. Its cases are the folders in {shown}.");
        }
        let chosen = case_folders.iter().filter(|case| wanted.is_empty() || wanted.contains(&name_of(case)));
        let cases = chosen.map(|case| Case::read(case).map(Arc::new)).collect::<Result<_>>()?;
        Ok(Self { name: name_of(&folder), folder, cases, case_folders })
    }

    /// Lists where a check or a solution could be read: the cases, and the history of a repository that holds them.
    pub fn hidden_paths(&self) -> Vec<PathBuf> {
        let git_paths = self.folder.ancestors().map(|folder| folder.join(".git")).filter(|git_path| git_path.exists());
        let histories = git_paths.flat_map(|git_path| {
            // In a worktree `.git` is a file, which names a folder inside the real one.
            let named = std::fs::read_to_string(&git_path).ok();
            let own = named
                .and_then(|text| git_path.with_file_name(text.strip_prefix("gitdir:")?.trim()).canonicalize().ok());
            let common = own.iter().flat_map(|own| own.ancestors()).find(|folder| folder.join("objects").is_dir());
            common.map(PathBuf::from).into_iter().chain([git_path]).collect::<Vec<_>>()
        });
        self.case_folders.iter().cloned().chain(histories).collect()
    }
}

impl Case {
    fn read(folder: &Path) -> Result<Self> {
        let text = |name| {
            let text = find_entry(folder, name).map(|path| pinion::read_text(&path)).transpose()?.flatten();
            text.filter(|text| !text.trim().is_empty())
                .with_context(|| format!("The case {} needs a non-empty {name}.", folder.display()))
        };
        let (prompt, check, mut hasher) = (text(PROMPT)?, text(CHECK)?, blake3::Hasher::new());
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            hasher.update(entry.path().strip_prefix(folder)?.as_os_str().as_encoded_bytes());
            if entry.file_type().is_file() {
                let read = std::fs::File::open(entry.path()).and_then(|file| hasher.update_reader(file).map(drop));
                read.with_context(|| format!("Cannot read {}", entry.path().display()))?;
            }
        }
        let hash = hasher.finalize();
        Ok(Self { name: name_of(folder), folder: folder.into(), prompt: prompt.trim().into(), check, hash })
    }
}
