//! A policy's paths with their links resolved. That is done once, so a link that changes later moves no rule.

use std::path::{Path, PathBuf};

use super::Policy;
use crate::git::remotes::Remote;
use crate::network::Endpoint;
use crate::places::{self, toolchain_of};
use crate::registries::Registries;
use crate::resolve::{self, Resolver};
use crate::rules::is_under;

pub(crate) struct Paths {
    /// Folders of which only what another rule opens can be read.
    pub private: Vec<PathBuf>,
    pub toolchains: Vec<PathBuf>,
    pub system: Vec<PathBuf>,
    pub caches: Vec<Cache>,
    pub protected: Vec<PathBuf>,
    pub guarded: Vec<PathBuf>,
    /// Sorted, and none lies in another.
    pub hidden: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub allow_write: Vec<PathBuf>,
    pub more_folders: Vec<PathBuf>,
    pub sockets: Vec<PathBuf>,
    pub approaches: Vec<PathBuf>,
    /// The links that lead to any of these. A command's view of a private folder needs them too.
    pub links: Vec<PathBuf>,
    pub registries: Registries,
    /// The remotes that the repository had at the start, but for those that an agent once added.
    pub remotes: Vec<Remote>,
}

pub(crate) struct Cache {
    /// Its usual path below the home, which is also its path in the layer.
    pub place: &'static str,
    pub path: PathBuf,
    /// Whether commands see the user's files there.
    pub is_shared: bool,
}

impl Paths {
    /// The servers of the user's own indexes and of the remotes.
    pub fn named_endpoints(&self) -> impl Iterator<Item = Endpoint> {
        let remotes = self.remotes.iter().filter_map(|remote| Endpoint::of(&remote.address.parse().ok()?));
        self.registries.indexes.iter().filter_map(Endpoint::of).chain(remotes)
    }

    pub fn resolve(policy: &Policy) -> Self {
        let (config, workspace, home) = (&policy.config, policy.workspace(), policy.home.as_deref());
        let mut resolver = Resolver::new(workspace);
        config.home.iter().for_each(|home| _ = resolver.pinned(home));
        resolver.real(&config.workspace);
        let mut named = |entries: &[String]| -> Vec<PathBuf> {
            let full = |entry: &String| resolve::absolute(entry, workspace, config.home.as_deref()).ok();
            entries.iter().filter_map(full).map(|path| resolver.real(&path)).collect()
        };
        let (allow_write, allow_read) = (named(&config.allow_write), named(&config.allow_read));
        let sockets = named(&config.allow_sockets);
        let protected: Vec<_> = config.protected.iter().map(|folder| resolver.pinned(folder)).collect();

        let mut registries = Registries::read(config);
        registries.files.iter_mut().for_each(|file| file.path = resolver.pinned(&file.path));
        let settings: Vec<_> = registries.files.iter().map(|file| file.path.clone()).collect();
        registries.files.retain(|file| file.text.is_some() && !allow_read.contains(&file.path));
        let with_credentials = registries.files.iter().filter(|file| file.has_credential).map(|file| file.path.clone());
        let secrets = config.places(places::SECRETS).into_iter().chain(config.secrets.clone()).chain(with_credentials);
        let secrets = secrets.map(|path| resolver.pinned(&path)).filter(|secret| !is_under(workspace, secret));
        let mut hidden: Vec<_> = secrets.flat_map(|secret| all_but(secret, &allow_read)).collect();
        hidden.extend(config.hidden.iter().map(|path| resolver.pinned(path)));
        hidden.sort();
        hidden.dedup_by(|inner, outer| is_under(inner, outer));

        // A project's own `.venv/bin` is on PATH to be installed into, and its links are the project's to choose.
        let is_project = !home.is_some_and(|home| is_under(home, workspace));
        let is_for_work = |path: &PathBuf| is_project && is_under(path, &policy.project);
        let programs = config.search_path().filter(|folder| !is_for_work(folder));
        let programs: Vec<_> = programs.map(|it| resolver.pinned(&it)).filter(|it| !is_for_work(it)).collect();

        let mut private: Vec<_> = config.places(places::PRIVATE).iter().map(|path| resolver.real(path)).collect();
        private.extend([policy.system_temp.clone(), policy.user_temp.clone()].into_iter().chain(policy.home.clone()));
        private.extend(protected.clone());
        private.retain(|folder| folder.parent().is_some());

        let mut toolchains = config.places(places::TOOLCHAINS);
        toolchains.extend(places::LIBRARY_PATHS.iter().flat_map(|variable| config.listed_folders(variable)));
        // A program that has the machine's network checks certificates by itself.
        let is_private = |file: &&PathBuf| private.iter().any(|root| is_under(file, root));
        let has_no_key = |file: &&PathBuf| std::fs::read_to_string(file).is_ok_and(|pem| !pem.contains("PRIVATE KEY"));
        toolchains.extend(registries.authorities.iter().filter(is_private).filter(has_no_key).cloned());
        toolchains.retain(|path| !is_for_work(path));
        toolchains.extend(registries.named_by_git.iter().chain(&settings).cloned());
        // Git runs this program in place of ssh.
        toolchains.extend(std::env::current_exe());
        toolchains.extend(policy.repository.iter().flat_map(|repository| repository.local_remotes()));
        let mut toolchains: Vec<_> = toolchains.iter().map(|path| resolver.real(path)).collect();
        for folder in &programs {
            toolchains.push(toolchain_of(folder, home));
            if private.iter().any(|root| is_under(folder, root)) {
                toolchains.extend(linked_programs(folder, &mut resolver, home));
            }
        }
        // A link or a variable could make a toolchain or a cache of anything.
        let holds_too_much = |path: &Path| private.iter().any(|root| is_under(root, path));
        toolchains.retain(|path| !holds_too_much(path) && path.exists());
        toolchains.sort();
        toolchains.dedup_by(|inner, outer| is_under(inner, outer));

        let mut caches = Vec::new();
        for (place, program) in [(places::OTHER_CACHES, "")].into_iter().chain(places::CACHES.iter().copied()) {
            let Some(path) = config.place(place).map(|path| resolver.pinned(&path)) else { continue };
            let is_shared = place != places::OTHER_CACHES && path.is_dir();
            let is_moved = config.home.as_ref().is_none_or(|home| !path.starts_with(home));
            let is_wanted = is_shared || is_moved || place == places::OTHER_CACHES || config.is_installed(program);
            let is_too_much = home.into_iter().chain([workspace]).any(|folder| folder == path)
                || home.is_some_and(|home| is_under(home, &path))
                || (is_shared && holds_too_much(&path));
            if is_wanted && !is_too_much && !is_for_work(&path) && caches.iter().all(|it: &Cache| it.path != path) {
                caches.push(Cache { place, path, is_shared });
            }
        }

        let executed = policy.repository.iter().flat_map(|repository| repository.executed.clone());
        let start_up = config.places(places::START_UP).into_iter().chain(registries.named_by_git.clone());
        let mut guarded: Vec<_> = start_up.chain(executed).map(|path| resolver.pinned(&path)).collect();
        guarded.extend(programs.into_iter().chain(settings));
        guarded.retain(|path| !is_under(workspace, path) && !is_under(&policy.user_temp, path));

        let mut real = |paths: &[PathBuf]| -> Vec<PathBuf> { paths.iter().map(|path| resolver.real(path)).collect() };
        let readable = [real(&config.readable), allow_read, sockets.clone()].concat();
        let (system, more_folders) = (real(&config.places(places::SYSTEM)), real(&config.more_folders));
        let links = resolver.links().collect();
        let mut approaches = resolver.approaches;
        approaches.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        approaches.dedup();
        Self {
            private,
            toolchains,
            system,
            caches,
            protected,
            guarded,
            hidden,
            readable,
            allow_write,
            more_folders,
            sockets,
            approaches,
            links,
            remotes: policy.read_trusted_remotes(&registries.git_settings),
            registries,
        }
    }
}

/// What the links in a folder on `PATH` lead to. Installers such as pipx put only a link there.
fn linked_programs(folder: &Path, resolver: &mut Resolver, home: Option<&Path>) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let needs = |program: PathBuf| {
        let folder = program.parent().unwrap_or(&program);
        let packages = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last().map(Path::to_owned);
        packages.or(Some(toolchain_of(folder, home)).filter(|prefix| prefix != folder)).unwrap_or(program)
    };
    links.map(|link| resolver.real(&link.path())).filter(|program| program.is_file()).map(needs).collect()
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
