//! Instruction files, and the files that they import.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use pinion_config::{Config, INSTRUCTION_FILES, Mirror, to_text};
use pinion_error::{Error, Result};

use crate::discovery::has_ending;
use crate::mentions::mentioned_files;
use crate::reader::{Reader, ResourceKind};

const MAX_DEPTH: usize = 5;
/// The limit for all imports together, since every request holds them.
const MAX_IMPORTED_BYTES: usize = 256 << 10;
const UNTRUSTED: &str = "an untrusted project can import only its own Markdown files. Trust it, or pass --approve.";

/// An `AGENTS.md` or its like, or a file that one imports.
pub struct InstructionFile {
    /// The file's path.
    pub path: PathBuf,
    pub(crate) text: String,
}

/// The user's own file, those from the root down to the workspace, and then the supplied ones.
pub(crate) fn load(reader: &Reader, discover: bool, config: &Config) -> Vec<InstructionFile> {
    let (agent_dir, mirror, is_trusted) = (&*reader.context.agent_dir, config.mirror.as_ref(), config.layers.len() > 1);
    let root = mirror.map(Mirror::root).unwrap_or_default();
    let folders = config.workspace.ancestors().take_while(|folder| folder.starts_with(&root));
    let folders: Vec<_> = folders.chain([agent_dir]).collect();
    let mut found =
        Found { reader, mirror, is_trusted, files: Vec::new(), seen: HashSet::new(), room: MAX_IMPORTED_BYTES };
    for folder in folders.into_iter().rev().filter(|_| discover) {
        if let Some(path) = INSTRUCTION_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
            && let Ok(real) = path.canonicalize()
            && found.seen.insert(real.clone())
            && let Some(text) = reader.or_warn(reader.text(&path))
        {
            found.add(path, &text, real.parent().filter(|_| folder == agent_dir), 0);
        }
    }
    // A worktree lies in its main checkout, which has the same files.
    let texts: Vec<_> = found.files.iter().map(|file| file.text.clone()).collect();
    let mut later = (1..).map(|next| &texts[next..]);
    found.files.retain(|file| later.next().is_some_and(|later| !later.contains(&file.text)));
    let given = reader.in_memory(ResourceKind::Instructions);
    let given = given.map(|file| InstructionFile { path: file.path.clone(), text: file.text.trim().into() });
    found.files.into_iter().chain(given).collect()
}

struct Found<'a> {
    reader: &'a Reader<'a>,
    mirror: Option<&'a Mirror>,
    is_trusted: bool,
    files: Vec<InstructionFile>,
    /// The real paths of the files so far. Each counts once, which also ends a loop.
    seen: HashSet<PathBuf>,
    /// The bytes that can still be imported.
    room: usize,
}

impl Found<'_> {
    /// Adds a file after its imports, so that it wins over them. `own_folder` is given for a file of the user's own.
    fn add(&mut self, path: PathBuf, text: &str, own_folder: Option<&Path>, depth: usize) {
        let (reader, mirror) = (self.reader, self.mirror.filter(|mirror| path.starts_with(mirror.root())));
        let resolve = |folder: &Path, path: &Path| match mirror {
            Some(mirror) => mirror.resolve(folder, path),
            None => reader.context.variables.resolve(folder, path),
        };
        for named in mentioned_files(&path, text, resolve) {
            let Some(real) = named.canonicalize().ok().filter(|real| !self.seen.contains(real)) else { continue };
            // No command can write the agent directory, so a link there is the user's.
            let is_in_agent_dir = named.starts_with(&reader.context.agent_dir)
                && !named.components().any(|part| part == Component::ParentDir);
            let is_own = own_folder.is_some_and(|folder| is_in_agent_dir || real.starts_with(folder));
            let refusal = match depth {
                MAX_DEPTH => Some("imports are nested too deeply. Import it from a file nearer the top."),
                _ if reader.policy.is_secret(&real) => Some("the sandbox hides it, because it may contain secrets."),
                _ if is_own => None,
                // The other machine sends only files of the project that its sandbox shows.
                _ if mirror.is_some() => (!self.is_trusted && !has_ending(&real, "md")).then_some(UNTRUSTED),
                _ => self.refusal(&named, &real, self.is_trusted || own_folder.is_some()),
            };
            match refusal.map_or_else(|| self.read(&real), |problem| Err(Error::file(&named, problem))) {
                Ok(text) => {
                    self.seen.insert(real.clone());
                    self.add(real, &text, own_folder.filter(|_| is_own), depth + 1);
                }
                Err(cause) => reader.context.warn(format!("Skipped an import of {}: {cause}", path.display())),
            }
        }
        if !text.trim().is_empty() {
            self.files.push(InstructionFile { path, text: text.trim().into() });
        }
    }

    /// Says why a file cannot be imported. A repository chooses what is sent here, before the user has seen any of it,
    /// so keys have to stay out even when the sandbox is off.
    fn refusal(&self, named: &Path, real: &Path, is_trusted: bool) -> Option<&'static str> {
        let policy = self.reader.policy;
        let (is_inside, is_markdown) = (real.starts_with(policy.project()), has_ending(real, "md"));
        let is_link_in_project = |part: &Path| {
            let folder = part.parent().filter(|_| part.is_symlink()).and_then(|folder| folder.canonicalize().ok());
            folder.is_some_and(|folder| folder.starts_with(policy.project()))
        };
        if !is_inside && named.ancestors().any(is_link_in_project) {
            Some("it is a link that leads out of the project. Import the file by its real path.")
        } else if !is_inside && !is_markdown {
            Some("only Markdown files can be imported from outside the project.")
        } else if policy.hides(real) {
            Some("the sandbox hides it. To allow it, add it to sandbox.allowRead.")
        } else if is_trusted || (is_inside && is_markdown) {
            None
        } else {
            Some(UNTRUSTED)
        }
    }

    /// It follows no link, since a command could have made one after the checks.
    fn read(&mut self, real: &Path) -> Result<String> {
        let file = self.reader.policy.open_real(real).map_err(|cause| Error::unreadable(real, cause))?;
        let mut bytes = Vec::new();
        file.take(self.room as u64 + 1).read_to_end(&mut bytes).map_err(|cause| Error::unreadable(real, cause))?;
        if bytes.len() > self.room {
            let limit = MAX_IMPORTED_BYTES >> 10;
            let problem = format!("imports are limited to {limit} KiB in all. Name it without the @ instead.");
            return Err(Error::file(real, problem));
        }
        let text = to_text(real, &bytes)?.replace('\r', "\n");
        self.room -= bytes.len();
        Ok(text)
    }
}
