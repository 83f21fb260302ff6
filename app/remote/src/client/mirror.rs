//! Keeps a mirror's files the same as the project's files on the other machine.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

use pinion_config::{Mirror, read_text};
use pinion_error::{Error, Result};
use serde_bytes::ByteBuf;

use crate::address::Address;
use crate::protocol::{MAX_PROJECT_BYTES, MAX_PROJECT_FILES};

/// Only the user's own flags and settings write this file, so no session file can name a command to run.
const ADDRESS_FILE: &str = "remote.json";
const MAX_DEPTH: usize = 64;

/// Makes the mirror of a workspace, whose path in `address` is real.
pub(super) fn create(agent_dir: &Path, address: &Address) -> Result<Mirror> {
    let create = || {
        make_folder(agent_dir)?;
        let saved = serde_json::to_vec_pretty(address)?;
        let mirror = Mirror::new(&agent_dir.canonicalize()?, &address.name, &blake3::hash(&saved).to_hex());
        make_folder(&mirror.local_workspace())?;
        if !fs::read(mirror.folder.join(ADDRESS_FILE)).is_ok_and(|known| known == saved) {
            pinion_files::replace_private(&mirror.folder.join(ADDRESS_FILE), &saved)?;
        }
        Ok(mirror)
    };
    create().map_err(|cause: io::Error| Error::unwritable(agent_dir, cause))
}

pub(super) fn address_of(mirror: &Mirror) -> Result<Address> {
    let file = mirror.folder.join(ADDRESS_FILE);
    let address = read_text(&file)?.and_then(|text| serde_json::from_str(&text).ok());
    address.ok_or_else(|| Error::file(&file, "it is missing or damaged. Pass the --remote that began this session."))
}

/// Whether a path that the other machine names can have a copy. The user's git would act on a `.git` in a mirror.
pub(super) fn is_plain(path: &Path) -> bool {
    let is_git = |part: Component| part.as_os_str().eq_ignore_ascii_case(".git");
    path.is_absolute() && path.components().count() <= MAX_DEPTH && !path.components().any(is_git)
}

/// Makes `files` the only ones in the mirror. It leaves an unchanged file alone, since a change causes a reload.
pub(super) fn update(mirror: &Mirror, workspace: &Path, files: Vec<(PathBuf, ByteBuf)>) -> Result<()> {
    if files.len() > MAX_PROJECT_FILES || files.iter().map(|(_, data)| data.len()).sum::<usize>() > MAX_PROJECT_BYTES {
        return Err(Error::Invalid(format!("{} sent more project files than pinion would.", mirror.name())));
    }
    let files = files.into_iter().filter(|(path, _)| is_plain(path));
    let wanted: BTreeMap<_, _> = files.map(|(path, data)| (mirror.copy_of(&path), data)).collect();
    let update = || {
        // Two processes can have one remote.
        let lock = File::open(&mirror.folder)?;
        _ = lock.lock();
        make_folder(workspace)?;
        for entry in walkdir::WalkDir::new(mirror.root()).contents_first(true).into_iter().flatten() {
            match entry.file_type().is_dir() {
                // This fails unless the folder is empty.
                true if !workspace.starts_with(entry.path()) => _ = fs::remove_dir(entry.path()),
                false if !wanted.contains_key(entry.path()) => fs::remove_file(entry.path())?,
                _ => {}
            }
        }
        for (path, data) in wanted.iter().filter(|(path, data)| !fs::read(path).is_ok_and(|old| old == data[..])) {
            make_folder(path.parent().unwrap_or(path))?;
            pinion_files::replace_private(path, data)?;
        }
        lock.unlock().or(Ok(()))
    };
    update().map_err(|cause: io::Error| Error::unwritable(&mirror.folder, cause))
}

fn make_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_file_that_the_other_side_names_lands_outside_the_mirror_or_in_a_repository() {
        let folder = tempfile::tempdir().unwrap();
        let agent_dir = folder.path().join("agent");
        let mirror = create(&agent_dir, &Address::via("sh", "/work").unwrap()).unwrap();
        let named = ["/../../../settings.json", "../remote.json", "/work/.GIT/config", "/work/a/../AGENTS.md"];
        let files = named.map(|path| (path.into(), b"x".to_vec().into()));
        update(&mirror, &mirror.copy_of("/work".as_ref()), files.into()).unwrap();
        let entries =
            walkdir::WalkDir::new(agent_dir.canonicalize().unwrap()).sort_by_file_name().into_iter().flatten();
        let files: Vec<_> = entries.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path).collect();
        let expected = ["remote.json", "root/settings.json", "root/work/AGENTS.md"].map(|it| mirror.folder.join(it));
        assert_eq!(files, expected);
        assert_eq!(address_of(&mirror).unwrap().path, "/work");
    }
}
