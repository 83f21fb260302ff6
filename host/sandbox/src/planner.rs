//! Turns the policy into a supervisor's plan, and tells when that is out of date.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use pinion_files::nofollow;

use crate::Policy;
use crate::plan::{AnyPath, Isolation, Plan, Region, Rights};
use crate::policy::Layout;
use crate::policy::extensions::{Cache, Environment};
use crate::resolve::{Identity, identity};
use crate::rules::{Access, is_under};
use crate::storage::make_private_folder;

/// The folder of the layer on which the sandbox mounts its own shared memory.
pub(crate) const SHARED_MEMORY_FOLDER: &str = "shm";

/// The path, the rights and the source of what may become a [`Region`].
type Wanted = (PathBuf, Rights, Option<PathBuf>);

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Makes the plan, and the folders that it needs. `proxy_port` is where commands find the proxy.
pub(crate) fn plan(
    policy: &Policy,
    layout: &Layout,
    (network, proxy_port): (Isolation, Option<u16>),
    environment: &Environment,
) -> io::Result<Plan> {
    let (namespaces, replaced) = (environment.has_mounts, &environment.replaced_files);
    let (paths, layer, temp, rules) = (policy.paths(), policy.storage.layer()?, policy.storage.temp(), &layout.rules);
    layout.make_guarded_folders();
    for path in paths.allow_write.iter().filter(|path| rules.is_writable(path) && !rules.is_replaceable(path)) {
        let _ = nofollow::make_folder(path, 0o700);
    }
    // A cleaner of old files may have been there.
    make_private_folder(temp)?;

    let mut special = Vec::from_iter(replaced.iter().map(|(path, by)| (path.clone(), Rights::Read, Some(by.clone()))));
    special.extend(environment.readable.iter().map(|folder| (folder.clone(), Rights::Read, None)));
    // Semaphores live there too. Without mounts, it is the machine's own.
    if let Ok(folder) = Path::new("/dev/shm").canonicalize() {
        let is_own = namespaces && layout.private_root(&folder).is_some();
        special.push((folder, Rights::Write, is_own.then(|| layer.scratch(SHARED_MEMORY_FOLDER))));
    }
    if namespaces {
        let is_private = layout.private_root(&policy.system_temp) == Some(&policy.system_temp);
        special.extend(is_private.then(|| (policy.system_temp.clone(), Rights::Write, Some(temp.into()))));
        let is_in_effect = |cache: &&Cache| rules.find(&cache.path) == Some((&cache.path, Access::Cache));
        for cache in paths.programs.caches.iter().filter(is_in_effect) {
            let source =
                if cache.is_shared { layer.overlay(cache.place, "merged") } else { layer.home().join(cache.place) };
            nofollow::force_folder(&layer.home(), &source)?;
            special.push((cache.path.clone(), Rights::Write, Some(source)));
        }
        let copies = environment.replaced_folders.iter().cloned();
        special.extend(copies.map(|(path, copy)| (path, Rights::Write, Some(copy))));
    } else {
        special.push((layer.home(), if layout.mode.is_read_only() { Rights::Read } else { Rights::Write }, None));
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
        layout.pinned.iter().filter(|way| rules.is_replaceable(way)).filter(leads_somewhere).collect();
    pinned.sort();
    pinned.dedup();
    let links = layout.links.iter().filter(|link| layout.private_root(link).is_some());
    let visible = layout.visibility.iter().filter(|(_, is_visible)| *is_visible).map(|(path, _)| path);
    let owned =
        |paths: &mut dyn Iterator<Item = &PathBuf>| paths.filter(|it| exists(it)).cloned().map(AnyPath::from).collect();
    Ok(Plan {
        host: std::process::id(),
        namespaces,
        network,
        workspace: policy.workspace().into(),
        temp: temp.into(),
        hidden: owned(&mut hidden.iter().copied().filter(|path| !is_replaced(path))),
        links: links.filter_map(|link| Some((link.clone().into(), fs::read_link(link).ok()?.into()))).collect(),
        pinned: owned(&mut pinned.into_iter()),
        readable: layout.mode.is_strict().then(|| owned(&mut visible.into_iter())),
        sockets: owned(&mut paths.sockets.iter()),
        local_ports: policy.network().local_ports().into_iter().chain(proxy_port.map(Some)).collect(),
        regions,
    })
}

/// Lists the regions, with the outermost first. `special` are the regions that follow from no rule.
fn regions(policy: &Policy, layout: &Layout, special: Vec<Wanted>, namespaces: bool) -> Vec<Region> {
    let by_rule = |path: &Path| {
        let rights = match layout.private_root(path) {
            Some(root) if root == path => Rights::None,
            Some(_) => return None,
            None if layout.rules.is_writable(path) => Rights::Write,
            None => Rights::Read,
        };
        Some((path.to_owned(), rights, None))
    };
    let boundaries = layout.rules.boundaries().into_iter().map(|(path, _)| path);
    let ruled = boundaries.chain(layout.visibility.iter().map(|(path, _)| &**path));
    let special = special.into_iter().filter(|(_, _, source)| namespaces || source.is_none());
    let mut wanted: Vec<_> = special.chain(ruled.filter_map(by_rule)).collect();
    wanted.sort_by(|(one, ..), (other, ..)| one.cmp(other));
    wanted.dedup_by(|(later, ..), (earlier, ..)| later == earlier);

    let is_shared_cache =
        |region: &Region| policy.paths().programs.caches.iter().any(|it| it.is_shared && it.path == *region.path);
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
