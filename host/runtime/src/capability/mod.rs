//! What a plugin asks for and what it is granted, as one vocabulary.

mod wording;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantNames};

/// A kind of right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Right {
    /// Files in a place: `any`, `workspace`, `temp` or a path.
    Read,
    /// Writing files in such a place.
    Write,
    /// A program, or `*`.
    Process,
    /// An origin, or `*`.
    Http,
    /// Calling a tool, or `*`.
    Tools,
    /// Taking the place of a built-in tool, API or strategy.
    Replace,
    /// Serving a model API, or `*`, and so using the endpoints that the user has set up for it.
    Provider,
    /// A list of programs and addresses that the user has set up.
    Endpoints,
    /// A key of `settings.json`.
    Setting,
    /// Access to the session: `read` or `write`.
    Session,
    /// Hearing events.
    Hooks,
    /// Changing what the model sees.
    Context,
    /// Changing a call's arguments.
    Rewrite,
    /// Sending prompts, and stopping runs.
    Prompt,
    /// Asking and selecting models.
    Model,
    /// An environment variable, or `*`. Only a script can have this.
    Env,
    /// Sending requests with a provider's key, or `*`. Only a script can have this.
    Key,
    /// Seeing and changing what the user types in the editor. Only a script can have this.
    Input,
}

impl Right {
    /// Its name in manifests, lock files and `--grant`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One right, written `read:workspace` or `model`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Capability {
    /// The kind of right.
    pub right: Right,
    /// What the right covers. It is empty for a kind that has no parts.
    pub value: String,
}

impl Capability {
    /// `value` is empty for a kind that has no parts.
    pub fn new(right: Right, value: impl Into<String>) -> Self {
        Self { right, value: value.into() }
    }

    /// Whether the capability covers everything of its kind.
    pub fn is_wide(&self) -> bool {
        match self.right {
            Right::Read | Right::Write => self.value == "any",
            Right::Process
            | Right::Http
            | Right::Tools
            | Right::Provider
            | Right::Replace
            | Right::Env
            | Right::Key => self.value == "*",
            _ => false,
        }
    }

    /// Whether the capability lets a plugin decide what the agent does.
    pub fn steers(&self) -> bool {
        matches!(
            self.right,
            Right::Context | Right::Rewrite | Right::Prompt | Right::Replace | Right::Provider | Right::Input
        )
    }

    /// Whether holding this capability implies `other`.
    pub fn covers(&self, other: &Self) -> bool {
        self.right == other.right && (self.is_wide() || self.value == other.value)
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}{}", self.right.name(), if self.value.is_empty() { "" } else { ":" }, self.value)
    }
}

impl FromStr for Capability {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        let unknown = |_| format!("unknown capability {name:?}; use one of {}", Right::VARIANTS.join(", "));
        Ok(Self::new(name.parse().map_err(unknown)?, value))
    }
}

impl TryFrom<String> for Capability {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Capability> for String {
    fn from(capability: Capability) -> Self {
        capability.to_string()
    }
}

/// A set of rights. A plugin can do only what is both in the set it asks for and in the set it is granted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Capabilities(pub BTreeSet<Capability>);

impl Capabilities {
    /// What naming a file on the command line grants it.
    pub fn for_a_named_file() -> Self {
        let names = ["read:workspace", "hooks", "context", "session:read", "session:write", "provider:*"];
        names.into_iter().map(|name| name.parse().expect("these are capabilities")).collect()
    }

    /// What a script can come to hold.
    pub fn for_any_script() -> Self {
        let names = "read:any write:any process:* http:* tools:* replace:* env:* key:* session:read session:write \
                     hooks context rewrite prompt model input";
        names.split_whitespace().map(|name| name.parse().expect("these are capabilities")).collect()
    }

    /// Whether a plugin with these may restrain the agent: by a hook, or by standing in for a built-in.
    pub fn may_guard(&self) -> bool {
        self.0.iter().any(|held| matches!(held.right, Right::Hooks | Right::Replace))
    }

    /// Returns the capabilities that can steer the agent, and that naming a file grants with no `--grant`.
    pub fn steering_by_default(&self) -> Self {
        let by_default = Self::for_a_named_file();
        self.0.iter().filter(|asked| asked.steers() && by_default.covers(asked)).cloned().collect()
    }

    /// Whether one of the capabilities covers `wanted`.
    pub fn covers(&self, wanted: &Capability) -> bool {
        self.0.iter().any(|held| held.covers(wanted))
    }

    /// Returns the capabilities that `held` does not cover.
    pub fn beyond(&self, held: &Self) -> Self {
        self.0.iter().filter(|wanted| !held.covers(wanted)).cloned().collect()
    }

    /// Leaves out each capability that another covers.
    pub fn widest(&self) -> Self {
        self.0.iter().filter(|one| !self.0.iter().any(|other| other != *one && other.covers(one))).cloned().collect()
    }

    /// The part of these that the user names. A word is `all`, `none`, a kind such as `http` for all that is asked
    /// of that kind, or one capability, which may be narrower than what is asked.
    pub fn named(&self, words: &[String]) -> Result<Self, String> {
        let mut chosen = BTreeSet::new();
        let words = words.iter().map(|word| word.trim());
        for word in words.filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case("none")) {
            let named: Option<Capability> = if word.eq_ignore_ascii_case("all") { None } else { Some(word.parse()?) };
            let is_meant = |asked: &&Capability| {
                let is_whole_kind = |named: &Capability| named.value.is_empty() && named.right == asked.right;
                named.as_ref().is_none_or(|named| named.covers(asked) || is_whole_kind(named))
            };
            chosen.extend(self.0.iter().filter(is_meant).cloned());
            chosen.extend(named.filter(|named| !named.value.is_empty() && self.covers(named)));
        }
        Ok(Self(chosen))
    }

    pub(crate) fn values(&self, right: Right) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |held| held.right == right).map(|held| held.value.as_str())
    }
}

impl FromIterator<Capability> for Capabilities {
    fn from_iter<I: IntoIterator<Item = Capability>>(capabilities: I) -> Self {
        Self(capabilities.into_iter().collect())
    }
}

impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    }
}

pub(crate) fn is_origin_of(granted: &str, url: &url::Url) -> bool {
    granted == "*" || url::Url::parse(granted).is_ok_and(|granted| granted.origin() == url.origin())
}
