//! Gathers the files that configure the agent in a workspace, and tells the client when they change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pinion_config::{
    Config, Context, INSTRUCTION_FILES, NEEDS_TRUST, PROJECT_FOLDERS, SETTINGS_FILE, SHARED_SKILLS, Settings, claude,
    read_json, read_text,
};
use pinion_confinement::SandboxOptions;
use pinion_files::nofollow;
use pinion_resources::mentioned_files;
use pinion_sandbox::{Command, Launcher, Mode, Policy};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::uplink::{Uplink, blocking};
use crate::protocol::{Fault, MAX_PROJECT_BYTES, MAX_PROJECT_FILES, Project, Report};

const POLL_INTERVAL: Duration = Duration::from_secs(2);
const MAX_DEPTH: usize = 12;
/// A project's settings can list any folder.
const MAX_ENTRIES: usize = 20_000;
const HIDDEN: &str = "the sandbox hides it, or the file that it links to";
/// These hold code that would run on the client's machine.
const CODE: [&str; 2] = ["extensions", pinion_packages::LOCK_FILE];

/// Each file by the path that it is found under, with its real path, size and time, or with why it is not sent.
type Files = BTreeMap<PathBuf, Result<(PathBuf, u64, Option<SystemTime>), &'static str>>;

/// Reads the project at `path`. The task reports each change after that.
pub(super) async fn read_and_watch(
    context: Context,
    path: String,
    settings: Value,
    tries_sandbox: bool,
    uplink: Arc<Uplink>,
) -> Result<(Project, AbortOnDropHandle<()>), Fault> {
    let (finder, mut known, mut project) = blocking(move || {
        let finder = Arc::new(Finder::new(context, &path, &settings)?);
        let files = finder.files();
        let project = finder.read(&files);
        Ok::<_, Fault>((finder, files, project))
    })
    .await?;
    if tries_sandbox {
        let command = Command { program: "/bin/sh".into(), args: vec!["-c".into(), ":".into()], ..Command::default() };
        project.can_confine =
            Launcher::new(finder.policy.clone(), Vec::new(), Arc::new(drop)).spawn(command).await.is_ok();
    }
    let watching = async move {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let finder = finder.clone();
            if std::mem::replace(&mut known, blocking(move || finder.files()).await) != known {
                uplink.send(&Report::ProjectChanged);
            }
        }
    };
    Ok((project, AbortOnDropHandle::new(tokio::spawn(watching))))
}

struct Finder {
    context: Context,
    /// A repository could link one of its files to one that holds a key.
    policy: Arc<Policy>,
}

impl Finder {
    fn new(context: Context, path: &str, settings: &Value) -> Result<Self, Fault> {
        let named = context.resolve(path);
        let workspace = named.canonicalize().and_then(|real| real.read_dir().map(|_| real));
        let workspace = workspace.map_err(|cause| {
            Fault::Invalid(format!("its folder {} cannot be used: {cause}. Check the path", named.display()))
        })?;
        let config = Config::given(&context, workspace, settings, &json!({}))?;
        let policy =
            SandboxOptions { mode: Some(Mode::Workspace), ..SandboxOptions::default() }.policy(&context, &config)?;
        Ok(Self { context, policy })
    }

    /// The project's folders. In the home they would be the user's own.
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let workspace = Some(self.policy.workspace()).filter(|workspace| !self.is_home(workspace));
        workspace.into_iter().flat_map(|workspace| PROJECT_FOLDERS.map(|name| workspace.join(name)))
    }

    fn is_home(&self, folder: &Path) -> bool {
        self.policy.home.as_deref() == Some(folder)
    }

    fn files(&self) -> Files {
        let (workspace, mut files, mut is_in_repository) = (self.policy.workspace(), Files::new(), true);
        for folder in workspace.ancestors() {
            if let Some(path) = INSTRUCTION_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file()) {
                self.add_with_imports(&path, &mut files);
            }
            if is_in_repository && !self.is_home(folder) {
                self.add_tree(&folder.join(SHARED_SKILLS), &mut files);
            }
            is_in_repository &= !folder.join(".git").exists();
        }
        for folder in self.folders() {
            let settings: Settings = read_json(&folder.join(SETTINGS_FILE)).unwrap_or_default();
            let listed = [settings.skills, settings.prompts, settings.themes].concat();
            let listed = listed.iter().map(|entry| entry.trim_start_matches('+'));
            let names = NEEDS_TRUST.into_iter().filter(|name| !CODE.contains(name)).chain(listed);
            names.for_each(|name| self.add_tree(&folder.join(name), &mut files));
        }
        claude::sources(workspace).filter(|_| !self.is_home(workspace)).for_each(|it| self.add_tree(&it, &mut files));
        files
    }

    /// Returns whether the file is new, and may be sent.
    fn add(&self, path: &Path, files: &mut Files) -> bool {
        let real = path.canonicalize().ok().filter(|_| path.to_str().is_some());
        let Some((found, real)) = real.and_then(|real| Some((real.metadata().ok()?, real))) else { return false };
        let is_wanted = found.is_file() && files.len() <= MAX_PROJECT_FILES;
        let is_open = !self.policy.is_secret(&real) && !self.policy.is_misleading(path, &real);
        let entry = if is_open { Ok((real, found.len(), found.modified().ok())) } else { Err(HIDDEN) };
        is_wanted && files.insert(path.into(), entry).is_none() && is_open
    }

    fn add_with_imports(&self, path: &Path, files: &mut Files) {
        let mut pending = vec![(path.to_owned(), 0)];
        while let Some((path, depth)) = pending.pop() {
            let text = (self.add(&path, files) && depth < MAX_DEPTH).then(|| read_text(&path).ok().flatten());
            let resolve = |folder: &Path, path: &Path| self.context.variables.resolve(folder, path);
            for named in mentioned_files(&path, &text.flatten().unwrap_or_default(), resolve) {
                match named.canonicalize().map(|real| self.import_refusal(&named, &real)) {
                    Ok(None) => pending.push((named, depth + 1)),
                    Ok(Some(reason)) if files.len() <= MAX_PROJECT_FILES => {
                        _ = files.entry(named).or_insert(Err(reason))
                    }
                    _ => {}
                }
            }
        }
    }

    fn import_refusal(&self, named: &Path, real: &Path) -> Option<&'static str> {
        if !real.starts_with(self.policy.project()) {
            Some("a remote project can import only its own files")
        } else if self.policy.hides(real) {
            Some(HIDDEN)
        } else {
            // The client tells by a file's ending whether it needs trust, so a link must not change that.
            (real.extension() != named.extension()).then_some("it is a link to another kind of file")
        }
    }

    /// Adds a file, or those in a folder that could be resources. The model reads a skill's other files where they are.
    fn add_tree(&self, root: &Path, files: &mut Files) {
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false).follow_links(true).max_depth(Some(MAX_DEPTH));
        walk.filter_entry(|entry| ![".git", "node_modules"].iter().any(|name| entry.file_name() == *name));
        for entry in walk.build().flatten().take(MAX_ENTRIES) {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            let is_in_skill = || entry.path().ancestors().take(entry.depth()).any(|it| it.join("SKILL.md").is_file());
            let is_resource =
                || (name.ends_with(".md") || name.ends_with(".json") && entry.depth() <= 1) && !is_in_skill();
            if ["skill.md", ".gitignore", ".ignore"].contains(&&*name) || is_resource() {
                self.add(entry.path(), files);
            }
        }
    }

    fn read(&self, found: &Files) -> Project {
        let (mut files, mut warnings, mut room) = (Vec::new(), Vec::new(), MAX_PROJECT_BYTES as u64);
        // The settings come first, since they can forbid things.
        let (settings, others): (Vec<_>, _) = found.iter().partition(|(path, _)| path.ends_with(SETTINGS_FILE));
        for (path, entry) in settings.into_iter().chain(others) {
            let Ok((real, size, _)) = entry else {
                warnings.extend(entry.as_ref().err().map(|reason| format!("Skipped {}: {reason}.", path.display())));
                continue;
            };
            match (*size < room && files.len() < MAX_PROJECT_FILES).then(|| nofollow::read(real, *size + 1)) {
                Some(Ok(bytes)) => {
                    room -= bytes.len() as u64;
                    files.push((path.clone(), bytes.into()));
                }
                Some(Err(cause)) => warnings.push(format!("Skipped {}: {cause}.", path.display())),
                None => warnings.push(format!(
                    "Skipped {}: a remote project's agent files are limited to {MAX_PROJECT_FILES}, and {} MiB in all.",
                    path.display(),
                    MAX_PROJECT_BYTES >> 20
                )),
            }
        }
        let code = self.folders().flat_map(|folder| CODE.map(|name| folder.join(name))).filter(|path| path.exists());
        warnings.extend(code.map(|path| {
            format!("Skipped {}: plugins run on your machine, so a remote project cannot supply them.", path.display())
        }));
        Project { workspace: self.policy.workspace().into(), files, warnings, can_confine: true }
    }
}
