//! Reads a file of tasks, and checks all of it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use pinion::{AgentSession, Options, SandboxMode, SessionChoice};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::source::Source;
use crate::scratch::Scratch;
use crate::{journal, page};

const MAX_TASKS: usize = 1_000_000;
const MAX_PROBLEMS: usize = 20;
const UNTIL: &str = "until";

/// One line of the file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Task {
    pub id: String,
    pub repo: String,
    pub prompt: String,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub until: Option<String>,
    pub model: Option<String>,
    #[serde(alias = "max_turns")]
    pub max_turns: Option<u32>,
    #[serde(alias = "max_cost")]
    pub max_cost: Option<f64>,
    /// In seconds.
    pub timeout: Option<u32>,
    #[serde(skip)]
    pub line: usize,
}

impl Task {
    fn parse(text: &str, folder: &Path, options: &Options) -> Result<Self> {
        let mut fields: Value = serde_json::from_str(text)
            .map_err(|cause| anyhow::anyhow!("it is not JSON, at column {}", cause.column()))?;
        ensure!(fields.is_object(), "it is not a JSON object");
        fields.get_mut("id").filter(|id| id.is_number()).into_iter().for_each(|id| *id = id.to_string().into());
        let mut task: Self = serde_path_to_error::deserialize(fields)?;
        // An id is a folder's name, beside the results' own files.
        pinion::check_name("id", &task.id)?;
        ensure!(![journal::FILE, page::FILE].iter().any(|it| it.eq_ignore_ascii_case(&task.id)), "that id is reserved");
        let texts = [("prompt", Some(&task.prompt)), ("repo", Some(&task.repo)), (UNTIL, task.until.as_ref())];
        if let Some((name, _)) = texts.iter().find(|(_, text)| text.is_some_and(|text| text.trim().is_empty())) {
            bail!("{name} is empty");
        }
        ensure!(task.limits().into_iter().flatten().all(|limit| limit > 0.0), "a limit has to be above 0");
        if !Source::is_url(&task.repo) {
            task.repo = std::path::absolute(folder.join(options.variables.expand_home(task.repo.as_ref())))?
                .to_string_lossy()
                .into();
        }
        Ok(task)
    }

    /// Changes with what the task asks for. Its limits do not count, so raising one does not repeat what has passed.
    pub fn fingerprint(&self) -> String {
        let made_of = serde_json::json!([self.repo, self.prompt, self.reference, self.until, self.model]);
        blake3::hash(made_of.to_string().as_bytes()).to_hex()[..16].into()
    }

    /// Its limits on turns, cost and time.
    pub fn limits(&self) -> [Option<f64>; 3] {
        [self.max_turns.map(f64::from), self.max_cost, self.timeout.map(f64::from)]
    }

    /// Lays its model, check and limits over the batch's options.
    pub fn options(&self, mut options: Options) -> Options {
        if self.model.is_some() {
            (options.provider, options.model, options.api_key) = (None, self.model.clone(), None);
        }
        options.plugin_flags.extend(self.until.clone().map(|command| (UNTIL.into(), command)));
        options.budget.turns = self.max_turns;
        options.budget.cost = self.max_cost;
        Options { name: Some(self.id.clone()), ..options }
    }
}

/// Fails with the first problems, each under its line's number.
fn refuse(file: &Path, problems: Vec<(usize, anyhow::Error)>) -> Result<()> {
    let named = problems.iter().take(MAX_PROBLEMS).map(|(line, cause)| format!("\n  line {line}: {cause:#}"));
    let more = problems.len().checked_sub(MAX_PROBLEMS + 1).map(|more| format!("\n  and {} more", more + 1));
    ensure!(
        problems.is_empty(),
        "Nothing was run. Fix these in {}:{}",
        file.display(),
        named.chain(more).collect::<String>()
    );
    Ok(())
}

/// Reads the tasks. Paths start at the file's folder.
pub fn read(file: &Path, options: &Options) -> Result<Vec<Task>> {
    let text = pinion::read_text(file)?.with_context(|| format!("There is no file {}.", file.display()))?;
    let (mut tasks, mut problems, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
    for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()) {
        ensure!(line <= MAX_TASKS, "{} has over {MAX_TASKS} lines. Split it.", file.display());
        let task = Task::parse(text, file.parent().unwrap_or(file), options).and_then(|task| {
            let first = *lines.entry(task.id.to_lowercase()).or_insert(line);
            ensure!(first == line, "line {first} has the id {} too", task.id);
            Ok(Task { line, ..task })
        });
        task.map_or_else(|cause| problems.push((line, cause)), |task| tasks.push(task));
    }
    refuse(file, problems)?;
    ensure!(!tasks.is_empty(), "{} has no tasks. Write one JSON object on each line.", file.display());
    Ok(tasks)
}

/// Checks the repositories that are folders, and names a commit in each of their tasks, so that all workers take the same.
pub async fn pinned(file: &Path, tasks: &[Task], options: &Options) -> Result<Vec<Task>> {
    let (scratch, mut sources, mut pinned, mut problems) =
        (Scratch::new(options, 0)?, HashMap::new(), tasks.to_vec(), Vec::new());
    for task in pinned.iter_mut().filter(|task| !Source::is_url(&task.repo)) {
        let source = sources.entry(task.repo.clone()).or_insert_with(|| Source::new(&task.repo, options, &scratch));
        match source.commit(task.reference.as_deref()).await {
            Ok(commit) => task.reference = Some(commit),
            Err(cause) => problems.push((task.line, cause)),
        }
    }
    refuse(file, problems).map(|()| pinned)
}

/// Checks the models, and the repositories of this machine. Returns each task's repository.
pub async fn check(file: &Path, tasks: &[Task], options: &mut Options, scratch: &Scratch) -> Result<Vec<Arc<Source>>> {
    let (mut sources, mut models, mut found, mut problems) = (HashMap::new(), HashMap::new(), Vec::new(), Vec::new());
    let probe = Options {
        workspace: scratch.renew(0, "workspace")?,
        session: SessionChoice::Unsaved,
        notices: Arc::new(drop),
        ..options.clone()
    };
    let has_until =
        tasks.iter().all(|it| it.until.is_none()) || pinion::plugin_flags(&probe)?.iter().any(|it| it.name == UNTIL);
    ensure!(has_until, "Tasks with `until` need the plugin of that name. Run `pinion enable until`.");
    for task in tasks {
        let open =
            || AgentSession::open(task.options(probe.clone())).map(|it| it.sandbox_mode()).map_err(|it| it.to_string());
        let source: &Arc<Source> =
            sources.entry(&task.repo).or_insert_with(|| Source::new(&task.repo, options, scratch).into());
        found.push(source.clone());
        match models.entry(&task.model).or_insert_with(open) {
            Err(cause) if task.model.is_none() => bail!("{cause}"),
            Err(cause) => problems.push((task.line, anyhow::anyhow!("{cause}"))),
            // Only a flag turns the sandbox off, since a batch is left alone.
            Ok(SandboxMode::Off) => _ = options.sandbox.get_or_insert(SandboxMode::Workspace),
            Ok(_) => {}
        }
        if !Source::is_url(&task.repo) {
            problems.extend(source.commit(task.reference.as_deref()).await.err().map(|cause| (task.line, cause)));
        }
    }
    refuse(file, problems).map(|()| found)
}
