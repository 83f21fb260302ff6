//! Keeps two plugins from claiming one name.

use pinion_runtime::{Capabilities, Capability, Manifest, Right};

use crate::contents::FoundPlugin;
use crate::error::fail;
use crate::index::Index;
use crate::lock::Package;
use crate::records::Records;
use crate::{InstalledPlugin, Offer, Result, Scope};

/// The kind and the name of something that a plugin provides.
type Claim<'a> = (&'static str, &'a str);

/// Checks the plugins of the package `name` against each other, the built-ins and the other packages.
/// Disabled ones count, so that enabling cannot fail.
pub(crate) fn check(name: &str, plugins: &[FoundPlugin], builtins: &[Manifest], records: &Records) -> Result<()> {
    for (position, FoundPlugin { label, manifest, .. }) in plugins.iter().enumerate() {
        for other in &plugins[..position] {
            if let Some((kind, name)) = shared(manifest, other.manifest.claims()).next() {
                fail!("Cannot install {label}: {} also has the {kind} {name}; rename one.", other.label);
            }
        }
        if let Some((kind, name)) = builtin_beyond(manifest, &manifest.asked(), builtins) {
            fail!(
                "Cannot install {label}: pinion has a built-in {kind} {name}; its manifest must use another name, or \
                 list {name:?} under capabilities.replace."
            );
        }
    }
    let may_conflict = |(scope, package): &(Scope, &Package)| {
        !package.is_named(name) && (*scope == Scope::User || records.is_current(package))
    };
    let mut index = Index::read(records.places);
    for (scope, package) in records.all().filter(may_conflict) {
        for locked in &package.plugins {
            let opened = InstalledPlugin::open(records.places, scope, package, locked, &mut index);
            let taken =
                opened.as_ref().map_or(vec![("plugin", &*locked.name)], |other| other.manifest.claims().collect());
            for FoundPlugin { label, manifest, .. } in plugins {
                if let Some((kind, name)) = shared(manifest, taken.iter().copied()).next() {
                    let (owner, flag) = (&package.name, scope.flag());
                    fail!(
                        "Cannot install {label}: the package {owner} already has the {kind} {name}; run `pinion \
                         remove{flag} {owner}` first."
                    );
                }
            }
        }
    }
    index.save();
    Ok(())
}

/// Checks the chosen grants. A plugin that may not replace what it names would be refused at every start.
pub(crate) fn check_grants(offer: &Offer, builtins: &[Manifest]) -> Result<()> {
    for (FoundPlugin { label, manifest, .. }, offered) in offer.contents.plugins.iter().zip(&offer.plugins) {
        if let Some((kind, name)) = builtin_beyond(manifest, &offered.granted, builtins) {
            fail!("{label} has the name of the built-in {kind} {name}, so it needs the grant replace:{name}.");
        }
    }
    Ok(())
}

/// A built-in's name that the plugin takes, and that `rights` do not let it replace.
fn builtin_beyond<'a>(manifest: &Manifest, rights: &Capabilities, builtins: &'a [Manifest]) -> Option<Claim<'a>> {
    let mut taken = shared(manifest, builtins.iter().flat_map(Manifest::claims));
    taken.find(|(_, name)| !rights.covers(&Capability::new(Right::Replace, *name)))
}

fn shared<'a>(manifest: &Manifest, taken: impl Iterator<Item = Claim<'a>>) -> impl Iterator<Item = Claim<'a>> {
    taken.filter(|taken| manifest.claims().any(|(kind, name)| kind == taken.0 && name.eq_ignore_ascii_case(taken.1)))
}
