//! Changes what is installed.

use std::fs;

use pinion_runtime::Manifest;

use crate::error::fail;
use crate::index::Index;
use crate::lock::{Package, Pin};
use crate::records::{Records, exclude_writers, write_lock};
use crate::source::Source;
use crate::{
    Error, InstalledPlugin, Listing, Offer, Places, Progress, Request, Result, Scope, conflicts, fetch, is_script,
    store,
};

/// Installs, updates, removes, enables and disables packages.
///
/// Where a method takes a `name`, it may be a package's, its only plugin's, or its source. With no `scope`, the user's
/// package is meant, or else the project's.
pub struct Manager {
    places: Places,
    builtins: Vec<Manifest>,
}

impl Manager {
    /// Makes a manager. `builtins` are the plugins that are part of pinion.
    pub fn new(places: Places, builtins: Vec<Manifest>) -> Self {
        Self { places, builtins }
    }

    /// Makes the request for a source that the user names. A relative path starts at the workspace.
    pub fn request(&self, source: &str, scope: Scope, is_linked: bool) -> Result<Request> {
        let source = Source::parse(source, &self.places.workspace)?;
        if is_linked && !matches!(&source, Source::Local(path) if !path.is_dir() && !is_script(&path.to_string_lossy()))
        {
            fail!("Cannot link {source}. --link requires a local .wasm file.");
        }
        if scope == Scope::Project {
            self.places.writable_project_lock()?;
        }
        let records = Records::read_intact(&self.places, scope)?;
        // A project may have given a tree another name than its folder's.
        let is_tree = matches!(&source, Source::Git(_)) || matches!(&source, Source::Local(path) if path.is_dir());
        let known = records.packages(scope).iter().find(|package| is_tree && package.origin == source.origin());
        Ok(Request { name: known.map(|package| package.name.clone()), source, scope, is_linked, pin: None })
    }

    /// Makes a request for each package that the project lists and that is not installed and intact.
    pub fn project_requests(&self) -> Result<Vec<Result<Request>>> {
        let file = self.places.writable_project_lock()?;
        let records = Records::read_intact(&self.places, Scope::Project)?;
        if records.project.packages.is_empty() {
            fail!("{} lists no packages. To add one, run `pinion install -l SOURCE`.", file.display());
        }
        let is_intact = |package: &Package| {
            let open =
                |plugin| InstalledPlugin::open(&self.places, Scope::Project, package, plugin, &mut Index::default());
            package.linked
                || (package.folder(&self.places).is_dir() && package.plugins.iter().all(|plugin| open(plugin).is_ok()))
        };
        let is_installed = |package: &Package| records.is_current(package) && is_intact(package);
        let is_wanted = |pin: &&Pin| !records.named(Scope::Project, &pin.name).is_some_and(is_installed);
        let requests = records.project.packages.iter().filter(is_wanted).map(|pin| {
            let source = Source::parse(&pin.source, &self.places.workspace).map_err(|cause| {
                Error::new(format!("{} has an invalid source for {}: {cause}", file.display(), pin.name))
            })?;
            let name = Some(pin.name.clone());
            Ok(Request { source, scope: Scope::Project, is_linked: false, name, pin: Some(pin.clone()) })
        });
        Ok(requests.collect())
    }

    /// Makes requests for the newest version of one package, or of all the user's, or of all in `scope`.
    pub fn update_requests(&self, name: Option<&str>, scope: Option<Scope>) -> Result<Vec<Result<Request>>> {
        let records = Records::read_intact(&self.places, scope.unwrap_or(Scope::User))?;
        let packages = match name {
            Some(name) => vec![self.find(&records, name, scope)?.ok_or_else(|| self.unknown(name))?],
            None => {
                let scope = scope.unwrap_or(Scope::User);
                let is_pinned = |package: &Package| {
                    !package.linked && (scope == Scope::User || records.pin(&package.name).is_some())
                };
                records.all().filter(|(own, package)| *own == scope && is_pinned(package)).collect()
            }
        };
        let requests = packages.into_iter().map(|(scope, package)| {
            let name = &package.name;
            let source = Source::parse(&package.source, &self.places.workspace)?;
            // An update that is cut short between the two lock files leaves another version of that source pinned.
            let is_listed = records.pin(name).is_some_and(|pin| pin.source == source.shared(&self.places.workspace));
            if scope == Scope::Project && !records.is_current(package) && !is_listed {
                fail!("The project no longer lists {name} as you installed it. Run `pinion install -l` first.");
            }
            Ok(Request { source, scope, is_linked: package.linked, name: Some(name.clone()), pin: None })
        });
        Ok(requests.collect())
    }

    /// Fetches and checks a package. Nothing is installed yet.
    pub async fn offer(&self, request: Request, report: &(dyn Fn(Progress) + Sync)) -> Result<Offer> {
        let revision = request.pin.as_ref().and_then(|pin| pin.revision.as_deref());
        let contents = fetch::fetch(&request.source, fetch::Context { places: &self.places, revision, report }).await?;
        if let Some(Pin { name, hash, .. }) = request.pin.as_ref().filter(|pin| pin.hash != contents.hash()) {
            let source = request.source.shared(&self.places.workspace);
            fail!(
                "{source} does not match the project's pin for {name}: its hash is {}, expected {hash}. To pin the \
                 current version, run `pinion install -l {source}`.",
                contents.hash()
            );
        }
        let records = Records::read_intact(&self.places, request.scope)?;
        let offer = Offer::new(request, contents, &records)?;
        conflicts::check(&offer.name, &offer.contents.plugins, &self.builtins, &records)?;
        Ok(offer)
    }

    /// Makes a folder that no confined command can reach. It is removed when it is dropped.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        store::scratch(&self.places)
    }

    /// Records the user's consent to `offer`, with the grants that it now holds.
    pub fn install(&self, offer: &Offer) -> Result<()> {
        conflicts::check_grants(offer, &self.builtins)?;
        let (entry, Request { source, scope, pin, .. }) = (offer.entry(), &offer.request);
        self.change(|records| {
            if records.named(*scope, &entry.name) != offer.previous.as_ref() {
                fail!("{} was modified by another process. Run the command again.", entry.name);
            }
            conflicts::check(&entry.name, &offer.contents.plugins, &self.builtins, records)?;
            if let Some(hash) = entry.hash.clone().filter(|_| *scope == Scope::Project && pin.is_none()) {
                let unknown = records.pin(&entry.name).map(|pin| pin.unknown.clone()).unwrap_or_default();
                let (name, source) = (entry.name.clone(), source.shared(&self.places.workspace));
                let pin = Pin { name, source, revision: entry.revision.clone(), hash, unknown };
                put(&mut records.project.packages, pin, |pin| entry.is_named(&pin.name));
            }
            if !entry.linked {
                store::write(&self.places, &entry.folder(&self.places), &offer.contents)?;
            }
            put(records.lock.packages_mut(*scope, &self.places), entry.clone(), |old| old.is_named(&entry.name));
            Ok(())
        })
    }

    /// Deletes a package and its grants, and returns its name. A linked file stays where it is.
    pub fn remove(&self, name: &str, scope: Option<Scope>) -> Result<String> {
        self.change(|records| {
            let installed = self.find(records, name, scope)?.map(|(scope, package)| (scope, package.name.clone()));
            let listed =
                records.pin(name).filter(|_| scope != Some(Scope::User)).map(|pin| (Scope::Project, pin.name.clone()));
            let (scope, name) = installed.or(listed).ok_or_else(|| self.unknown(name))?;
            let is_linked = records.named(scope, &name).is_some_and(|package| package.linked);
            records.lock.packages_mut(scope, &self.places).retain(|package| !package.is_named(&name));
            if scope == Scope::Project && !is_linked {
                records.project.packages.retain(|pin| !pin.name.eq_ignore_ascii_case(&name));
            }
            Ok(name)
        })
    }

    /// Turns a package or a built-in on or off, and returns its name. `builtin:NAME` means only the built-in.
    pub fn set_enabled(&self, name: &str, scope: Option<Scope>, is_enabled: bool) -> Result<String> {
        self.change(|records| {
            if let Some((scope, package)) = self.find(records, name, scope)? {
                let package = Package { enabled: is_enabled, ..package.clone() };
                let name = package.name.clone();
                put(records.lock.packages_mut(scope, &self.places), package, |old| old.is_named(&name));
                return Ok(name);
            }
            if records.pin(name).is_some() && self.builtin(name).is_none() {
                fail!("The project lists {name}, but it is not installed. Run `pinion install -l` to review it.");
            }
            let name = &self.builtin(name).ok_or_else(|| self.unknown(name))?.name;
            if scope == Some(Scope::Project) {
                fail!("The built-in {name} cannot be enabled or disabled per project. Run the command without -l.");
            }
            records.lock.disabled_builtins.retain(|disabled| disabled != name);
            records.lock.disabled_builtins.extend((!is_enabled).then(|| name.clone()));
            Ok(name.clone())
        })
    }

    /// The built-ins, the user's packages and the project's.
    pub fn list(&self) -> Listing {
        Listing::new(&Records::read(&self.places), &self.builtins)
    }

    /// New files come first, then the lock, and old files go last, so that a session never sees half of a change.
    fn change<T>(&self, edit: impl FnOnce(&mut Records) -> Result<T>) -> Result<T> {
        let _one_writer = exclude_writers(&self.places)?;
        let mut records = Records::read_intact(&self.places, Scope::User)?;
        let (old_folders, old_project) = (records.lock.folders(&self.places), records.project.clone());
        store::remove_leftovers(&self.places, &old_folders);
        let result = edit(&mut records)?;
        records.lock.projects.retain(|_, project| !project.packages.is_empty());
        if records.project != old_project {
            records.project_problem.map_or(Ok(()), Err)?;
            write_lock(&self.places.writable_project_lock()?, &records.project, 0o644)?;
        }
        let in_use = records.lock.folders(&self.places);
        let unused: Vec<_> = old_folders.iter().filter(|folder| !in_use.contains(folder)).collect();
        unused.iter().for_each(|folder| store::mark_for_removal(folder));
        // The file may be a link into a dotfiles repository, which has to stay one.
        let file = self.places.user_lock();
        // The lock is written even when it is the same, since that tells running sessions of a file that was restored.
        write_lock(&file.canonicalize().unwrap_or(file), &records.lock, 0o600)?;
        unused.iter().for_each(|folder| _ = fs::remove_dir_all(folder));
        store::remove_leftovers(&self.places, &in_use);
        Ok(result)
    }

    fn find<'r>(&self, records: &'r Records, name: &str, scope: Option<Scope>) -> Result<Option<(Scope, &'r Package)>> {
        let candidates = || records.all().filter(|(own, _)| scope.is_none_or(|scope| scope == *own));
        let origin = Source::parse(name, &self.places.workspace).ok().map(|source| source.origin());
        let named = candidates().find(|(_, package)| package.is_named(name));
        let from_source = || candidates().find(|(_, package)| Some(&package.origin) == origin.as_ref());
        if let Some(found) = named.or_else(from_source) {
            return Ok(Some(found));
        }
        let has_plugin = |package: &Package| package.plugins.iter().any(|it| it.name.eq_ignore_ascii_case(name));
        match candidates().find(|(_, package)| has_plugin(package)) {
            Some((_, package)) if package.plugins.len() > 1 => {
                fail!("{name} is one of several plugins in the package {}. Specify the package instead.", package.name)
            }
            found => Ok(found),
        }
    }

    fn builtin(&self, name: &str) -> Option<&Manifest> {
        let name = name.strip_prefix("builtin:").unwrap_or(name);
        self.builtins.iter().find(|builtin| builtin.name.eq_ignore_ascii_case(name))
    }

    fn unknown(&self, name: &str) -> Error {
        if let Some(Manifest { name, .. }) = self.builtin(name) {
            return Error::new(format!("{name} is built in. To disable it, run `pinion disable {name}`."));
        }
        let shown = match Source::parse(name, &self.places.workspace) {
            Ok(Source::Local(_)) => name.into(),
            Ok(source) => source.to_string(),
            Err(cause) => return cause,
        };
        Error::new(format!("No package {shown} is installed. Run `pinion list` to see installed packages."))
    }
}

/// Adds or replaces an item. An update keeps its place in the order.
fn put<T>(list: &mut Vec<T>, new: T, is_old: impl Fn(&T) -> bool) {
    match list.iter_mut().find(|item| is_old(item)) {
        Some(old) => *old = new,
        None => list.push(new),
    }
}
