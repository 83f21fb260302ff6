//! Turns the policy into the paths that the kernel must be told about.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use rustix::fs::Mode as Permissions;
use serde::{Deserialize, Serialize};

use crate::network::TRUST_FOLDER;
use crate::policy::Layout;
use crate::rules::{Access, is_under};
use crate::storage::{id_of, make_private_folder};
use crate::wire::AnyPath;
use crate::{Mode, Policy, nofollow};

/// The folder of the layer on which the sandbox mounts its own shared memory.
pub(crate) const SHARED_MEMORY_FOLDER: &str = "shm";

/// Every path in it is real, and existed when the plan was made.
#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    /// The id of the process that made the plan.
    pub host: u32,
    pub namespaces: bool,
    pub network: Isolation,
    pub workspace: AnyPath,
    pub temp: AnyPath,
    /// Outermost first.
    pub regions: Vec<Region>,
    pub hidden: Vec<AnyPath>,
    /// The links in private folders that lead to what can be read, each with its target.
    pub links: Vec<(AnyPath, AnyPath)>,
    /// Folders and links that must stay where they are, or a guarded path could be swapped.
    pub pinned: Vec<AnyPath>,
    /// If there is a list, only it and the regions can be read.
    pub readable: Option<Vec<AnyPath>>,
    /// The Unix sockets outside that can be reached.
    pub sockets: Vec<AnyPath>,
}

/// What keeps commands from the network.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Isolation {
    None,
    Namespace,
    /// The host makes each of their connections for them. On macOS, they reach only the loopback.
    Intercepted,
    /// They have no Internet sockets, because neither of those is to be had.
    NoSockets,
}

/// A path beneath which commands have other rights than around it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Region {
    pub path: AnyPath,
    pub rights: Rights,
    /// What a mount shows there in place of the path's own content.
    pub source: Option<AnyPath>,
    /// It only adds to what commands can do, so it is no fault if it cannot be mounted.
    pub is_optional: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Rights {
    None,
    Read,
    Write,
}

/// The kernel attaches rules only to what exists. Any other missing path would be a stray file, and is checked afterwards.
pub(crate) fn make_guarded_folders(layout: &Layout) {
    for (path, access) in layout.rules.boundaries() {
        let is_hooks = access == Access::Guarded && path.ends_with("hooks") && path.with_file_name("HEAD").exists();
        if (is_hooks || access == Access::Protected) && !exists(path) {
            let _ = nofollow::make_folder(path, Permissions::RWXU);
        }
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Plan {
    /// `replaced` are files, each with the file that commands find in its place.
    pub fn prepare(
        policy: &Policy,
        layout: &Layout,
        (namespaces, network): (bool, Isolation),
        replaced: &[(PathBuf, PathBuf)],
    ) -> io::Result<Plan> {
        let (paths, layer, temp, rules) =
            (policy.paths(), policy.storage.layer()?, policy.storage.temp(), &layout.rules);
        make_guarded_folders(layout);
        for path in paths.allow_write.iter().filter(|path| rules.is_writable(path) && !rules.is_replaceable(path)) {
            let _ = nofollow::make_folder(path, Permissions::RWXU);
        }
        // A cleaner of old files may have been there.
        make_private_folder(temp)?;

        let mut special =
            Vec::from_iter(replaced.iter().map(|(path, by)| (path.clone(), Rights::Read, Some(by.clone()))));
        special.push((layer.scratch(TRUST_FOLDER), Rights::Read, None));
        // Semaphores live there too. Without mounts, it is the machine's own.
        if let Ok(folder) = Path::new("/dev/shm").canonicalize() {
            let is_own = namespaces && layout.private_root(&folder).is_some();
            special.push((folder, Rights::Write, is_own.then(|| layer.scratch(SHARED_MEMORY_FOLDER))));
        }
        if namespaces {
            let is_private = layout.private_root(&policy.system_temp) == Some(&policy.system_temp);
            special.extend(is_private.then(|| (policy.system_temp.clone(), Rights::Write, Some(temp.into()))));
            for cache in
                paths.caches.iter().filter(|cache| rules.find(&cache.path) == Some((&cache.path, Access::Cache)))
            {
                let source =
                    if cache.is_shared { layer.overlay(cache.place, "merged") } else { layer.home().join(cache.place) };
                nofollow::make_own_folder(&layer.home(), &source)?;
                special.push((cache.path.clone(), Rights::Write, Some(source)));
            }
            special.extend(generated_hooks(policy, layout).map(|(path, copy)| (path, Rights::Write, Some(copy))));
        } else {
            special.push((
                layer.home(),
                if layout.mode == Mode::ReadOnly { Rights::Read } else { Rights::Write },
                None,
            ));
        }
        let regions = regions(policy, layout, special, namespaces);

        let is_replaced = |path: &&PathBuf| namespaces && replaced.iter().any(|(known, _)| known == *path);
        let hidden: Vec<_> = layout.masked.iter().filter(|path| exists(path)).collect();
        let leads_somewhere = |way: &&PathBuf| {
            let is_end = |region: &&Region| region.rights != Rights::Write || region.source.is_some();
            let mut ends =
                regions.iter().filter(is_end).map(|region| &*region.path).chain(hidden.iter().map(|it| it.as_path()));
            way.is_symlink() || ends.any(|end| is_under(end, way))
        };
        let mut pinned: Vec<_> =
            layout.approaches.iter().filter(|way| rules.is_replaceable(way)).filter(leads_somewhere).collect();
        pinned.sort();
        pinned.dedup();
        let links = layout.links.iter().filter(|link| layout.private_root(link).is_some());
        let visible = layout.visibility.iter().filter(|(_, is_visible)| *is_visible).map(|(path, _)| path);
        let owned = |paths: &mut dyn Iterator<Item = &PathBuf>| {
            paths.filter(|it| exists(it)).cloned().map(AnyPath::from).collect()
        };
        Ok(Plan {
            host: std::process::id(),
            namespaces,
            network,
            workspace: policy.workspace().into(),
            temp: temp.into(),
            hidden: owned(&mut hidden.iter().copied().filter(|path| !is_replaced(path))),
            links: links.filter_map(|link| Some((link.clone().into(), fs::read_link(link).ok()?.into()))).collect(),
            pinned: owned(&mut pinned.into_iter()),
            readable: (layout.mode == Mode::Strict).then(|| owned(&mut visible.into_iter())),
            sockets: owned(&mut paths.sockets.iter()),
            regions,
        })
    }

    /// The outermost folders that commands can write to.
    pub fn writable(&self) -> impl Iterator<Item = &Path> {
        self.regions.iter().filter(|region| region.rights == Rights::Write).map(|region| &*region.path)
    }
}

/// `special` are the regions that follow from no rule.
fn regions(
    policy: &Policy,
    layout: &Layout,
    special: Vec<(PathBuf, Rights, Option<PathBuf>)>,
    namespaces: bool,
) -> Vec<Region> {
    let by_rule = |path: &Path| {
        let rights = match layout.private_root(path) {
            Some(root) if root == path => Rights::None,
            Some(_) => return None,
            None if layout.rules.is_writable(path) => Rights::Write,
            None => Rights::Read,
        };
        Some((path.to_owned(), rights, None))
    };
    let ruled = layout
        .rules
        .boundaries()
        .into_iter()
        .map(|(path, _)| path)
        .chain(layout.visibility.iter().map(|(path, _)| &**path));
    let special = special.into_iter().filter(|(_, _, source)| namespaces || source.is_none());
    let mut wanted: Vec<_> = special.chain(ruled.filter_map(by_rule)).collect();
    wanted.sort_by(|(one, ..), (other, ..)| one.cmp(other));
    wanted.dedup_by(|(later, ..), (earlier, ..)| later == earlier);

    let is_shared_cache =
        |region: &Region| policy.paths().caches.iter().any(|it| it.is_shared && it.path == *region.path);
    let mut regions = Vec::<Region>::new();
    for (path, rights, source) in wanted {
        let around = regions.iter().rfind(|region| is_under(&path, &region.path));
        let (outer, is_replaced) = around.map_or((Rights::Read, false), |it| (it.rights, it.source.is_some()));
        let is_needed = match around.filter(|_| is_replaced) {
            _ if source.is_some() => true,
            Some(cache) if is_shared_cache(cache) => rights == Rights::Write,
            // Only the temp folder has to lose a part, where that is another private folder.
            Some(around) => rights != Rights::None || *around.path == policy.system_temp,
            None => rights != outer,
        };
        // A link here was swapped in after the policy was made.
        if is_needed && (source.is_some() || nofollow::is_real(&path)) {
            let adds_only = outer == Rights::None || is_replaced || (source.is_some() && !exists(&path));
            let is_optional = adds_only && !is_under(policy.workspace(), &path);
            regions.push(Region { path: path.into(), rights, source: source.map(Into::into), is_optional });
        }
    }
    regions
}

/// Husky writes its folder `_` anew at each install. Commands get a copy of it, so that the install does not fail.
fn generated_hooks(policy: &Policy, layout: &Layout) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let guarded = layout.rules.boundaries().into_iter().filter(|(_, access)| *access == Access::Guarded);
    let folders = guarded.flat_map(|(path, _)| [path.to_owned(), path.join("_")]);
    let is_generated = |folder: &PathBuf| folder.ends_with("_") && nofollow::is_real(&folder.join(".gitignore"));
    folders.filter(is_generated).filter_map(|folder| {
        let copy = policy.storage.layer().ok()?.scratch(&id_of(&folder, ""));
        if fs::create_dir(&copy).is_ok() {
            for entry in
                fs::read_dir(&folder).ok()?.flatten().filter(|it| it.file_type().is_ok_and(|kind| kind.is_file()))
            {
                fs::copy(entry.path(), copy.join(entry.file_name())).ok()?;
            }
        }
        Some((folder, copy))
    })
}

/// The time of birth tells files apart when an inode number is used again.
pub(crate) type Identity = (u64, u64, Option<SystemTime>);

pub(crate) fn identity(path: &Path) -> Option<Identity> {
    path.symlink_metadata().ok().map(|found| (found.dev(), found.ino(), found.created().ok()))
}

/// A layout, and which files its paths lead to.
///
/// A rule sticks to a file, not to its name. When one is made or replaced from outside, or the user
/// allows another, the supervisor's rules no longer fit.
pub(crate) struct Identities {
    layout: Arc<Layout>,
    files: Vec<(PathBuf, Option<Identity>)>,
}

impl Identities {
    pub fn of(policy: &Policy, layout: Arc<Layout>) -> Identities {
        let boundaries = layout.rules.boundaries().into_iter().map(|(path, _)| path.to_owned());
        // An editor saves a file that the user has named by replacing it.
        let named = &layout.granted_reads;
        let paths = boundaries.chain(layout.masked.iter().chain(&policy.paths().sockets).chain(named).cloned());
        Identities { files: paths.map(|path| (path.clone(), identity(&path))).collect(), layout }
    }

    pub fn are_current(&self, policy: &Policy) -> bool {
        Arc::ptr_eq(&self.layout, &policy.layout()) && self.files.iter().all(|(path, known)| identity(path) == *known)
    }
}
