//! Between the two passes of a snapshot: finds the new files that git has packed, and takes the packs instead.
//!
//! Only a store that has no such pack yet does this, so it does not gain one at each `git gc`. Only files that it has
//! never seen count, so a command has no say, through the index, in what is saved of the others. Loose objects are of no
//! use: opening one to learn its size costs as much as copying the file.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pinion_files::nofollow::{self, Dir};
use rayon::prelude::*;
use rustix::fs::OFlags;

use crate::error::Context;
use crate::git::{self, Checksum, Index, MAX_TEXT_BYTES, Pack, PackIndex, Repository, Rewritten, checksum_in};
use crate::id::BlobId;
use crate::objects::Objects;
use crate::scan::{Found, Listing};
use crate::tree::{Node, Stamp};
use crate::{Config, Error};

/// Copying a file costs about as much as copying this many more bytes.
const FILE_COST: u64 = 8 << 10;
/// Below this cost, copies are quick, and depend on nothing.
const MIN_COST: u64 = 4 << 20;
/// Larger packs are shared rather than copied.
const MAX_COPIED_BYTES: u64 = 64 << 20;
/// A shared pack takes up space once git has dropped it, so it may be only this many times what it saves.
const MAX_SHARED_RATIO: u64 = 8;
const MAX_INDEX_BYTES: u64 = 256 << 20;
const MAX_PACKS: usize = 256;
const ATTRIBUTES: &str = ".gitattributes";

/// The folders that one repository has in the workspace, with their files.
struct Checkout<'a> {
    root: Option<PathBuf>,
    folders: Vec<Folder<'a>>,
}

struct Folder<'a> {
    path: PathBuf,
    files: Vec<(&'a OsString, &'a mut Found)>,
}

/// A file that the index says is a blob.
struct Candidate<'a> {
    id: BlobId,
    stamp: Stamp,
    found: &'a mut Found,
}

/// Marks as ready each file in the listing that a pack has, and keeps that pack.
pub(crate) fn adopt(config: &Config, objects: &Objects, listing: &mut Listing) -> Result<(), Error> {
    let root = config.workspace.ancestors().find(|folder| folder.join(".git").exists()).map(PathBuf::from);
    let mut checkouts = vec![Checkout { root, folders: Vec::new() }];
    gather(config.workspace.clone(), listing, 0, &mut checkouts);
    for Checkout { root, folders } in checkouts {
        let cost = folders.iter().flat_map(|folder| &folder.files).map(|(_, found)| cost_of(found)).sum();
        let Some(root) = root.filter(|_| cost >= MIN_COST) else { continue };
        let repository = Repository::at(&root);
        let (packs, candidates) =
            rayon::join(|| packs(config, &repository, cost), || candidates(config, &repository, folders));
        let (Some((folder, packs)), Some(mut candidates)) = (packs, candidates) else { continue };
        for (name, index) in packs {
            take_pack(objects, &folder, &name, index, &mut candidates).in_store(&objects.folder)?;
        }
    }
    Ok(())
}

fn gather<'a>(path: PathBuf, listing: &'a mut Listing, mut owner: usize, checkouts: &mut Vec<Checkout<'a>>) {
    let Listing::Changed(entries) = listing else { return };
    if entries.iter().any(|(name, _)| name == ".git") {
        owner = checkouts.len();
        checkouts.push(Checkout { root: Some(path.clone()), folders: Vec::new() });
    }
    let mut files = Vec::new();
    for (name, found) in entries {
        match found {
            Found::File(.., true) => files.push((&*name, found)),
            Found::Folder(_, inner) => gather(path.join(name), inner, owner, checkouts),
            Found::File(..) | Found::Ready(_) => {}
        }
    }
    checkouts[owner].folders.push(Folder { path, files });
}

fn cost_of(found: &Found) -> u64 {
    if let Found::File(_, stamp, _) = found { stamp.size + FILE_COST } else { 0 }
}

/// The files that are as git last saw them, and that no attribute lets it rewrite.
fn candidates<'a>(config: &Config, repository: &Repository, folders: Vec<Folder<'a>>) -> Option<Vec<Candidate<'a>>> {
    let (now, root) = (SystemTime::now(), repository.root());
    let (index, written) = repository.read_index()?;
    let written = Stamp::of(&written);
    let vouched = |path: &[u8], stamp: Stamp| {
        // A file that changed in the tick in which the index was written may have changed again unseen.
        index.blob(path).filter(|(_, seen)| *seen == stamp.as_git_sees() && stamp.is_before(written)).map(|(id, _)| id)
    };
    let everywhere = repository.attributes(config.home.as_deref())?;
    let everywhere: Vec<_> = everywhere.iter().filter_map(|text| Rewritten::parse(root, text)).collect();
    let above = config.workspace.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
    let paths: Vec<_> = folders.iter().map(|folder| folder.path.as_path()).chain(above).collect();
    let read = |path: &Path| Some((path.to_owned(), rewritten_in(path, root, &index, &vouched)?));
    let by_folder: HashMap<_, _> = paths.into_par_iter().filter_map(read).collect();

    let in_folder = |Folder { path, files }: Folder<'a>| {
        let rules: Vec<_> = path.ancestors().filter_map(|folder| by_folder.get(folder)).chain(&everywhere).collect();
        let mut relative = path.strip_prefix(root).unwrap_or(&path).join("").into_os_string().into_encoded_bytes();
        let start = relative.len();
        let candidate = |(name, found): (&OsString, &'a mut Found)| {
            let Found::File(_, stamp, _) = *found else { return None };
            relative.truncate(start);
            relative.extend_from_slice(name.as_bytes());
            let id = vouched(&relative, stamp.settled(now)?).filter(|_| stamp.size <= git::MAX_OBJECT_BYTES)?;
            (!rules.iter().any(|rule| rule.covers(&path.join(name)))).then_some(Candidate { id, stamp, found })
        };
        files.into_iter().filter_map(candidate).collect::<Vec<_>>()
    };
    Some(folders.into_par_iter().flat_map_iter(in_folder).collect())
}

/// What a folder's own attributes file marks.
fn rewritten_in(
    folder: &Path,
    root: &Path,
    index: &Index,
    vouched: &impl Fn(&[u8], Stamp) -> Option<BlobId>,
) -> Option<Rewritten> {
    let path = folder.join(ATTRIBUTES);
    let relative = path.strip_prefix(root).ok()?;
    let is_tracked = index.has(relative);
    let stat = nofollow::folder(folder).and_then(|folder| nofollow::stat(&folder, ATTRIBUTES.as_ref()));
    let Ok(stamp) = stat.map(|stat| Stamp::of(&stat)) else { return is_tracked.then_some(Rewritten::All) };
    // If the file has been edited, the rules that git went by are not known.
    let is_edited = is_tracked && vouched(relative.as_os_str().as_bytes(), stamp).is_none();
    match nofollow::read(&path, MAX_TEXT_BYTES) {
        Ok(text) if !is_edited && stamp.size <= MAX_TEXT_BYTES => Rewritten::parse(folder, &text),
        _ => Some(Rewritten::All),
    }
}

/// The folder of a repository's own packs, and the name and index of as many as are worth reading to save `cost`.
fn packs(config: &Config, repository: &Repository, cost: u64) -> Option<(Dir, Vec<(OsString, PackIndex)>)> {
    let path = repository.shared("objects/pack");
    // A command can point `.git` at a repository that it may not read.
    if path.ancestors().any(|folder| (config.excluded)(folder)) {
        return None;
    }
    let folder = nofollow::subfolder(&nofollow::folder(&path).ok()?, ".".as_ref()).ok()?;
    let names = folder.entries().ok()?.take(16 * MAX_PACKS).flatten().map(|entry| PathBuf::from(entry.file_name()));
    let mut allowance = cost.min(MAX_INDEX_BYTES);
    let read = |name: PathBuf| {
        let pack = name.with_extension("pack");
        let size = nofollow::stat(&folder, name.as_ref()).ok()?.st_size as u64;
        allowance = allowance.checked_sub(size).filter(|_| !(config.excluded)(&path.join(&pack)))?;
        let index = PackIndex::parse(nofollow::read_in(&folder, name.as_ref(), size).ok()?)?;
        index.is_intact().then(|| (pack.into_os_string(), index))
    };
    let mut packs: Vec<_> =
        names.filter(|name| name.extension() == Some("idx".as_ref())).take(MAX_PACKS).filter_map(read).collect();
    // The largest has most of the blobs, and so leaves few to look for in the others.
    packs.sort_by_key(|(_, index)| std::cmp::Reverse(index.bytes().len()));
    Some((folder, packs))
}

/// Keeps one pack if that is cheaper than copying the candidates that it has, and takes those off the list.
fn take_pack(
    objects: &Objects,
    folder: &Dir,
    name: &OsStr,
    index: PackIndex,
    candidates: &mut Vec<Candidate>,
) -> std::io::Result<()> {
    let Ok((file, stat)) = nofollow::open_in(folder, name, OFlags::RDONLY) else { return Ok(()) };
    if checksum_in(&file, size_of::<Checksum>()) != Some(index.pack_checksum()) {
        return Ok(());
    }
    let (pack, len) = (Pack::new(file, index), stat.st_size as u64);
    let held = same_sized(&pack, candidates);
    let saved: u64 = held.iter().map(|at| cost_of(candidates[*at].found)).sum();
    let bytes = len.saturating_add(pack.index.bytes().len() as u64);
    let may_share = len > MAX_COPIED_BYTES && bytes / MAX_SHARED_RATIO <= saved;
    let kept = match may_share.then(|| objects.blobs.share(&pack, folder, name)).flatten() {
        None if bytes > saved => return Ok(()),
        None => objects.blobs.copy(&pack, len)?,
        shared => shared,
    };
    let is_kept = kept.is_some();
    objects.sync_later(kept.map(|kept| objects.blobs.keep(kept, &pack.index)).transpose()?.into_iter().flatten());
    // The files of a damaged pack leave the list too, so that no file pays for copying more than one pack.
    let mut is_held = vec![false; candidates.len()];
    held.into_iter().for_each(|at| is_held[at] = true);
    let mut is_held = is_held.into_iter();
    for Candidate { id, stamp, found } in candidates.extract_if(.., |_| is_held.next() == Some(true)) {
        if is_kept && let Found::File(mode, ..) = *found {
            *found = Found::Ready(Node::Blob { mode, id, stamp });
        }
    }
    Ok(())
}

/// The positions of the candidates whose blob is in the pack and is as long as the file.
///
/// Whether git converted a file's line endings depends on settings that may have changed. The length shows it.
fn same_sized(pack: &Pack, candidates: &[Candidate]) -> Vec<usize> {
    let locate = |(at, candidate): (usize, &Candidate)| Some((pack.index.offset_of(candidate.id)?, at));
    let mut located: Vec<_> = candidates.par_iter().enumerate().filter_map(locate).collect();
    located.par_sort_unstable();
    let checked = located.par_chunks(1024).flat_map_iter(|part| {
        let sizes = pack.sizes(part.iter().map(|(offset, _)| *offset));
        part.iter()
            .zip(sizes)
            .filter(|((_, at), size)| *size == Some(candidates[*at].stamp.size))
            .map(|((_, at), _)| *at)
    });
    checked.collect()
}
