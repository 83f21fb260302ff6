//! Finds the user's secrets, toolchains, start-up files and caches on this machine.

use std::path::{Path, PathBuf};

use pinion_sandbox::Policy;
use pinion_sandbox::extension::{Cache, Locations, Resolver, is_under};

use crate::places::{self, locate, locate_all};
use crate::registries::Registries;

/// Finds all but the settings files. `private` are the folders that commands find empty.
pub(crate) fn find(
    policy: &Policy,
    resolver: &mut Resolver,
    private: &[PathBuf],
    registries: &Registries,
) -> Locations {
    let (config, home) = (&policy.config, policy.home.as_deref());
    let is_private = |path: &&PathBuf| private.iter().any(|root| is_under(path, root));
    let programs = config.listed_folders("PATH").filter(|folder| !is_in_project(policy, folder));
    let programs: Vec<_> = programs.map(|it| resolver.pin(&it)).filter(|it| !is_in_project(policy, it)).collect();

    let mut readable = locate_all(config, places::TOOLCHAINS);
    readable.extend(places::LIBRARY_PATHS.iter().flat_map(|variable| config.listed_folders(variable)));
    // A program that has the machine's network checks certificates by itself.
    let has_no_key = |file: &&PathBuf| std::fs::read_to_string(file).is_ok_and(|pem| !pem.contains("PRIVATE KEY"));
    readable.extend(registries.authorities.iter().filter(is_private).filter(has_no_key).cloned());
    readable.retain(|path| !is_in_project(policy, path));
    readable.extend(registries.named_by_git.clone());
    // Git runs this program in place of ssh.
    readable.extend(std::env::current_exe());
    let mut readable: Vec<_> = readable.iter().map(|path| resolver.real(path)).collect();
    readable.extend(programs.iter().map(|folder| toolchain_of(folder, home)));
    readable.extend(programs.iter().filter(is_private).flat_map(|folder| linked_programs(folder, resolver, home)));

    let start_up = locate_all(config, places::START_UP).into_iter().chain(registries.named_by_git.clone());
    let guarded = start_up.map(|path| resolver.pin(&path)).chain(programs).collect();
    let secrets = locate_all(config, places::SECRETS).iter().map(|path| resolver.pin(path)).collect();
    let system = locate_all(config, places::SYSTEM).iter().map(|path| resolver.real(path)).collect();
    Locations { secrets, readable, system, guarded, caches: caches(policy, resolver, private) }
}

/// A project's own `.venv/bin` is on `PATH` to be installed into, and its links are the project's to choose.
fn is_in_project(policy: &Policy, path: &Path) -> bool {
    !policy.home.as_deref().is_some_and(|home| is_under(home, policy.workspace())) && is_under(path, policy.project())
}

fn caches(policy: &Policy, resolver: &mut Resolver, private: &[PathBuf]) -> Vec<Cache> {
    let (config, mut caches) = (&policy.config, Vec::<Cache>::new());
    for (place, program) in [(places::OTHER_CACHES, "")].into_iter().chain(places::CACHES.iter().copied()) {
        let Some(path) = locate(config, place).map(|path| resolver.pin(&path)) else { continue };
        let is_shared = place != places::OTHER_CACHES && path.is_dir();
        let is_moved = config.home.as_ref().is_none_or(|home| !path.starts_with(home));
        let is_wanted = is_shared || is_moved || place == places::OTHER_CACHES || config.is_installed(program);
        // A link or a variable could make a cache of anything.
        let is_too_much = policy.workspace() == path
            || policy.home.as_deref().is_some_and(|home| is_under(home, &path))
            || (is_shared && private.iter().any(|root| is_under(root, &path)));
        if is_wanted && !is_too_much && !is_in_project(policy, &path) && caches.iter().all(|it| it.path != path) {
            caches.push(Cache { place, path, is_shared });
        }
    }
    caches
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
    // Most links of a folder lead to one program, as rustup's do.
    let mut programs: Vec<_> = links.map(|link| resolver.real(&link.path())).collect();
    programs.sort_unstable();
    programs.dedup();
    programs.into_iter().filter(|program| program.is_file()).map(needs).collect()
}

/// What the programs in a folder on `PATH` need: the folder above, if that is an installation and no project.
fn toolchain_of(folder: &Path, home: Option<&Path>) -> PathBuf {
    let is_installation = |prefix: &&Path| {
        let name = prefix.file_name().unwrap_or_default().to_string_lossy();
        let holds_home = prefix.parent().is_none() || home.is_some_and(|home| home.starts_with(prefix));
        // Version managers are clones in a folder whose name begins with a dot.
        let is_project = !name.starts_with('.') && prefix.join(".git").exists();
        !holds_home && name != ".local" && !is_project && ["lib", "libexec"].iter().any(|it| prefix.join(it).is_dir())
    };
    let prefix = folder.parent().filter(|_| folder.ends_with("bin") || folder.ends_with("shims"));
    prefix.filter(is_installation).unwrap_or(folder).to_owned()
}
