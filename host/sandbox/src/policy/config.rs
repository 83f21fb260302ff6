//! What a policy is made from, and how its paths become rules.

use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::RwLock;

use super::Policy;
use crate::error::Context;
use crate::git::Repository;
use crate::places::Cache;
use crate::rules::{Access, Rules, is_under};
use crate::{Mode, Network, resolve};

/// What a [`Policy`] is made from. Relative paths start at the workspace, and no path need exist.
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
    /// What commands can reach.
    pub network: Network,
    /// The `sandbox.allowWrite` setting. In this and the next two, an entry may start with `~`.
    pub allow_write: Vec<String>,
    /// The `sandbox.allowRead` setting, which opens secrets and widens `strict`.
    pub allow_read: Vec<String>,
    /// The `sandbox.allowSockets` setting.
    pub allow_sockets: Vec<String>,
    /// Folders that are never writable, even inside a writable one.
    pub protected: Vec<PathBuf>,
    /// Paths that are writable only if `allow_write` names them, or a path in them.
    pub guarded: Vec<PathBuf>,
    /// Paths that are neither readable nor writable.
    pub hidden: Vec<PathBuf>,
    /// The same, unless `allow_read` names them.
    pub secrets: Vec<PathBuf>,
    /// Writable, unless the mode is `read-only`.
    pub caches: Vec<Cache>,
    /// What `strict` can read besides what is writable.
    pub readable: Vec<PathBuf>,
    /// The folders on `PATH`.
    pub search_path: Vec<PathBuf>,
}

/// Resolves paths, and remembers the folders and links on the way to those that must stay where they are.
struct Resolver {
    workspace: PathBuf,
    /// As it is named, and its real path.
    home: Option<(PathBuf, PathBuf)>,
    approaches: Vec<PathBuf>,
    /// Whether each entry that was looked at is a link. Hundreds of paths share a few folders.
    seen: RefCell<HashMap<OsString, bool>>,
}

impl Resolver {
    fn trace(&self, path: &Path, mut visit: impl FnMut(&Path)) -> PathBuf {
        let path = self.workspace.join(path);
        // Most of these are in the home folder, and this runs at every start.
        let in_home =
            self.home.as_ref().and_then(|(named, real)| Some((real.as_path(), path.strip_prefix(named).ok()?)));
        let (base, rest) = in_home.unwrap_or((Path::new("/"), &path));
        let mut seen = self.seen.borrow_mut();
        let is_link = |entry: &Path| {
            visit(entry);
            Ok(match seen.entry(entry.into()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(resolve::is_link(entry)?),
            })
        };
        resolve::real_below(base, rest, is_link).unwrap_or(path)
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.trace(path, |_| {})
    }

    fn pinned(&mut self, path: &Path) -> PathBuf {
        let mut way = Vec::new();
        let real = self.trace(path, |entry| way.push(entry.to_owned()));
        self.approaches.extend(way);
        real
    }

    /// What cannot be resolved cannot be used either, so it needs no rule.
    fn named(&self, entries: &[String]) -> Vec<PathBuf> {
        let home = self.home.as_ref().map(|(named, _)| named.as_path());
        entries
            .iter()
            .filter_map(|entry| {
                resolve::absolute(entry, &self.workspace, home).and_then(|path| resolve::real(&path)).ok()
            })
            .collect()
    }
}

impl Policy {
    /// Resolves the configured paths. It creates nothing, and fails only for want of a workspace.
    pub fn new(config: PolicyConfig) -> io::Result<Policy> {
        let (mode, workspace) = (config.mode, &config.workspace);
        let workspace = workspace.canonicalize().context(format_args!("the workspace {}", workspace.display()))?;
        let mut paths =
            Resolver { workspace: workspace.clone(), home: None, approaches: Vec::new(), seen: RefCell::default() };
        paths.home = config.home.as_ref().map(|home| (home.clone(), paths.pinned(home)));
        let real_home = paths.home.as_ref().map(|(_, real)| real.clone());

        let system_temp = paths.real(Path::new("/tmp"));
        let temp_dir =
            if config.temp_dir.as_os_str().is_empty() { system_temp.clone() } else { paths.real(&config.temp_dir) };
        let repository = Repository::around(&workspace, real_home.as_deref());
        let search_path: Vec<_> = config.search_path.iter().map(|folder| paths.real(folder)).collect();
        let mut caches: Vec<_> =
            config.caches.iter().map(|cache| Cache { path: paths.real(&cache.path), ..*cache }).collect();
        // A link or a variable could make a cache of anything.
        let protected: Vec<_> = config.protected.iter().map(|folder| paths.pinned(folder)).collect();
        let holds_too_much = |cache: &Cache| {
            search_path.iter().chain(&real_home).chain(&protected).any(|folder| is_under(folder, &cache.path))
        };
        caches.retain(|cache| mode != Mode::ReadOnly && !holds_too_much(cache));

        let mut rules = Rules::default();
        protected.iter().for_each(|folder| rules.add(folder.clone(), Access::Protected));
        rules.add(workspace.clone(), if mode == Mode::ReadOnly { Access::Guarded } else { Access::Writable });
        [&system_temp, &temp_dir].into_iter().for_each(|temp| rules.allow(temp.clone()));
        let git_folders = repository.iter().flat_map(|repository| repository.writable.clone());
        if mode == Mode::ReadOnly {
            git_folders.chain([workspace.clone()]).for_each(|folder| rules.guard(folder));
        } else {
            git_folders.chain(caches.iter().map(|cache| cache.path.clone())).for_each(|folder| rules.offer(folder));
        }
        // A project's own `.venv/bin` is on PATH to be installed into.
        let is_project = !real_home.as_ref().is_some_and(|home| is_under(home, &workspace));
        let is_for_work = |folder: &PathBuf| {
            [&temp_dir, &system_temp].contains(&folder) || (is_project && is_under(folder, &workspace))
        };
        let programs = search_path.iter().filter(|folder| !is_for_work(folder));
        for path in
            config.guarded.iter().chain(programs).chain(repository.iter().flat_map(|repository| &repository.executed))
        {
            let real = paths.pinned(path);
            if !is_under(&workspace, &real) {
                rules.guard(real);
            }
        }
        paths
            .named(&config.allow_write)
            .into_iter()
            .filter(|_| mode != Mode::ReadOnly)
            .for_each(|real| rules.allow(real));

        let opened = paths.named(&config.allow_read);
        let mut hidden: Vec<_> = config.hidden.iter().map(|path| paths.pinned(path)).collect();
        let secrets =
            config.secrets.iter().map(|path| paths.pinned(path)).filter(|secret| !is_under(&workspace, secret));
        hidden.extend(secrets.flat_map(|secret| all_but(secret, &opened)));
        hidden.sort();
        hidden.dedup_by(|inner, outer| is_under(inner, outer));

        let readable = (mode == Mode::Strict).then(|| {
            let toolchains = search_path.iter().map(|folder| toolchain_of(folder, real_home.as_deref()));
            config.readable.iter().map(|path| paths.real(path)).chain(toolchains).chain(opened).collect()
        });
        let network = match config.network {
            _ if mode == Mode::Off => Network::On,
            Network::On if mode == Mode::Strict => Network::off(),
            network => network,
        };
        let sockets = paths.named(&config.allow_sockets);
        let mut approaches = paths.approaches;
        // As bytes, which is faster, and still puts a folder before what is in it.
        approaches.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        approaches.dedup();
        let (rules, network, home) = (RwLock::new(rules), RwLock::new(network), config.home);
        Ok(Policy {
            mode,
            workspace,
            home,
            temp_dir,
            system_temp,
            rules,
            network,
            hidden,
            readable,
            approaches,
            caches,
            search_path,
            sockets,
            repository,
        })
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

/// A program in `PREFIX/bin` needs the rest of `PREFIX`, unless that holds the user's own files.
fn toolchain_of(folder: &Path, home: Option<&Path>) -> PathBuf {
    let is_users = |prefix: &Path| {
        prefix.parent().is_none() || home.is_some_and(|home| is_under(home, prefix) || prefix == home.join(".local"))
    };
    folder.parent().filter(|prefix| folder.ends_with("bin") && !is_users(prefix)).unwrap_or(folder).to_owned()
}
