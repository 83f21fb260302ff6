//! What the user can be asked to allow, and the words of the question.

use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that the sandbox forbids until the user allows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Permission {
    /// To read this real path, and what is in it.
    Read { path: String },
    /// To read and write this real path, and what is in it.
    Write { path: String },
    /// To send anything to this `host:port`.
    Host { host: String },
    /// To fetch from this git repository with the user's credentials.
    Fetch { url: String },
    /// To push to this git repository with the user's credentials.
    Push { url: String },
    /// To change these lines of a git config, where git could run a program or push elsewhere as a result.
    GitConfig { path: String, change: String },
    /// To run this program with its arguments once, with all of the user's rights. `env` is added to its environment.
    Unconfined { command: Vec<String>, env: Vec<(String, String)>, cwd: String, has_input: bool },
}

/// How long a permission lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Lifetime {
    /// It lasts for the tool call or the command that needs it.
    Once,
    /// It lasts until the session ends.
    Session,
    /// It holds in every session in this project.
    Project,
}

impl Lifetime {
    /// The answer in a dialog that chooses this lifetime.
    pub fn answer(self) -> &'static str {
        match self {
            Self::Once => "Allow once",
            Self::Session => "Allow for this session",
            Self::Project => "Always allow in this project",
        }
    }
}

/// A permission that the user has given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    /// What is allowed.
    pub permission: Permission,
    /// How long it is allowed.
    pub lifetime: Lifetime,
}

impl Permission {
    /// The lifetimes that the user can choose from.
    pub fn lifetimes(&self) -> &'static [Lifetime] {
        match self {
            // The agent can change what a command runs, so the same words would not be the same command.
            Self::Unconfined { .. } => &[Lifetime::Once],
            _ => &[Lifetime::Once, Lifetime::Session, Lifetime::Project],
        }
    }

    /// What a plain yes stands for, from a front end that offers no choice.
    pub fn usual_lifetime(&self) -> Lifetime {
        if self.lifetimes().contains(&Lifetime::Session) { Lifetime::Session } else { Lifetime::Once }
    }

    /// What the permission allows, as a verb phrase on one line.
    pub fn action(&self) -> String {
        match self {
            Self::Read { path } => format!("read {path:?}"),
            Self::Write { path } => format!("write to {path:?}"),
            Self::Host { host } => format!("connect to {host}"),
            Self::Fetch { url } => format!("fetch from {url:?}"),
            Self::Push { url } => format!("push to {url:?}"),
            Self::GitConfig { path, change } => format!("change {path:?} ({})", change.replace('\n', ", ")),
            Self::Unconfined { command, .. } => format!("run {command:?} outside the sandbox"),
        }
    }

    /// The setting that gives the permission without a question.
    pub fn remedy(&self) -> String {
        let add = |value: &str, key: &str| format!("add {value:?} to `sandbox.{key}` in settings.json");
        match self {
            Self::Read { path } => add(path, "allowRead"),
            Self::Write { path } => add(path, "allowWrite"),
            Self::Host { host } => add(host, "network"),
            Self::Fetch { url } | Self::Push { url } => add(url, "allowPush"),
            Self::GitConfig { .. } | Self::Unconfined { .. } => "run that command outside pinion".into(),
        }
    }
}

/// A question for the user about one permission.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SandboxRequest {
    /// The plugin that asks, or that started the command.
    pub plugin: String,
    /// The call that it is running, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// The start of the newest running command, if the request comes from inside the sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<String>,
    /// What is asked for.
    #[serde(flatten)]
    pub permission: Permission,
}

impl SandboxRequest {
    /// The question, which a yes answers.
    pub fn question(&self) -> &'static str {
        match self.permission {
            Permission::Read { .. } => "Let the agent read this?",
            Permission::Write { .. } => "Let the agent write here?",
            Permission::Host { .. } => "Let the agent connect to this host?",
            Permission::Fetch { .. } => "Let the agent fetch this with your git credentials?",
            Permission::Push { .. } => "Let the agent push with your git credentials?",
            Permission::GitConfig { .. } => "Let the agent change git's config?",
            Permission::Unconfined { .. } => "Run this once outside the sandbox, with your full permissions?",
        }
    }

    /// What the question is about. That holds only quoted text, so that nothing in it can hide or move another part.
    pub fn subject(&self) -> String {
        match &self.permission {
            Permission::Read { path } | Permission::Write { path } => format!("{path:?}"),
            Permission::Host { host } => host.clone(),
            Permission::Fetch { url } | Permission::Push { url } => format!("{url:?}"),
            Permission::GitConfig { path, change } => format!("{path:?}\n{change}"),
            Permission::Unconfined { command, env, cwd, has_input } => {
                let variables = env.iter().map(|(name, value)| format!("{name:?}={value:?}"));
                let words: Vec<_> = variables.chain(command.iter().map(|word| format!("{word:?}"))).collect();
                let input = if *has_input { ", with input that is not shown here" } else { "" };
                format!("{}\nin {cwd:?}{input}", words.join(" "))
            }
        }
    }

    /// The subject, what a yes risks, and who asks.
    pub fn explanation(&self) -> String {
        let risk = match self.permission {
            Permission::Host { .. } => "It could send anything that it has read there.\n",
            Permission::GitConfig { .. } => "Your own git could then run a program, or push elsewhere.\n",
            _ => "",
        };
        let asker = match &self.running {
            Some(command) => format!("Running: {command:?}"),
            None => format!("Requested by the plugin {}.", self.plugin),
        };
        format!("{}\n\n{risk}{asker}", self.subject())
    }

    /// The explanation for a dialog that takes only a yes or a no.
    pub fn explanation_of_yes(&self) -> String {
        let lasts =
            if self.permission.usual_lifetime() == Lifetime::Session { " Applies to the whole session." } else { "" };
        self.explanation() + lasts
    }
}

/// Asks the user for permissions.
pub trait Approver: Send + Sync {
    /// Returns the lifetime that the user chose, or `None` for a no. The future is dropped if nothing waits any more.
    fn approve<'a>(&'a self, request: &'a SandboxRequest) -> BoxFuture<'a, Option<Lifetime>>;

    /// Whether somebody would see a question now. If not, what is merely refused raises none.
    fn is_present(&self) -> bool {
        true
    }
}

/// Why a permission was not given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Denial {
    /// There is no user to ask.
    NoUser,
    /// The user said no.
    Refused,
    /// The request is too long for anyone to judge.
    TooLong,
}

/// Keeps a permission that was given once. Dropping the lease takes the permission back.
#[derive(Default)]
pub struct Lease(pub Option<Box<dyn FnOnce() + Send + Sync>>);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|revoke| revoke());
    }
}
