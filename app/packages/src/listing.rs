//! Everything that is built in, installed or listed by the project, for the user to look over.

use pinion_runtime::{Capabilities, Manifest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::index::Index;
use crate::lock::{Package, Pin};
use crate::records::Records;
use crate::source::Source;
use crate::{InstalledPlugin, Scope, State};

/// All packages, and what is wrong with them.
#[derive(Debug)]
pub struct Listing {
    /// The built-ins, then the user's, then the project's.
    pub packages: Vec<Listed>,
    /// A sentence for each lock file or plugin that cannot be used.
    pub problems: Vec<String>,
}

/// A package, or a built-in as a package of one plugin.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ListedPackage")]
pub struct Listed {
    /// What commands call it.
    pub name: String,
    /// Whose it is.
    pub scope: Scope,
    /// Whether it is loaded.
    pub state: State,
    /// Whether it follows a file under development.
    pub linked: bool,
    /// Its source, without credentials. A built-in has none.
    pub source: Option<String>,
    /// A git commit or an OCI digest.
    pub revision: Option<String>,
    /// The hash of all its files.
    pub hash: Option<String>,
    /// Its plugins.
    pub plugins: Vec<ListedPlugin>,
    /// Its extensions, skills, templates and themes, such as `skills/deploy`.
    pub resources: Vec<String>,
}

/// One plugin of a [`Listed`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedPlugin {
    /// Its name.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// Its kinds. The list is empty if its file cannot be used.
    pub kinds: Vec<String>,
    /// What it may do.
    #[schemars(with = "Vec<String>")]
    pub granted: Capabilities,
    /// What it asks for and may not do in full.
    #[schemars(with = "Vec<String>")]
    pub withheld: Capabilities,
}

impl Listing {
    pub(crate) fn new(records: &Records, builtins: &[Manifest]) -> Self {
        let problems = records.user_problem.iter().chain(&records.project_problem).map(ToString::to_string).collect();
        let mut listing =
            Self { packages: builtins.iter().map(|manifest| builtin(records, manifest)).collect(), problems };
        records.all().for_each(|(scope, package)| listing.add(records, scope, package));
        let is_new = |pin: &&Pin| records.named(Scope::Project, &pin.name).is_none();
        listing.packages.extend(records.project.packages.iter().filter(is_new).map(|pin| Listed {
            source: Source::parse(&pin.source, &records.places.workspace).ok().map(|source| source.to_string()),
            revision: pin.revision.clone(),
            hash: Some(pin.hash.clone()),
            ..Listed::bare(&pin.name, Scope::Project, State::NeedsConsent)
        }));
        listing
    }

    fn add(&mut self, records: &Records, scope: Scope, package: &Package) {
        let mut listed = Listed {
            linked: package.linked,
            source: Some(package.source.clone()),
            revision: package.revision.clone(),
            hash: package.hash.clone(),
            resources: [&package.extensions[..], &package.resources].concat(),
            ..Listed::bare(&package.name, scope, records.state(scope, package))
        };
        for locked in &package.plugins {
            match InstalledPlugin::open(records.places, scope, package, locked, &mut Index::default()) {
                Ok(plugin) => listed.plugins.push(ListedPlugin::new(&plugin.manifest, plugin.granted)),
                Err(refused) => {
                    self.problems.push(refused.message);
                    if listed.state == State::Enabled {
                        listed.state = State::Changed;
                    }
                    listed.plugins.push(ListedPlugin {
                        name: locked.name.clone(),
                        version: locked.version.clone(),
                        kinds: Vec::new(),
                        granted: locked.granted.clone(),
                        withheld: locked.asked.beyond(&locked.granted),
                    });
                }
            }
        }
        self.packages.push(listed);
    }
}

fn builtin(records: &Records, manifest: &Manifest) -> Listed {
    let state = if records.lock.disabled_builtins.contains(&manifest.name) { State::Disabled } else { State::Enabled };
    let plugins = vec![ListedPlugin::new(manifest, manifest.asked())];
    Listed { plugins, ..Listed::bare(&manifest.name, Scope::Builtin, state) }
}

impl Listed {
    fn bare(name: &str, scope: Scope, state: State) -> Self {
        Self { name: name.into(), scope, state, ..Self::default() }
    }
}

impl ListedPlugin {
    fn new(manifest: &Manifest, granted: Capabilities) -> Self {
        let (name, version) = (manifest.name.clone(), manifest.version.clone());
        let kinds = manifest.kinds().into_iter().map(Into::into).collect();
        Self { name, version, kinds, withheld: manifest.asked().beyond(&granted), granted }
    }
}
