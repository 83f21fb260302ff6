//! A fetched package that awaits the user's decision, and what it keeps of their earlier ones.

use std::path::Path;

use pinion_runtime::{Capabilities, Capability, Manifest};

use crate::contents::{Contents, FoundPlugin};
use crate::error::fail;
use crate::lock::{LockedPlugin, MAX_NAME_CHARS, Package, Pin, ScriptRights, name_from};
use crate::records::Records;
use crate::source::Source;
use crate::{Result, Scope, store};

/// A package to fetch.
#[derive(Clone)]
pub struct Request {
    pub(crate) source: Source,
    /// Whose the package will be.
    pub scope: Scope,
    /// Whether the package will follow its file.
    pub is_linked: bool,
    /// The package's name, if it is known already.
    pub name: Option<String>,
    /// The project's pin, if the project decides the version.
    pub(crate) pin: Option<Pin>,
}

impl Request {
    /// The source, without credentials.
    pub fn source(&self) -> String {
        self.source.to_string()
    }

    /// Whether the source has parts that are used once and not saved.
    pub fn has_credentials(&self) -> bool {
        self.source.has_credentials()
    }
}

/// What installing would do. Its texts come from the package: show them through [`inert_line`](crate::inert_line).
pub struct Offer {
    /// The package's name.
    pub name: String,
    /// A git commit or an OCI digest.
    pub revision: Option<String>,
    /// Its plugins.
    pub plugins: Vec<OfferedPlugin>,
    /// Its skills, templates and themes, such as `skills/deploy`.
    pub resources: Vec<String>,
    /// The paths of its extensions.
    pub scripts: Vec<String>,
    /// What its extensions did when they were tried.
    pub tried: Vec<TriedScript>,
    /// What its extensions will be allowed, and what not.
    pub script_rights: ScriptRights,
    /// The files that are left out, each with the reason.
    pub skipped: Vec<String>,
    /// Whether it is new, or has rights, plugins or resources that the user has not decided on.
    pub needs_consent: bool,
    /// Whether these very files are installed and intact.
    pub is_up_to_date: bool,
    /// Whether it is the project's, and takes the place of a package of the user's.
    pub overrides_users: bool,
    /// What was asked for.
    pub request: Request,
    pub(crate) contents: Contents,
    pub(crate) previous: Option<Package>,
}

/// What an extension did when it was loaded in a throwaway sandbox.
pub struct TriedScript {
    /// Its path in the package.
    pub path: String,
    /// The names of its tools.
    pub tools: Vec<String>,
    /// The names of its commands.
    pub commands: Vec<String>,
    /// Whether it runs as a process of its own.
    pub has_process: bool,
    /// The rights that it needs, or expects to.
    pub asked: Capabilities,
    /// Why it did not load, if the cause may be a right that it lacked.
    pub failure: Option<String>,
}

/// One plugin of an [`Offer`].
pub struct OfferedPlugin {
    /// What it says about itself.
    pub manifest: Manifest,
    /// What it asks for and its installed version did not.
    pub newly_asked: Capabilities,
    /// What it will be allowed. This starts as all that it asks for, except what the user has withheld before.
    pub granted: Capabilities,
}

impl Offer {
    pub(crate) fn new(request: Request, contents: Contents, records: &Records) -> Result<Self> {
        let name = name_for(&request, &contents)?;
        let (source, scope) = (request.source.to_string(), request.scope);
        let previous = records.named(scope, &name).cloned();
        let has_other_origin =
            |previous: &&Package| request.pin.is_none() && previous.origin != request.source.origin();
        if let Some(Package { source: other, .. }) = previous.as_ref().filter(has_other_origin) {
            let flag = scope.flag();
            fail!(
                "Cannot install {source}: {name} is already installed from {other}; run `pinion remove{flag} {name}` \
                 first."
            );
        }
        let offered = |found: &FoundPlugin| OfferedPlugin::new(&found.manifest, locked(&previous, &found.manifest));
        let plugins: Vec<_> = contents.plugins.iter().map(offered).collect();
        let resources = contents.resources();
        let is_same = previous.as_ref().is_some_and(|previous| previous.hash == Some(contents.hash()));
        let asks_anew = |it: &OfferedPlugin| locked(&previous, &it.manifest).is_none() || !it.newly_asked.0.is_empty();
        let needs_consent = previous.as_ref().is_none_or(|known| {
            // The user did not choose what a project pins, so they decide on each version of it.
            (request.pin.is_some() && !is_same)
                || (request.is_linked && !known.linked)
                || plugins.iter().any(asks_anew)
                || resources.iter().any(|resource| !known.resources.contains(resource))
                || contents.scripts.iter().any(|script| !known.extensions.contains(script))
        });
        let is_intact = |known: &Package| store::holds(&known.folder(records.places), &contents);
        Ok(Self {
            is_up_to_date: is_same && !request.is_linked && previous.as_ref().is_some_and(is_intact),
            overrides_users: scope == Scope::Project && records.named(Scope::User, &name).is_some(),
            revision: contents.revision.clone(),
            scripts: contents.scripts.clone(),
            tried: Vec::new(),
            script_rights: previous.as_ref().map(|it| it.script_rights.clone()).unwrap_or_default(),
            skipped: contents.skipped.clone(),
            name,
            plugins,
            resources,
            needs_consent,
            request,
            contents,
            previous,
        })
    }

    /// Writes its files into a folder, for its extensions to be tried.
    pub fn unpack(&self, folder: &Path) -> std::io::Result<()> {
        store::write_files(folder, &self.contents, false)
    }

    /// Takes the outcome of that. Each right that the user has not decided on is offered to them.
    pub fn set_tried(&mut self, tried: Vec<TriedScript>) {
        let asked: Capabilities = tried.iter().flat_map(|script| script.asked.0.clone()).collect();
        let new = asked.widest().beyond(&self.script_rights.asked());
        self.needs_consent |= !new.0.is_empty();
        self.script_rights.granted.0.extend(new.0);
        self.tried = tried;
    }

    /// Whether a version of it is installed.
    pub fn is_update(&self) -> bool {
        self.previous.is_some()
    }

    /// Whether there is any right for the user to grant or withhold.
    pub fn asks_for_rights(&self) -> bool {
        self.plugins.iter().any(|plugin| !plugin.manifest.asked().0.is_empty())
            || !self.script_rights.asked().0.is_empty()
    }

    /// The words that follow the package's name in a message, when the install does not go ahead.
    pub fn outcome_if_refused(&self) -> &'static str {
        if self.is_update() { "was not updated" } else { "was not installed" }
    }

    /// Whether the user has turned it off, which installing does not undo.
    pub fn is_disabled(&self) -> bool {
        self.previous.as_ref().is_some_and(|previous| !previous.enabled)
    }

    /// Its entry in the user's lock file.
    pub(crate) fn entry(&self) -> Package {
        let pinned = |hash: String| (!self.request.is_linked).then_some(hash);
        let plugins = self.contents.plugins.iter().zip(&self.plugins).map(|(found, offered)| {
            let before = locked(&self.previous, &found.manifest).cloned().unwrap_or_default();
            let asked = found.manifest.asked();
            let granted: Capabilities = offered.granted.0.iter().filter(|held| asked.covers(held)).cloned().collect();
            let ever_asked: Capabilities = before.withheld.0.iter().chain(&asked.0).cloned().collect();
            LockedPlugin {
                name: found.manifest.name.clone(),
                version: found.manifest.version.clone(),
                hash: pinned(found.hash.clone()),
                withheld: ever_asked.beyond(&granted),
                asked,
                granted,
                unknown: before.unknown,
            }
        });
        Package {
            name: self.name.clone(),
            source: self.request.source.to_string(),
            origin: self.request.source.origin(),
            revision: self.contents.revision.clone(),
            hash: pinned(self.contents.hash()),
            enabled: !self.is_disabled(),
            linked: self.request.is_linked,
            plugins: plugins.collect(),
            resources: self.contents.resources(),
            extensions: self.scripts.clone(),
            script_rights: self.script_rights.clone(),
            unknown: self.previous.as_ref().map(|previous| previous.unknown.clone()).unwrap_or_default(),
        }
    }
}

impl OfferedPlugin {
    fn new(manifest: &Manifest, before: Option<&LockedPlugin>) -> Self {
        let (asked, before) = (manifest.asked(), before.cloned().unwrap_or_default());
        let newly_asked = asked.beyond(&before.asked);
        let was_withheld = |wanted: &Capability| {
            before.withheld.0.iter().any(|withheld| withheld.covers(wanted) || wanted.covers(withheld))
        };
        let kept =
            asked.0.iter().chain(&before.granted.0).filter(|held| asked.covers(held) && before.granted.covers(held));
        let granted = kept.chain(newly_asked.0.iter().filter(|wanted| !was_withheld(wanted))).cloned().collect();
        Self { manifest: manifest.clone(), newly_asked, granted }
    }

    /// What it asks for and will not get in full.
    pub fn withheld(&self) -> Capabilities {
        self.manifest.asked().beyond(&self.granted)
    }
}

fn locked<'a>(package: &'a Option<Package>, manifest: &Manifest) -> Option<&'a LockedPlugin> {
    package.as_ref()?.plugins.iter().find(|plugin| plugin.name.eq_ignore_ascii_case(&manifest.name))
}

/// The package's name. One file is named by its plugin, and a tree by its folder or repository.
fn name_for(request: &Request, contents: &Contents) -> Result<String> {
    let own = contents.plugins.first().filter(|_| contents.is_one_file).map(|plugin| &plugin.manifest.name);
    match (own, &request.name) {
        (Some(own), Some(known)) if !own.eq_ignore_ascii_case(known) => {
            fail!(
                "{} now contains the plugin {own} instead of {known}; if that is expected, run \
                 `pinion remove{} {known}` and reinstall.",
                request.source,
                request.scope.flag()
            )
        }
        (Some(name), _) | (None, Some(name)) => Ok(name.clone()),
        (None, None) => {
            let origin = request.source.origin();
            let last = origin.rsplit('/').next().unwrap_or_default().trim_start_matches("npm:");
            let is_file = matches!(&request.source, Source::Local(path) if path.is_file());
            let name =
                name_from(last.rsplit_once('.').filter(|_| is_file).map_or(last, |(stem, _)| stem), MAX_NAME_CHARS);
            let by_hash = || format!("package-{}", &blake3::hash(origin.as_bytes()).to_hex()[..8]);
            Ok(if name.is_empty() { by_hash() } else { name })
        }
    }
}
