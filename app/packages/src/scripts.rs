//! Which files of a tree are extensions, as pi finds them.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use serde::Deserialize;
use walkdir::WalkDir;

use crate::lock::{MAX_NAME_CHARS, name_from};

pub(crate) const PACKAGE_FILE: &str = "package.json";
const ENDINGS: [&str; 6] = [".ts", ".mts", ".cts", ".js", ".mjs", ".cjs"];
const INDEXES: [&str; 2] = ["index.ts", "index.js"];
/// These names say nothing of what a file or a folder holds.
const GENERIC_NAMES: [&str; 7] = ["index", "extension", "extensions", "src", "dist", "lib", "bundle"];
const MAX_DEPTH: usize = 5;

/// What `package.json` lists under `pi`: paths and patterns, and `!` before those to leave out.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Listed {
    pub extensions: Option<Vec<String>>,
    pub skills: Vec<String>,
    pub prompts: Vec<String>,
    pub themes: Vec<String>,
}

impl Listed {
    pub fn parse(package_json: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Package {
            #[serde(default)]
            pi: Listed,
        }
        serde_json::from_slice(without_bom(package_json)).map(|package: Package| package.pi)
    }
}

pub(crate) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Whether a file of this name can be an extension.
pub fn is_script(path: &str) -> bool {
    let path = path.to_lowercase();
    ENDINGS.iter().any(|ending| path.ends_with(ending)) && !path.ends_with(".d.ts")
}

/// A plugin's name for an extension: its file's, or the nearest folder's that says more.
pub fn script_name(path: &Path) -> String {
    let stem = path.with_extension("");
    let mut parts = stem.iter().rev().map(|part| part.to_string_lossy());
    let name = name_from(&parts.find(|part| !GENERIC_NAMES.contains(&&**part)).unwrap_or_default(), MAX_NAME_CHARS - 4);
    if name.is_empty() || name.eq_ignore_ascii_case("pinion") { "extension".into() } else { name }
}

/// The files and folders among `files` that a list names.
pub(crate) fn matching<'a>(list: &[String], files: &'a [String]) -> Vec<&'a str> {
    let paths: BTreeSet<_> = files.iter().flat_map(|file| Path::new(file).ancestors()).flat_map(Path::to_str).collect();
    let matches = |entry: &str| {
        let clean: PathBuf = Path::new(entry).components().filter(|part| *part != Component::CurDir).collect();
        let glob = GlobBuilder::new(&clean.to_string_lossy()).literal_separator(true).build().ok();
        let glob = glob.map(|glob| glob.compile_matcher());
        paths.iter().copied().filter(move |path| glob.as_ref().is_some_and(|glob| glob.is_match(path)))
    };
    let excluded: BTreeSet<_> = list.iter().filter_map(|entry| entry.strip_prefix('!')).flat_map(matches).collect();
    let included = list.iter().filter(|entry| !entry.starts_with('!')).flat_map(|entry| matches(entry));
    included.filter(|path| !excluded.contains(path)).collect()
}

/// The extensions of a package. `files` are all its paths, from its root.
pub(crate) fn entries(listed: &Listed, files: &[String]) -> Vec<String> {
    let index =
        |folder: &Path| INDEXES.iter().find_map(|name| files.iter().find(|it| Path::new(it) == folder.join(name)));
    let at = |place: &str| -> Vec<&String> {
        let place = Path::new(place);
        if let Some(one) = files.iter().find(|file| Path::new(file) == place).or_else(|| index(place)) {
            return vec![one];
        }
        let is_entry = |file: &&String| match Path::new(file).parent() {
            Some(folder) if folder.parent() == Some(place) => index(folder) == Some(file),
            folder => folder == Some(place) && !file.contains(".test."),
        };
        files.iter().filter(is_entry).collect()
    };
    let found = match &listed.extensions {
        Some(list) => matching(list, files).into_iter().flat_map(at).collect(),
        None => {
            Some(at("extensions")).filter(|it| !it.is_empty()).unwrap_or_else(|| Vec::from_iter(index(Path::new(""))))
        }
    };
    let mut seen = BTreeSet::new();
    found.into_iter().filter(|file| is_script(file) && seen.insert(*file)).cloned().collect()
}

/// The extensions at a path of this machine, each with the folder that is its own.
pub fn entries_in(path: &Path) -> Vec<(PathBuf, PathBuf)> {
    if path.is_file() {
        let is_one = is_script(&path.to_string_lossy());
        return Vec::from_iter(path.parent().filter(|_| is_one).map(|folder| (path.into(), folder.into())));
    }
    let whole = of_package(path);
    if !whole.is_empty() {
        return whole;
    }
    let mut inside: Vec<_> = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    inside.retain(|path| !is_skipped(path));
    inside.sort();
    inside.iter().flat_map(|path| if path.is_dir() { of_package(path) } else { entries_in(path) }).collect()
}

/// The places at a path where [`entries_in`] may have missed an extension, each with the end of a sentence on why.
pub fn unreadable_in(path: &Path) -> Vec<(PathBuf, String)> {
    let inside = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let places = [path.to_owned()].into_iter().chain(inside.filter(|path| !is_skipped(path)));
    let mut found: Vec<_> = places.filter_map(|place| Some((place.clone(), problem_of(&place)?))).collect();
    found.sort();
    found
}

fn problem_of(place: &Path) -> Option<String> {
    if let Err(cause) = place.metadata().and_then(|found| found.is_dir().then(|| place.read_dir()).transpose()) {
        return Some(format!("it cannot be read: {cause}"));
    }
    let file = place.join(PACKAGE_FILE);
    let json = file.symlink_metadata().is_ok().then(|| std::fs::read(&file))?;
    match json.and_then(|json| Ok(Listed::parse(&json)?)) {
        Err(cause) => Some(format!("its {PACKAGE_FILE} cannot be read: {cause}")),
        Ok(listed) => {
            let is_absent = |entry: &&String| !entry.contains(['*', '?', '[', '{', '!']) && !place.join(entry).exists();
            let absent = listed.extensions.iter().flatten().find(is_absent)?;
            Some(format!("its {PACKAGE_FILE} lists {absent:?}, which does not exist"))
        }
    }
}

fn is_skipped(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == "node_modules" || name.as_encoded_bytes().starts_with(b"."))
}

fn of_package(folder: &Path) -> Vec<(PathBuf, PathBuf)> {
    let listed = std::fs::read(folder.join(PACKAGE_FILE)).ok().and_then(|json| Listed::parse(&json).ok());
    let listed = listed.unwrap_or_default();
    let depth = if listed.extensions.is_some() { MAX_DEPTH } else { 3 };
    let walk = WalkDir::new(folder).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|entry| {
        let is_wanted = listed.extensions.is_some() || entry.depth() > 1 || entry.file_name() == "extensions";
        !is_skipped(entry.path()) && (is_wanted || !entry.file_type().is_dir())
    });
    let files = walk.flatten().filter(|entry| !entry.file_type().is_dir());
    let files: Vec<_> =
        files.filter_map(|it| Some(it.path().strip_prefix(folder).ok()?.to_str()?.to_owned())).collect();
    entries(&listed, &files).into_iter().map(|file| (folder.join(file), folder.into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_has_the_extensions_that_it_lists_or_else_the_usual_ones() {
        let files =
            ["extensions/a.ts", "extensions/a.test.ts", "extensions/b/index.ts", "extensions/b/util.ts", "index.ts"];
        let cases = [
            ("{}", vec!["extensions/a.ts", "extensions/b/index.ts"]),
            (r#"{"pi": {"extensions": ["./"]}}"#, vec!["index.ts"]),
            (r#"{"pi": {"extensions": ["./extensions/b/", "index.ts"]}}"#, vec!["extensions/b/index.ts", "index.ts"]),
            (r#"{"pi": {"extensions": ["extensions/*.ts", "!**/*.test.ts"]}}"#, vec!["extensions/a.ts"]),
            (r#"{"pi": {"extensions": ["../x.ts", "/index.ts"]}}"#, vec![]),
        ];
        for (json, expected) in cases {
            assert_eq!(entries(&Listed::parse(json.as_bytes()).unwrap(), &files.map(String::from)), expected, "{json}");
        }
    }
}
