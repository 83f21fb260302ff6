//! The files of the user's machine that the model is told of, such as their skills and pinion's manual.
//!
//! Tools read them here. A command can only run there, so the skill that it names is copied for it.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinion_runtime::backend::{Access, Backend, Command, Error, Result};
use pinion_sandbox::Policy;
use serde_bytes::ByteBuf;

use super::RemoteSession;
use crate::protocol::{Fault, FileAction};

const SKILL_FILE: &str = "SKILL.md";
const MAX_SKILL_BYTES: u64 = 32 << 20;

pub(super) struct Shared {
    policy: Arc<Policy>,
    backend: Arc<dyn Backend>,
    roots: Vec<PathBuf>,
    /// The real paths that were admitted here.
    admitted: Mutex<HashSet<PathBuf>>,
}

impl Shared {
    /// `workspace` is the other machine's, which no root may cover.
    pub fn new(policy: &Arc<Policy>, backend: Arc<dyn Backend>, workspace: &Path) -> Self {
        let is_resource = |path: &&PathBuf| !path.is_file() || path.extension().is_some_and(|ending| ending == "md");
        // A prompt's images are in the temp folder while they are resized.
        let roots = policy.config.readable.iter().filter(is_resource).cloned().chain([policy.private_temp().into()]);
        let roots = roots.filter(|root| !workspace.starts_with(root)).collect();
        Self { policy: policy.clone(), backend, roots, admitted: Mutex::default() }
    }

    fn covers(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root)) && path.components().all(|it| it != Component::ParentDir)
    }

    /// Admits a path here. Returns `None` for one of the other machine.
    pub fn admit(&self, path: &str, access: Access) -> Option<Result<PathBuf>> {
        let full = pinion_files::expand_home(path, self.policy.config.home.as_deref())?;
        if !self.covers(&full) && self.backend_for(&full).is_none() {
            return None;
        }
        if access == Access::Write {
            return Some(Err(Error::Refused(format!("{path} is on the user's own machine, and can only be read."))));
        }
        Some(self.backend.admit(path, access).inspect(|real| _ = self.admitted.lock().unwrap().insert(real.clone())))
    }

    /// This machine's backend, if the real path is one of its own.
    pub fn backend_for(&self, real: &Path) -> Option<&dyn Backend> {
        self.admitted.lock().unwrap().contains(real).then_some(&*self.backend)
    }

    /// Gives the full path to a skill of the user's that a command names from `~` or `$HOME`, as skills often do.
    pub fn spell_out_home(&self, command: &mut Command) {
        let Some(home) = self.policy.config.home.as_deref() else { return };
        for word in &mut command.args {
            for short in ["~/", "$HOME/", "${HOME}/"] {
                let skills = word.split(short).skip(1).filter_map(|rest| self.skill_of(&home.join(first_path(rest))));
                for skill in skills.collect::<HashSet<_>>() {
                    let inside = skill.strip_prefix(home).unwrap_or(&skill).display();
                    *word = replace_path(word, &format!("{short}{inside}"), &skill.to_string_lossy());
                }
            }
        }
    }

    /// The folders of the skills that a command names.
    pub fn skills_in(&self, command: &Command) -> HashSet<PathBuf> {
        let cwd = command.cwd.iter().filter_map(|cwd| cwd.to_str());
        let texts = command.args.iter().chain([&command.program]).map(String::as_str).chain(cwd);
        let named = texts.flat_map(|text| {
            let starts = self.roots.iter().filter_map(|root| root.to_str()).flat_map(|root| text.match_indices(root));
            starts.map(|(at, root)| &text[at..at + root.len() + first_path(&text[at + root.len()..]).len()])
        });
        named.filter_map(|path| self.skill_of(path.as_ref())).collect()
    }

    fn skill_of(&self, path: &Path) -> Option<PathBuf> {
        let folder = path.ancestors().find(|folder| self.covers(folder) && folder.join(SKILL_FILE).is_file());
        folder.map(|folder| folder.components().collect())
    }

    /// Copies the skills there, and makes the command name the copies. It blocks.
    pub fn copy_for(&self, command: &mut Command, skills: HashSet<PathBuf>, session: &RemoteSession) -> Result<()> {
        session.live()?;
        let mut copies = session.inbox.skill_copies.lock().unwrap().clone();
        for skill in skills {
            if !copies.contains_key(&skill) {
                let id = blake3::hash(skill.as_os_str().as_encoded_bytes()).to_hex();
                let copy = session.opened.temp_dirs[0].join(format!("pinion-skill-{}", &id[..8]));
                session.wait::<()>(FileAction::Upload(copy.clone(), self.files_of(&skill)?))?;
                session.inbox.skill_copies.lock().unwrap().insert(skill.clone(), copy.clone());
                copies.insert(skill.clone(), copy);
            }
            let [from, to] = [&skill, &copies[&skill]].map(|path| path.to_string_lossy());
            for word in command.args.iter_mut().chain([&mut command.program]) {
                *word = replace_path(word, &from, &to);
            }
            command.cwd.iter_mut().for_each(|cwd| *cwd = replace_path(&cwd.to_string_lossy(), &from, &to).into());
        }
        Ok(())
    }

    /// Hidden files such as `.env` stay here, and so does what a link leads to.
    fn files_of(&self, skill: &Path) -> Result<Vec<(PathBuf, bool, ByteBuf)>> {
        let (real, mut files, mut room) = (skill.canonicalize()?, Vec::new(), MAX_SKILL_BYTES);
        for entry in ignore::WalkBuilder::new(&real).standard_filters(false).hidden(true).build().flatten() {
            let Some(found) = entry.metadata().ok().filter(|found| found.is_file()) else { continue };
            let too_large = || {
                let (skill, limit) = (skill.display(), MAX_SKILL_BYTES >> 20);
                Fault::Failed(format!("the skill {skill} is over {limit} MiB, too large to copy to the remote"))
            };
            room = room.checked_sub(found.len()).ok_or_else(too_large)?;
            let (Ok(mut file), Ok(name)) = (self.backend.open(entry.path()), entry.path().strip_prefix(&real)) else {
                continue;
            };
            let mut data = Vec::new();
            file.read_to_end(&mut data)?;
            files.push((name.into(), found.permissions().mode() & 0o100 != 0, data.into()));
        }
        Ok(files)
    }
}

/// The start of a shell's line, up to where a path would end.
fn first_path(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || "\"'`;&|<>()".contains(c)).next().unwrap_or_default()
}

/// Replaces a folder's path, but not the start of a longer name.
fn replace_path(text: &str, from: &str, to: &str) -> String {
    let mut pieces = text.split(from);
    let first = pieces.next().unwrap_or_default().to_owned();
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
    pieces.fold(first, |done, rest| done + if goes_on(rest) { from } else { to } + rest)
}
