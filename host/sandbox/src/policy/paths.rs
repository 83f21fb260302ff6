//! A policy's paths with their links resolved. That is done once, so a link that changes later moves no rule.

use std::path::PathBuf;

use super::Policy;
use super::extensions::Locations;
use crate::resolve::{self, Resolver};
use crate::rules::is_under;

/// Where people keep their own files, besides the home and the temp folder. Commands find these empty.
const PRIVATE: &[&str] =
    &["/home", "/root", "/Users", "/mnt", "/media", "/Volumes", "/run/media", "/run/user", "/var/mail", "/dev/shm"];

pub(crate) struct Paths {
    /// Folders of which only what another rule opens can be read.
    pub private: Vec<PathBuf>,
    /// The files of the user's programs, with the repository's among them.
    pub programs: Locations,
    pub protected: Vec<PathBuf>,
    /// The hidden paths are sorted, and none lies in another.
    pub hidden: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub allow_write: Vec<PathBuf>,
    pub more_folders: Vec<PathBuf>,
    pub sockets: Vec<PathBuf>,
    pub pinned: Vec<PathBuf>,
    /// The links that lead to any of these. A command's view of a private folder needs them too.
    pub links: Vec<PathBuf>,
}

impl Paths {
    pub fn resolve(policy: &Policy) -> Self {
        let (config, workspace) = (&policy.config, policy.workspace());
        let mut resolver = Resolver::new(workspace);
        config.home.iter().for_each(|home| _ = resolver.pin(home));
        resolver.real(&config.workspace);
        let mut named = |entries: &[String]| -> Vec<PathBuf> {
            let full = |entry: &String| resolve::absolute(entry, workspace, config.home.as_deref()).ok();
            entries.iter().filter_map(full).map(|path| resolver.real(&path)).collect()
        };
        let (allow_write, allow_read) = (named(&config.allow_write), named(&config.allow_read));
        let sockets = named(&config.allow_sockets);
        let protected: Vec<_> = config.protected.iter().map(|folder| resolver.pin(folder)).collect();

        let mut private: Vec<_> = PRIVATE.iter().map(|path| resolver.real(path.as_ref())).collect();
        private.extend([policy.system_temp.clone(), policy.user_temp.clone()].into_iter().chain(policy.home.clone()));
        private.extend(protected.clone());
        private.retain(|folder| folder.parent().is_some());
        let mut programs = policy.extensions.toolchains.locate(policy, &mut resolver, &private, &allow_read);

        programs.secrets.extend(config.secrets.iter().map(|path| resolver.pin(path)));
        let secrets = programs.secrets.iter().filter(|secret| !is_under(workspace, secret)).cloned();
        let mut hidden: Vec<_> = secrets.flat_map(|secret| all_but(secret, &allow_read)).collect();
        hidden.extend(config.hidden.iter().map(|path| resolver.pin(path)));
        hidden.sort();
        hidden.dedup_by(|inner, outer| is_under(inner, outer));

        let Locations { readable: toolchains, guarded, .. } = &mut programs;
        toolchains.extend(policy.extensions.repository_paths.readable.iter().map(|path| resolver.real(path)));
        // A link or a variable could make a toolchain of anything.
        toolchains.retain(|path| !private.iter().any(|root| is_under(root, path)) && path.exists());
        toolchains.sort();
        toolchains.dedup_by(|inner, outer| is_under(inner, outer));

        guarded.extend(policy.extensions.repository_paths.executed.iter().map(|path| resolver.pin(path)));
        guarded.retain(|path| !is_under(workspace, path) && !is_under(&policy.user_temp, path));

        let mut real = |paths: &[PathBuf]| -> Vec<PathBuf> { paths.iter().map(|path| resolver.real(path)).collect() };
        let readable = [real(&config.readable), allow_read, sockets.clone()].concat();
        let more_folders = real(&config.more_folders);
        let links = resolver.links().collect();
        let mut pinned = resolver.pinned;
        pinned.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        pinned.dedup();
        Self { private, programs, protected, hidden, readable, allow_write, more_folders, sockets, pinned, links }
    }
}

/// What stays hidden of `secret` when the user has opened these paths.
fn all_but(secret: PathBuf, opened: &[PathBuf]) -> Vec<PathBuf> {
    if opened.contains(&secret) {
        return Vec::new();
    }
    if !opened.iter().any(|path| is_under(path, &secret)) {
        return vec![secret];
    }
    let entries =
        secret.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.path().canonicalize().ok());
    entries.filter(|entry| *entry != secret).flat_map(|entry| all_but(entry, opened)).collect()
}
