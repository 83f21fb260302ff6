//! The errors that keep a session from starting or going on.
//!
//! The product's crates share this one type, because each error reaches the user unchanged, whichever crate raised it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of work on a session.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error for the user. Each message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file of the user's could not be used. It is never changed because of that.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with the file, and on which line.
        problem: String,
    },
    /// An option asks for something that is not there.
    #[error("{0}")]
    Invalid(String),
    /// A plugin's hook has forbidden it.
    #[error("{0}")]
    Blocked(String),
    /// A plugin that may be a guard is not running, and no user has agreed to go on without it.
    /// It holds a sentence for each such plugin.
    #[error(
        "Cannot run the agent: a plugin that may be a guard is not loaded. {} Fix or remove it, or run `pinion \
         --no-extensions` to skip all installed plugins.",
        .0.join(" ")
    )]
    Unguarded(Vec<String>),
    /// A session would go on in a folder that only its own file names.
    #[error(transparent)]
    UnknownFolder(#[from] UnknownFolder),
    /// A budget that spans prompts is used up, so no run began.
    #[error("{explanation}")]
    OverBudget {
        /// The limit that is reached.
        limit: pinion_types::Limit,
        /// A sentence that names the limit.
        explanation: String,
    },
    /// No provider has a key. It holds the file that providers are added to.
    #[error(
        "No model is set up yet. To get started, do one of the following:\n\
         \x20 - Set a provider's key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY.\n\
         \x20 - Sign in: `pinion auth login openai` for a ChatGPT plan, or `pinion auth login openrouter`.\n\
         \x20 - Use a local server: --provider ollama, llama.cpp, vllm or lmstudio. Add any other to {}.\n\
         \x20 - Run `pinion demo` to watch a replay, which needs no model.",
        .0.display()
    )]
    NoModel(PathBuf),
    /// The chosen model's provider cannot be asked.
    #[error("{problem}")]
    NoKey {
        /// The provider's id.
        provider: String,
        /// A sentence on what the provider lacks.
        problem: String,
    },
    /// The session could not be read or saved.
    #[error(transparent)]
    Session(#[from] pinion_session::Error),
    /// A plugin could not be loaded.
    #[error(transparent)]
    Plugin(#[from] pinion_inspection::LoadError),
    /// A plugin's command failed.
    #[error("{error}")]
    Command {
        /// The plugin.
        plugin: String,
        /// A sentence that names the plugin.
        error: String,
    },
    /// The agent could not run a prompt.
    #[error(transparent)]
    Agent(#[from] pinion_agent::Error),
    /// The workspace's files could not be saved or restored.
    #[error(transparent)]
    Snapshot(#[from] pinion_snapshot::Error),
}

impl Error {
    /// An [`Error::File`].
    pub fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.into(), problem: problem.to_string() }
    }

    /// An [`Error::File`] for a write that failed.
    pub fn unwritable(path: &Path, cause: impl Display) -> Self {
        Self::file(path, format!("it cannot be written: {cause}."))
    }

    /// An [`Error::File`] for a read that failed.
    pub fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::file(path, format!("it cannot be read: {cause}."))
    }

    /// The message as the end of a sentence.
    pub fn clause(self) -> String {
        self.to_string().trim_end_matches('.').into()
    }
}

/// The agent loop reports its transcript's faults this way.
impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Agent(cause.into())
    }
}

/// A folder that a session's file names, and that pinion has no record of having saved it in.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "The session {location} refers to the folder {folder:?}, but pinion has no record of saving it there. To resume it \
     there, start pinion in that folder. To resume it here, run `pinion --fork {location}`."
)]
pub struct UnknownFolder {
    /// The session's location.
    pub location: String,
    /// The folder's real path.
    pub folder: PathBuf,
}

impl UnknownFolder {
    /// The title of the dialog that asks the user.
    pub const QUESTION: &str = "Work in this session's folder?";

    /// The text of that dialog.
    pub fn explanation(&self) -> String {
        format!(
            "The session {:?} refers to the folder\n  {:?}\nbut pinion has no record of saving it there.\n\n\
             ! The agent could then read and change everything in that folder.",
            self.location, self.folder
        )
    }
}
