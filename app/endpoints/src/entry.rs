//! One entry of a list of endpoints, and the part of it that the host reads.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use indexmap::IndexMap;
use pinion_auth::ResourceOAuth;
use pinion_config::{SandboxSettings, Variables};
use pinion_models::Secret;
use pinion_runtime::{Address, ListedEndpoint};
use pinion_types::Object;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::variables;

/// These fields say what runs and where requests go, so no plugin reads or sets them.
pub(crate) const HOST_FIELDS: [&str; 9] =
    ["command", "args", "env", "cwd", "sandbox", "url", "headers", "auth", "oauth"];
const MAX_NAME_CHARS: usize = 64;

/// The party that has said what an entry runs or reaches.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Author {
    Program,
    User,
    Project,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub name: String,
    pub author: Author,
    /// The last file that has a word on it.
    pub file: Option<PathBuf>,
    pub fields: Value,
    pub syntax: Syntax,
}

/// The way in which an entry's values name variables.
#[derive(Clone, PartialEq)]
pub(crate) enum Syntax {
    /// `env` and `headers` can have variables and commands.
    Own,
    /// The entry is from `.mcp.json`, and has yet to be expanded.
    Claude,
    /// The values are final.
    Expanded,
    /// The entry could not be expanded. The text is the end of a sentence.
    Failed(String),
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with a command or a url")]
pub(crate) struct Target {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: IndexMap<String, String>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: IndexMap<String, String>,
    pub auth: Option<Auth>,
    pub oauth: ResourceOAuth,
    /// These are parsed only so that a value of another type is reported.
    sandbox: SandboxSettings,
    enabled: Option<bool>,
}

#[derive(Deserialize)]
pub(crate) struct Auth {
    pub provider: String,
}

impl Target {
    pub fn takes_sign_in(&self) -> bool {
        let has_own = self.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        self.url.is_some() && self.auth.is_none() && !has_own
    }
}

impl Entry {
    pub fn new(name: String, author: Author, file: Option<PathBuf>, fields: Value) -> Self {
        Self { name, author, file, fields, syntax: Syntax::Own }
    }

    /// Puts variables into an entry of `.mcp.json`. Even its URL can have one, so this comes before any other use.
    pub fn expanded(self, variables: impl FnOnce() -> Variables) -> Self {
        if self.syntax != Syntax::Claude {
            return self;
        }
        match variables::expand(&self.fields, &variables()) {
            Ok(fields) => Self { fields, syntax: Syntax::Expanded, ..self },
            Err(problem) => Self { syntax: Syntax::Failed(problem), ..self },
        }
    }

    /// Parses and checks the host's fields. An error is the end of a sentence, and quotes no value.
    pub fn target(&self) -> Result<Target, String> {
        if let Syntax::Failed(problem) = &self.syntax {
            return Err(problem.clone());
        }
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        if !(1..=MAX_NAME_CHARS).contains(&self.name.len()) || !self.name.chars().all(allowed) {
            return Err(format!("its name must be 1 to {MAX_NAME_CHARS} letters, digits, `_` or `-`"));
        }
        let target: Target = serde_path_to_error::deserialize(&self.fields).map_err(|cause| {
            let (place, said) = (cause.path().to_string(), cause.inner().to_string());
            match said.rsplit_once(", expected ").filter(|_| said.starts_with("invalid")) {
                Some((_, expected)) if place == "." => format!("it must be {expected}"),
                Some((_, expected)) => format!("its {place} must be {expected}"),
                None => format!("in its {place}, {said}"),
            }
        })?;
        let parse = |url| Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = target.url.as_deref().map(parse);
        let is_protected = |url: &Url| url.scheme() == "https" || pinion_runtime::is_loopback(url);
        let problem = match (&target.command, url) {
            (None, None) => "it needs a command or a url",
            (Some(_), Some(_)) => "it has both a command and a url. Remove one",
            (Some(command), _) if command.trim().is_empty() => "its command is empty",
            (Some(command), _) if command.contains("://") => "its command is a URL. Set url instead",
            _ if self.fields["disabled"] == true => "\"disabled\" is not supported. Use \"enabled\": false",
            (_, Some(None)) => "its url must start with http:// or https://",
            _ if target.auth.is_some() && self.author == Author::Project => "auth is only allowed in your user config",
            (_, Some(Some(url))) if target.auth.is_some() && !is_protected(&url) => {
                "with auth, its url must start with https://"
            }
            _ if self.fields["sandbox"].get("env").is_some() => "variables belong under env, not under sandbox",
            _ => return Ok(target),
        };
        Err(problem.into())
    }

    /// A value of `env` or `headers`. `variables` are those that its author may read.
    pub async fn resolve(&self, value: &str, variables: &Variables) -> Result<String, String> {
        match (self.author, Secret::from(value.to_owned())) {
            _ if self.syntax == Syntax::Expanded => Ok(value.into()),
            (Author::Program, _) => Ok(value.into()),
            (Author::User, secret) => secret.resolve(variables).await,
            (Author::Project, secret) if secret.is_command() => {
                Err("only your user config can get a value from a command".into())
            }
            (Author::Project, secret) => secret.resolve(variables).await.map_err(|cause| {
                format!("{cause}, or is a secret. A project's entry gets a secret only if your sandbox.env lists it")
            }),
        }
    }

    pub fn revision(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.author, HOST_FIELDS.map(|field| self.fields[field].to_string())).hash(&mut hasher);
        hasher.finish()
    }

    /// The entry as a plugin sees it.
    pub fn listed(&self, is_signed_in: impl Fn(&str) -> bool) -> ListedEndpoint {
        let target = self.target();
        let address = match &target {
            Ok(Target { command: Some(command), .. }) => Address::Program(command.clone()),
            Ok(Target { url, .. }) => {
                let url = url.as_deref().and_then(|url| Url::parse(url).ok());
                Address::Origin(url.map(|url| url.origin().ascii_serialization()).unwrap_or_default())
            }
            Err(problem) => Address::Invalid(self.unusable(problem)),
        };
        let mut options = self.fields.as_object().cloned().unwrap_or_else(Object::new);
        options.retain(|field, _| field != "enabled" && !HOST_FIELDS.contains(&field.as_str()));
        ListedEndpoint {
            name: self.name.clone(),
            file: self.file.as_ref().map(|file| file.display().to_string()),
            address,
            is_enabled: self.fields["enabled"] != false,
            is_signed_in: target.ok().filter(Target::takes_sign_in).and_then(|target| Some(is_signed_in(&target.url?))),
            options: Value::from(options).to_string(),
            revision: self.revision(),
        }
    }

    /// Says that the entry cannot be used. `cause` is the end of a sentence.
    pub fn unusable(&self, cause: &str) -> String {
        let place = self.file.as_ref().map(|file| format!(" in {}", file.display())).unwrap_or_default();
        format!("The entry {:?}{place} cannot be used: {}.", self.name, cause.trim_end().trim_end_matches('.'))
    }
}
