//! Decides on single paths: those that file tools are given, and those that the user names.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};

use super::Policy;
use crate::error::TURN_OFF;
use crate::resolve::{self, Resolver};
use crate::rules::{Access, is_under};
use crate::{Error, Lifetime, Mode, Permission, ReadablePath, WritablePath};

impl Policy {
    /// The real path for one that is absolute, starts with `~`, or is relative to the workspace.
    ///
    /// Links, dangling ones too, and `..` are followed as the kernel would. The end need not exist. In `/tmp` and in
    /// the caches, it is the file that commands find under that name.
    pub fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let real = self.resolve_in_temp(&self.absolute(path)?, false)?;
        let is_replaced = |layered: &PathBuf| {
            let is_merged = |found: &std::fs::Metadata| found.is_dir() && real.is_dir() && !self.hides(&real);
            // A device in the layer stands for a file that a command has deleted.
            layered.symlink_metadata().is_ok_and(|found| !is_merged(&found) && !found.file_type().is_char_device())
        };
        self.in_layer(&real).filter(is_replaced).map_or(Ok(real), |layered| resolve::real_path(&layered))
    }

    fn absolute(&self, path: &str) -> io::Result<PathBuf> {
        resolve::absolute(path, &self.workspace, self.config.home.as_deref())
    }

    /// Resolves a path as commands do, which find their own temp folder at `/tmp`.
    /// A file that only the real one has can still be asked for.
    pub(crate) fn resolve_in_temp(&self, path: &Path, is_written: bool) -> io::Result<PathBuf> {
        let redirected = |path: &Path| {
            let rest = path.strip_prefix(&self.system_temp).ok().filter(|_| self.mode() != Mode::Off)?;
            let own = self.storage.temp().join(rest);
            let is_plain = rest.components().all(|part| part != Component::ParentDir);
            let is_own = || is_written || own.symlink_metadata().is_ok() || path.symlink_metadata().is_err();
            (is_plain && self.layout().private_root(path) == Some(&self.system_temp) && is_own()).then_some(own)
        };
        let real = resolve::real_path(redirected(path).as_deref().unwrap_or(path))?;
        redirected(&real).map_or(Ok(real), |own| resolve::real_path(&own))
    }

    /// Where commands' writes to this real path go, if it lies in a cache.
    pub fn in_layer(&self, real: &Path) -> Option<PathBuf> {
        if self.mode() == Mode::Off {
            return None;
        }
        let layout = self.layout();
        let (root, _) = layout.rules.find(real).filter(|(_, access)| *access == Access::Cache)?;
        let cache = self.paths().programs.caches.iter().find(|cache| cache.path == root)?;
        Some(self.storage.layer().ok()?.home().join(cache.place).join(real.strip_prefix(root).ok()?))
    }

    /// Whether a link in the project leads to a file that cannot be read. The repository or the agent chose its target.
    pub fn is_misleading(&self, path: &Path, real: &Path) -> bool {
        path != real && path.starts_with(&self.project) && !is_under(real, &self.project) && self.hides(real)
    }

    /// Checks that `path` may be read.
    pub fn readable(&self, path: &str) -> Result<ReadablePath, Error> {
        let real = self.resolve(path)?;
        self.check_not_secret(Path::new(path), &real)?;
        if self.hides(&real) {
            // Programs probe for optional files, and a command is told the same.
            real.symlink_metadata()?;
            let (name, permission) = (describe(Path::new(path), &real), Permission::Read { path: text(&real) });
            let reason = format!("The sandbox hides {name}, because it is outside the project.");
            return Err(Error::NeedsPermission { reason, permission });
        }
        Ok(ReadablePath { real, mode: self.mode() })
    }

    /// Checks that `path` may be written.
    pub fn writable(&self, path: &str) -> Result<WritablePath, Error> {
        let real = self.resolve_in_temp(&self.absolute(path)?, true)?;
        self.check_writable(Path::new(path), &real)?;
        // Resolving drops the slash, and a file would appear where a folder was meant.
        if path.ends_with('/') || path.ends_with("/.") {
            return Err(io::Error::from(rustix::io::Errno::ISDIR).into());
        }
        Ok(self.checked(real))
    }

    fn checked(&self, real: PathBuf) -> WritablePath {
        let has_rule = self.mode() != Mode::Off && {
            let layout = self.layout();
            layout.rules.roots().any(|(root, _)| root == real) || layout.visibility.iter().any(|(it, _)| *it == real)
        };
        WritablePath { real, has_rule }
    }

    /// Writes as [`WritablePath::write`] does. It fails if `real` has a link in it.
    pub fn write_real(&self, real: &Path, data: &[u8]) -> Result<(), Error> {
        Ok(self.writable_real(real)?.write(data)?)
    }

    /// Checks that a real path may be written. What is then done to it follows no link.
    pub fn writable_real(&self, real: &Path) -> Result<WritablePath, Error> {
        self.check_writable(real, real)?;
        // A link that leads to what is guarded must not give way to a folder of the agent's making.
        if self.mode() != Mode::Off && real.is_symlink() && self.layout().pinned.iter().any(|way| way == real) {
            return Err(Error::Refused(format!("{} points to a protected path.", real.display())));
        }
        Ok(self.checked(real.to_owned()))
    }

    /// The permission that would make `path` writable, if the user can give it. A path that ends in `/` need not exist.
    pub fn permission_to_write(&self, path: &str) -> Result<Permission, Error> {
        let real = resolve::real_path(&self.absolute(path)?)?;
        if self.is_secret(&real) || self.layout().rules.access(&real) == Some(Access::Protected) {
            let reason = "is hidden or protected, and cannot be added to the sandbox";
            return Err(Error::Refused(format!("{} {reason}.", real.display())));
        }
        if !real.exists() && !path.ends_with('/') {
            let reason = "does not exist. Request its parent folder, or end the path with / to create a folder";
            return Err(Error::Refused(format!("{} {reason}.", real.display())));
        }
        Ok(Permission::Write { path: text(&real) })
    }

    fn check_writable(&self, given: &Path, real: &Path) -> Result<(), Error> {
        if self.mode() == Mode::Off {
            return Ok(());
        }
        self.check_not_secret(given, real)?;
        let (layout, forbids) = (self.layout(), format!("The sandbox forbids writing {}", describe(given, real)));
        let is_executed = |inside| self.extensions.repository.is_executed(inside);
        let cause = match layout.rules.find(real) {
            Some((root, Access::Writable)) if !real.strip_prefix(root).is_ok_and(is_executed) => return Ok(()),
            Some((_, Access::Protected)) => {
                let remedy = format!("To allow it, the user can {TURN_OFF}");
                return Err(Error::Refused(format!("{forbids}: it is in a protected folder. {remedy}.")));
            }
            Some((_, Access::Cache)) => {
                let remedy = "A command can change the sandbox's own copy";
                return Err(Error::Refused(format!("{forbids}: it is in one of the user's caches. {remedy}.")));
            }
            _ if layout.mode.is_read_only() => "its mode is read-only",
            Some(_) => "other programs run its contents outside the sandbox",
            None => "it is outside the project and the temp folder",
        };
        let permission = Permission::Write { path: text(real) };
        Err(Error::NeedsPermission { reason: format!("{forbids}: {cause}."), permission })
    }

    /// Whether a real path must not be read. It touches no file, so a walk can ask for each entry.
    pub fn hides(&self, real: &Path) -> bool {
        if self.mode() == Mode::Off {
            return false;
        }
        let layout = self.layout();
        let is_in_layer = || self.storage.taken_layer().is_some_and(|layer| is_under(real, &layer.home()));
        shows_a_process(real)
            || layout.masked.iter().any(|hidden| is_under(real, hidden))
            || !(layout.is_visible(real) || is_in_layer())
    }

    /// Whether a real path is hidden for what it holds, and not just for where it is.
    pub fn is_secret(&self, real: &Path) -> bool {
        self.mode() != Mode::Off
            && (shows_a_process(real) || self.paths().hidden.iter().any(|hidden| is_under(real, hidden)))
    }

    /// Opens a file that was admitted, as [`ReadablePath::open`] does. It fails if `real` has a link in it.
    pub fn open_real(&self, real: &Path) -> Result<File, Error> {
        self.check_not_secret(real, real)?;
        Ok(ReadablePath { real: real.to_owned(), mode: self.mode() }.open()?)
    }

    /// Opens a file as [`open_real`](Self::open_real) does, if a walk has just found it to be regular.
    pub fn open_listed(&self, real: &Path) -> Result<io::Take<File>, Error> {
        self.check_not_secret(real, real)?;
        Ok(ReadablePath { real: real.to_owned(), mode: self.mode() }.open_listed()?)
    }

    fn check_not_secret(&self, given: &Path, real: &Path) -> Result<(), Error> {
        if !self.is_secret(real) {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "The sandbox hides {}, because it may contain secrets. To allow it, the user can change \
             `sandbox.allowRead` or `sandbox.denyRead`, or {TURN_OFF}.",
            describe(given, real)
        )))
    }

    /// Makes a path that the user has typed readable for the rest of the session. Returns whether that opened anything.
    pub fn open_by_name(&self, path: &Path) -> bool {
        // Only a grant for the project is saved, so this cannot fail.
        let grant = |real: PathBuf| self.grant(Permission::Read { path: text(&real) }, Lifetime::Session).is_ok();
        self.openable_by_name(path).is_some_and(grant)
    }

    /// Makes files readable that the model is told of, such as the user's skills.
    pub fn show(&self, paths: impl IntoIterator<Item = PathBuf>) {
        let outside = paths.into_iter().filter(|path| !path.starts_with(&self.project));
        for real in outside.filter_map(|path| self.openable_by_name(&path)) {
            self.change(|state| state.shown.push(real));
        }
    }

    /// The real path, if it is hidden only for where it is, and its name says where that is.
    fn openable_by_name(&self, path: &Path) -> Option<PathBuf> {
        let mut resolver = Resolver::new(&self.workspace);
        let (real, layout) = (resolver.real(path), self.layout());
        // A repository or a command can make a link that leads anywhere.
        let is_misleading =
            resolver.links().any(|link| layout.rules.is_replaceable(&link) || link.starts_with(&self.project));
        // People write `~/` or `/tmp` without meaning all that is in there.
        let is_too_much = self.paths().private.iter().any(|folder| is_under(folder, &real));
        if is_misleading || is_too_much || self.is_secret(&real) {
            return None;
        }
        let links: Vec<_> = resolver.links().filter(|link| !layout.links.contains(link)).collect();
        if !links.is_empty() {
            self.change(|state| state.links.extend(links));
        }
        Some(real).filter(|real| self.hides(real))
    }
}

/// Whether a path leads into a process. File tools run in the host, whose environment and memory hold the keys.
fn shows_a_process(real: &Path) -> bool {
    match real.strip_prefix("/proc").ok().and_then(|rest| rest.components().next()) {
        Some(Component::Normal(name)) => name == "kcore" || name.as_encoded_bytes().iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

fn text(real: &Path) -> String {
    real.to_string_lossy().into()
}

fn describe(given: &Path, real: &Path) -> String {
    if given == real { real.display().to_string() } else { format!("{} ({})", given.display(), real.display()) }
}
