//! What can keep a session from starting or going on.

use std::path::PathBuf;

/// Each message is for the user, and names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file of the user's could not be used. It is never changed because of that.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it, and on which line.
        problem: String,
    },
    /// An option asks for something that is not there.
    #[error("{0}")]
    Invalid(String),
    /// A plugin's hook has forbidden it.
    #[error("{0}")]
    Blocked(String),
    /// A plugin that may be a guard is not running, and no user has agreed to go on without it.
    #[error(
        "The agent does not run while a plugin that may be a guard is not loaded. {} Mend or remove it, or start \
         pinion without it: --no-extensions leaves out all that are installed.",
        problems.join(" ")
    )]
    Unguarded {
        /// What is wrong with each.
        problems: Vec<String>,
    },
    /// A session would go on in a folder that only its own file names.
    #[error(transparent)]
    UnknownFolder(#[from] crate::UnknownFolder),
    /// A budget that spans prompts is used up, so no run began.
    #[error("{explanation}")]
    OverBudget {
        /// Which part of it.
        limit: pinion_types::Limit,
        /// The same as a sentence.
        explanation: String,
    },
    /// No provider has a key.
    #[error(
        "No model is set up yet. To get going, do one of these:\n\
         \x20 - Set a provider's key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY.\n\
         \x20 - Sign in: `pinion auth login openai` for a ChatGPT plan, or `pinion auth login openrouter`.\n\
         \x20 - Use a local server: --provider ollama, llama.cpp, vllm or lmstudio. Add any other to {}.\n\
         \x20 - Run `pinion demo` to watch a replay, which needs no model.",
        models_file.display()
    )]
    NoModel {
        /// Where providers are added.
        models_file: PathBuf,
    },
    /// The chosen model's provider cannot be asked.
    #[error("{problem}")]
    NoKey {
        /// Its id.
        provider: String,
        /// What it lacks.
        problem: String,
    },
    /// The session could not be read or saved.
    #[error(transparent)]
    Session(#[from] pinion_session::Error),
    /// A plugin could not be loaded.
    #[error(transparent)]
    Plugin(#[from] pinion_runtime::LoadError),
    /// A plugin's command failed.
    #[error("{error}")]
    Command {
        /// The plugin.
        plugin: String,
        /// A sentence that names it.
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
    /// The message as the end of a sentence.
    pub(crate) fn clause(self) -> String {
        self.to_string().trim_end_matches('.').into()
    }
}

/// The agent loop reports its transcript's faults this way.
impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Agent(cause.into())
    }
}
