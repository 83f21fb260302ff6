//! The one decision on what may be read and written.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::error::{ALLOW_WRITE, Context, TURN_OFF};
use crate::rules::{Access, Rules};
use crate::{Error, Mode, ReadablePath, WritablePath, resolve};

/// What a [`Policy`] is made from. Relative paths start at the workspace.
#[derive(Clone, Debug, Default)]
pub struct PolicyConfig {
    /// How much is forbidden.
    pub mode: Mode,
    /// The project's folder, which must exist. It is writable even inside a protected folder.
    pub workspace: PathBuf,
    /// What `~` stands for.
    pub home: Option<PathBuf>,
    /// `$TMPDIR`, else `/tmp`.
    pub temp_dir: PathBuf,
    /// The `sandbox.allowWrite` setting. An entry may start with `~`.
    pub allow_write: Vec<String>,
    /// Folders that are never writable, even inside a writable one. They need not exist.
    pub protected: Vec<PathBuf>,
    /// Files that are neither readable nor writable. They need not exist.
    pub hidden: Vec<PathBuf>,
}

/// What file tools and commands may read and write.
///
/// The configured paths are resolved once, so a link that changes later does not move a rule.
#[derive(Debug)]
pub struct Policy {
    mode: Mode,
    workspace: PathBuf,
    home: Option<PathBuf>,
    temp_dir: PathBuf,
    system_temp: PathBuf,
    pub(crate) rules: Rules,
    pub(crate) hidden: Vec<PathBuf>,
    /// Every folder and link on the way to a protected or hidden path.
    pub(crate) approaches: Vec<PathBuf>,
}

impl Policy {
    /// Resolves the configured paths. It creates nothing, and fails only for want of a workspace.
    pub fn new(config: PolicyConfig) -> io::Result<Policy> {
        let PolicyConfig { mode, workspace, home, temp_dir, allow_write, protected, hidden } = config;
        let workspace = workspace.canonicalize().context(format_args!("the workspace {}", workspace.display()))?;

        let mut approaches = Vec::new();
        let mut guarded = |path: &PathBuf| {
            let path = workspace.join(path);
            resolve::trace(&path, |entry| approaches.push(entry.to_owned())).unwrap_or(path)
        };
        let hidden = hidden.iter().map(&mut guarded).collect();
        let mut rules = Rules::default();
        for folder in &protected {
            rules.add(guarded(folder), Access::Protected);
        }
        approaches.sort();
        approaches.dedup();

        let system_temp = resolve::real(Path::new("/tmp")).unwrap_or_else(|_| "/tmp".into());
        let temp_dir = Some(temp_dir)
            .filter(|folder| !folder.as_os_str().is_empty())
            .and_then(|folder| resolve::real(&workspace.join(folder)).ok())
            .unwrap_or_else(|| system_temp.clone());
        rules.add(workspace.clone(), Access::Writable);
        rules.allow(system_temp.clone());
        rules.allow(temp_dir.clone());
        for entry in &allow_write {
            // What cannot be resolved cannot be written either, so it needs no rule.
            if let Ok(real) = resolve::absolute(entry, &workspace, home.as_deref()).and_then(|p| resolve::real(&p)) {
                rules.allow(real);
            }
        }
        Ok(Policy { mode, workspace, home, temp_dir, system_temp, rules, hidden, approaches })
    }

    /// How much is forbidden.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The workspace's real path.
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// The real path of the folder for temporary files.
    pub fn temp_dir(&self) -> &Path {
        &self.temp_dir
    }

    /// Whether a real path lies in [`temp_dir`](Self::temp_dir) or `/tmp`.
    pub fn in_temp(&self, real: &Path) -> bool {
        real.starts_with(&self.temp_dir) || real.starts_with(&self.system_temp)
    }

    /// The real path for one that is absolute, starts with `~`, or is relative to the workspace.
    ///
    /// Links, dangling ones too, and `..` are followed as the kernel would. The end need not exist.
    pub fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        resolve::real(&resolve::absolute(path, &self.workspace, self.home.as_deref())?)
    }

    /// Checks that `path` may be read.
    pub fn readable(&self, path: &str) -> Result<ReadablePath, Error> {
        let real = self.resolve(path)?;
        self.check_visible(Path::new(path), &real)?;
        Ok(ReadablePath::new(real, self.mode))
    }

    /// Checks that `path` may be written.
    pub fn writable(&self, path: &str) -> Result<WritablePath, Error> {
        let real = self.resolve(path)?;
        self.check_visible(Path::new(path), &real)?;
        if self.mode != Mode::Off && !self.rules.is_writable(&real) {
            let name = describe(Path::new(path), &real);
            return Err(Error::Refused(match self.rules.access(&real) {
                Some(_) => format!(
                    "The sandbox forbids writing {name}: it is in a protected folder, which `sandbox.allowWrite` \
                     cannot open. To allow it, the user can {TURN_OFF}."
                ),
                None => format!(
                    "The sandbox forbids writing {name}: it is outside the workspace and the temp folders. \
                     To allow it, the user can {ALLOW_WRITE}, or {TURN_OFF}."
                ),
            }));
        }
        // Resolving drops the slash, and a file would appear where a folder was meant.
        if path.ends_with('/') || path.ends_with("/.") {
            return Err(io::Error::from(rustix::io::Errno::ISDIR).into());
        }
        Ok(WritablePath::new(real))
    }

    /// Whether a real path must not be read. It touches no file, so a walk can ask for each entry.
    pub fn hides(&self, real: &Path) -> bool {
        self.mode != Mode::Off && (shows_a_process(real) || self.hidden.iter().any(|file| real.starts_with(file)))
    }

    /// Opens a file that a walk found, as [`ReadablePath::open`] does. It fails if `real` has a link in it.
    pub fn open_real(&self, real: &Path) -> Result<File, Error> {
        self.check_visible(real, real)?;
        Ok(ReadablePath::new(real.to_owned(), self.mode).open()?)
    }

    /// Tells the model what commands are forbidden and how the user can allow more. None when off.
    pub fn confinement(&self) -> Option<String> {
        (self.mode != Mode::Off).then(|| {
            format!(
                "The sandbox lets commands write only to the workspace and temp folders, hides pinion's keys, and \
                 gives no root privileges. To allow more, the user can {ALLOW_WRITE}, or {TURN_OFF}."
            )
        })
    }

    fn check_visible(&self, given: &Path, real: &Path) -> Result<(), Error> {
        if !self.hides(real) {
            return Ok(());
        }
        let name = describe(given, real);
        Err(Error::Refused(format!(
            "The sandbox hides {name}, because it can hold keys. To allow it, the user can {TURN_OFF}."
        )))
    }
}

/// File tools run in the host, whose environment and memory hold the keys.
fn shows_a_process(real: &Path) -> bool {
    match real.strip_prefix("/proc").ok().and_then(|rest| rest.components().next()) {
        Some(Component::Normal(name)) => name == "kcore" || name.as_encoded_bytes().iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

fn describe(given: &Path, real: &Path) -> String {
    if given == real { real.display().to_string() } else { format!("{} ({})", given.display(), real.display()) }
}
