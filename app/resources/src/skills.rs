//! Skills: instructions that the model knows only by name and purpose until it needs them.

use std::path::{Path, PathBuf};

use pinion_config::Layer;
use pinion_error::{Error, Result};

use crate::discovery::{Resource, has_ending};
use crate::front_matter::Document;
use crate::reader::{Reader, ResourceKind};

const SKILL_FILE: &str = "SKILL.md";
const MAX_DEPTH: usize = 12;

/// A skill.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    /// The name that follows `/skill:`.
    pub name: String,
    /// Says when to use the skill.
    pub description: String,
    /// The skill's file.
    pub path: PathBuf,
    /// Whether the model is told of it. If not, only its command loads it.
    pub(crate) is_offered: bool,
}

impl Skill {
    fn new(path: &Path, document: &Document, description: String) -> Self {
        let own_name = if is_skill_file(path) { path.parent().and_then(Path::file_name) } else { path.file_stem() };
        let is_offered = !document.is_set("disable-model-invocation");
        Self { name: document.name(own_name), description, path: path.into(), is_offered }
    }

    /// The path that the model has to be able to read: the skill's folder, or its file if it has no folder of its own.
    pub fn files(&self) -> PathBuf {
        self.path.parent().filter(|_| self.path.ends_with(SKILL_FILE)).unwrap_or(&self.path).into()
    }

    /// The block has the form in which pi shows a skill folded.
    pub(crate) fn expand(&self, reader: &Reader, request: &str) -> Result<String> {
        let text = reader.text(&self.path)?;
        let (name, path, body) = (&self.name, &self.path, Document::parse(&self.path, &text)?.body);
        let folder = path.parent().unwrap_or(path).display();
        let block = format!(
            "<skill name={name:?} location={path:?}>\nIts relative paths start at {folder}\n\n{body}\n</skill>"
        );
        Ok(if request.is_empty() { block } else { format!("{block}\n\n{request}") })
    }
}

fn is_skill_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE))
}

impl Resource for Skill {
    const KIND: &str = "skill";
    const FOLDER: &str = "skills";
    const CLAUDE_FOLDER: Option<&str> = Some("skills");
    const IN_MEMORY_KIND: Option<ResourceKind> = Some(ResourceKind::Skill);

    fn sources(layer: &Layer) -> (&[PathBuf], &[String]) {
        (&layer.shared_skills, &layer.settings.skills)
    }

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        let mut walk = ignore::WalkBuilder::new(folder);
        // Only ignore files inside the folder count: a home folder's often ignores everything.
        walk.parents(false).git_global(false).require_git(false).follow_links(true).max_depth(Some(MAX_DEPTH));
        walk.sort_by_file_name(Ord::cmp).filter_entry(|entry| {
            let is_in_a_skill = entry.path().with_file_name(SKILL_FILE).is_file();
            entry.file_name() != "node_modules" && (is_skill_file(entry.path()) || !is_in_a_skill)
        });
        let files = walk.build().flatten().filter(|entry| entry.depth() == 1 || is_skill_file(entry.path()));
        files.map(ignore::DirEntry::into_path).filter(|path| has_ending(path, "md")).collect()
    }

    fn read(path: &Path, text: &str) -> Result<Option<Self>> {
        let document = Document::parse(path, text)?;
        let Some(description) = document.description() else {
            let missing =
                Error::file(path, "its front matter has no description. Add one that says when to use the skill.");
            return if is_skill_file(path) { Err(missing) } else { Ok(None) };
        };
        Ok(Some(Self::new(path, &document, description)))
    }

    /// Claude Code needs no description, and takes the start of the text.
    fn read_claude(_: &Path, path: &Path, text: &str) -> Result<Option<Self>> {
        let document = Document::parse(path, text)?;
        let description = document.description().or_else(|| is_skill_file(path).then(|| document.first_line()));
        Ok(description.map(|description| Self::new(path, &document, description)))
    }

    fn name(&self) -> &str {
        &self.name
    }
}
