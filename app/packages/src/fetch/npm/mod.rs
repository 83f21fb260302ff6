//! Reads a package from an npm registry, and the packages that it depends on. No script of theirs runs.

mod registry;

use std::collections::{BTreeMap, VecDeque};
use std::io::Read;
use std::path::Path;

use futures::StreamExt;
use nodejs_semver::{Range, Version};
use registry::{Registries, Release};
use serde::Deserialize;

use super::Context;
use crate::contents::{Contents, File};
use crate::error::fail;
use crate::scripts::{PACKAGE_FILE, without_bom};
use crate::source::NpmPackage;
use crate::{Error, Result};

const MAX_DEPENDENCIES: usize = 1000;
const PARALLEL_DOWNLOADS: usize = 8;
/// The files that are skipped count towards this limit too.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// pinion has its own of these packages.
const PROVIDED: [&str; 4] = ["@earendil-works/pi-", "@mariozechner/pi-", "@sinclair/typebox", "typebox"];
/// What no extension can load from a dependency.
const UNUSED_ENDINGS: [&str; 5] = [".map", ".d.ts", ".d.mts", ".d.cts", ".exe"];
/// A dependency's binaries are checked against its registry, and are no part of the package's hash.
const BINARY_ENDINGS: [&str; 2] = [".node", ".wasm"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Package {
    version: String,
    optional_dependencies: BTreeMap<String, String>,
    dependencies: BTreeMap<String, String>,
}

fn package_at(contents: &Contents, folder: &str) -> Option<Package> {
    serde_json::from_slice(without_bom(&contents.files.get(&format!("{folder}{PACKAGE_FILE}"))?.bytes)).ok()
}

pub(super) async fn read(package: &NpmPackage, Context { places, revision, report }: Context<'_>) -> Result<Contents> {
    let range = revision.or(package.range.as_deref()).unwrap_or("latest");
    let release = Registries::of(places).download(&package.name, range, false, report).await?;
    let mut contents = Contents::for_tree([PACKAGE_FILE].into_iter());
    unpack(&package.to_string(), &release, "", false, &mut contents)?;
    contents.revision = Some(release.version);
    Ok(contents)
}

/// Lays the dependencies out as npm does: at the top, unless another version is there. The optional ones come last, so
/// that they move no other, and only if they are made for this machine.
pub(super) async fn add_dependencies(source: &str, contents: &mut Contents, context: Context<'_>) -> Result<()> {
    let Context { places, report, .. } = context;
    let (registries, mut count) = (Registries::of(places), 0);
    let (mut folders, mut with_optional) = (VecDeque::from([String::new()]), VecDeque::new());
    let mut is_optional = false;
    while let Some((folder, takes_optional)) =
        folders.pop_front().map(|it| (it, false)).or_else(|| Some((with_optional.pop_front()?, true)))
    {
        is_optional |= takes_optional;
        let (package, mut wanted) = (package_at(contents, &folder).unwrap_or_default(), Vec::new());
        with_optional.extend((!takes_optional).then(|| folder.clone()));
        for (name, range) in if takes_optional { package.optional_dependencies } else { package.dependencies } {
            let is_provided = PROVIDED.iter().any(|it| name == *it || it.ends_with('-') && name.starts_with(it));
            let (real_name, range) = match range.strip_prefix("npm:").map(NpmPackage::parse).transpose()? {
                Some(alias) => (alias.name, alias.range.unwrap_or("latest".into())),
                None => (name.clone(), range),
            };
            let fits = |version: &str| {
                let parsed = Range::parse(&range).ok().zip(Version::parse(version).ok());
                parsed.is_none_or(|(range, it)| range.satisfies(&it))
            };
            let place = match nearest(contents, &folder, &NpmPackage::parse(&name)?.name) {
                Some(found) if fits(&found.version) => continue,
                _ if is_provided => continue,
                _ if range.contains([':', '/']) => {
                    contents.skipped.push(format!("{name} (a dependency from outside the registry)"));
                    continue;
                }
                Some(_) => format!("{folder}node_modules/{name}/"),
                None => format!("node_modules/{name}/"),
            };
            wanted.push((real_name, range, place));
        }
        count += wanted.len();
        if count > MAX_DEPENDENCIES {
            fail!("{source} depends on more than {MAX_DEPENDENCIES} packages, which is the limit.");
        }
        let downloads: Vec<_> =
            wanted.iter().map(|(name, range, _)| registries.download(name, range, takes_optional, report)).collect();
        let mut releases = futures::stream::iter(downloads).buffered(PARALLEL_DOWNLOADS);
        for (.., place) in &wanted {
            match releases.next().await.expect("there is one for each") {
                Err(_) if is_optional => continue,
                release => unpack(source, &release?, place, is_optional, contents)?,
            }
            folders.push_back(place.clone());
        }
    }
    Ok(())
}

/// The package that code in `folder` would get by this name.
fn nearest(contents: &Contents, folder: &str, name: &str) -> Option<Package> {
    let at = |above: &Path| package_at(contents, &above.join("node_modules").join(name).join("").to_string_lossy());
    Path::new(folder).ancestors().find_map(at)
}

fn unpack(source: &str, release: &Release, folder: &str, is_optional: bool, contents: &mut Contents) -> Result<()> {
    let damaged = |cause| Error::new(format!("An archive of {source} is damaged: {cause}."));
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(&release.archive[..]).take(MAX_UNPACKED_BYTES));
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let (kind, name) = (entry.header().entry_type(), String::from_utf8_lossy(&entry.path_bytes()).into_owned());
        let Some((_, inside)) = name.split_once('/').filter(|_| !kind.is_dir()) else { continue };
        let is_unused = !folder.is_empty() && UNUSED_ENDINGS.iter().any(|ending| inside.ends_with(ending));
        let path = format!("{folder}{}", inside.replace("/./", "/").trim_start_matches("./"));
        if !is_unused && contents.admit(source, &path, kind.is_file().then(|| entry.size()))? {
            let (mut bytes, is_executable) = (Vec::new(), entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0));
            entry.read_to_end(&mut bytes).map_err(damaged)?;
            if is_optional || (!folder.is_empty() && BINARY_ENDINGS.iter().any(|ending| path.ends_with(ending))) {
                contents.unpinned.insert(path.clone());
            }
            contents.add(source, &path, File { bytes, is_executable })?;
        }
    }
    Ok(())
}
