//! What a plugin says about itself.

use std::collections::HashSet;

use pinion_types::{Object, ToolDefinition};
use serde::Deserialize;

use crate::{Capabilities, Capability, Right};

/// The JSON in a plugin's `pinion:manifest` section.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// What messages call the plugin.
    pub name: String,
    /// The plugin's own version.
    pub version: String,
    /// What the plugin is for, in words for people.
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    capabilities: Requested,
    /// The settings that it reads besides its own, such as `shellPath`.
    #[serde(default)]
    pub settings: Vec<String>,
    /// Whether the plugin stays running, and takes its tools' calls and its commands from `inbox`.
    #[serde(default)]
    pub service: bool,
    /// The list of endpoints that it opens.
    pub endpoints: Option<String>,
    /// The endings of the source files that it runs, each as a plugin of its own.
    #[serde(default)]
    pub runs: Vec<String>,
    /// The endings of the files that its `translator` export takes.
    #[serde(default)]
    pub translates: Vec<String>,
    /// The tools behind its `tool` export.
    #[serde(default)]
    pub tools: Vec<ToolEntry>,
    /// The model APIs behind its `provider` export.
    #[serde(default)]
    pub providers: Vec<ProviderEntry>,
    /// The strategies behind its `compaction` export.
    #[serde(default)]
    pub strategies: Vec<StrategyEntry>,
    /// The events that its `hooks` export hears.
    #[serde(default)]
    pub hooks: Vec<String>,
    /// Whether its hooks hear nothing until one of its flags or settings has a value.
    #[serde(default)]
    pub on_demand: bool,
    /// Whether it is a built-in whose names go to any plugin or template that wants them.
    #[serde(default)]
    pub yields: bool,
    /// The slash commands behind its `commands` export.
    #[serde(default)]
    pub commands: Vec<CommandEntry>,
    /// The command-line flags that it reads.
    #[serde(default)]
    pub flags: Vec<FlagEntry>,
    /// Models, as `models.json` lists them, of a provider that has the plugin's name.
    #[serde(default)]
    pub models: Vec<Object>,
}

/// An unknown key is an error, since the plugin would count on a right that it does not get.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Requested {
    read: Vec<String>,
    write: Vec<String>,
    process: Vec<String>,
    http: Vec<String>,
    tools: Vec<String>,
    replace: Vec<String>,
    key: Vec<String>,
    session: Vec<String>,
    context: bool,
    rewrite: bool,
    prompt: bool,
    model: bool,
}

/// One slash command of a plugin.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct CommandEntry {
    /// What follows `/`.
    pub name: String,
    /// What the command does.
    #[serde(default)]
    pub description: String,
    /// A key that runs it with no arguments, such as `ctrl+shift+t`.
    pub shortcut: Option<String>,
    /// Whether `pinion NAME …` runs it too.
    #[serde(default)]
    pub subcommand: bool,
}

/// One command-line flag of a plugin.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FlagEntry {
    /// What follows `--`.
    pub name: String,
    /// What the flag does.
    #[serde(default)]
    pub description: String,
    /// Whether the flag takes a value. If not, it is a switch.
    #[serde(default)]
    pub takes_value: bool,
    /// Whether the value names a file, whose text the plugin gets in its place.
    #[serde(default)]
    pub is_file: bool,
    /// Its value when it is not given.
    pub default: Option<String>,
}

/// One compaction strategy of a plugin.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StrategyEntry {
    /// What `compaction.strategy` calls it.
    pub name: String,
    /// Whether the strategy can also summarise a branch that is left.
    #[serde(default)]
    pub summarises_branches: bool,
}

/// One tool of a plugin.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolEntry {
    /// The tool as the model sees it.
    #[serde(flatten)]
    pub definition: ToolDefinition,
    /// One phrase for the system prompt's list of tools.
    pub summary: Option<String>,
    /// The argument that names a file. Calls on one file run one at a time, in call order.
    pub queue_by: Option<String>,
    /// What the tool does with the files that it opens, if it handles them for the model.
    pub file_use: Option<FileUse>,
    /// It starts child agents. So the system prompt lists the named agents, and the deepest child does not get it.
    #[serde(default)]
    pub delegates: bool,
    /// It is off until the user names it, or a service's group needs it.
    #[serde(default)]
    pub on_demand: bool,
    /// It is offered only if a user is there to answer dialogs.
    #[serde(default)]
    pub needs_user: bool,
}

impl From<ToolDefinition> for ToolEntry {
    fn from(definition: ToolDefinition) -> Self {
        Self {
            definition,
            summary: None,
            queue_by: None,
            file_use: None,
            delegates: false,
            on_demand: false,
            needs_user: false,
        }
    }
}

/// What a tool does with the files that it opens. It gets UTF-16 as UTF-8, and what it writes is converted back.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileUse {
    /// It shows them to the model.
    Read,
    /// It changes parts of them, and keeps the rest as it finds it.
    Edit,
    /// It replaces all of their content. That is refused if a file has changed since the model last saw it.
    Write,
}

/// One model API of a plugin.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ProviderEntry {
    /// What `models.json` calls it.
    pub api: String,
    /// How the host adds the key.
    pub auth: AuthScheme,
}

/// How the host adds a key to a request.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AuthScheme {
    /// It needs none.
    None,
    /// The key is sent as `Authorization: Bearer KEY`.
    Bearer,
    /// The key is sent as the value of this header.
    Header(String),
}

/// The name in a dialog that is pinion's own. No plugin can have it.
pub const HOST_NAME: &str = "pinion";
/// Every model API takes names of this form.
const MAX_NAME_CHARS: usize = 64;
const MAX_MANIFEST_BYTES: usize = 1 << 20;

/// The events that `hooks` can list.
pub const EVENTS: [&str; 39] = [
    "session_start",
    "session_shutdown",
    "session_info_changed",
    "input",
    "before_agent_start",
    "agent_start",
    "agent_end",
    "agent_settled",
    "turn_start",
    "turn_end",
    "before_stop",
    "call_repeated",
    "request_failed",
    "compaction_summary",
    "route",
    "context",
    "before_provider_request",
    "after_provider_response",
    "provider_stream_event",
    "message_start",
    "message_update",
    "message_end",
    "tool_execution_start",
    "tool_call",
    "tool_execution_update",
    "tool_result",
    "tool_execution_end",
    "session_before_compact",
    "session_compact",
    "session_compact_failed",
    "session_before_switch",
    "session_before_fork",
    "session_before_tree",
    "session_tree",
    "subagent_end",
    "model_select",
    "thinking_level_select",
    "user_bash",
    "broadcast",
];

impl Manifest {
    /// Reads and checks one. An error is the end of a sentence about the plugin's file.
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        if json.len() > MAX_MANIFEST_BYTES {
            return Err(format!("its manifest is over the limit of {} MiB", MAX_MANIFEST_BYTES >> 20));
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let manifest: Self = serde_json::from_slice(json).map_err(|cause| format!("invalid manifest: {cause}"))?;
        check_names([&manifest.name])?;
        if manifest.name.eq_ignore_ascii_case(HOST_NAME) {
            return Err(format!("no plugin can be named {}", manifest.name));
        }
        check_names(manifest.tools.iter().map(|tool| &tool.definition.name))?;
        check_names(manifest.providers.iter().map(|provider| &provider.api))?;
        check_names(manifest.strategies.iter().map(|strategy| &strategy.name))?;
        check_names(manifest.commands.iter().map(|command| &command.name))?;
        check_names(&manifest.endpoints)?;
        check_names(manifest.flags.iter().map(|flag| &flag.name))?;
        manifest.tools.iter().try_for_each(|tool| check_tool(&tool.definition))?;
        manifest.asked().0.iter().try_for_each(check_capability)?;
        let is_event =
            |it: &str| EVENTS.contains(&it) || it.starts_with("tool_call:") || it.starts_with("tool_result:");
        if let Some(event) = manifest.hooks.iter().find(|event| !is_event(event)) {
            return Err(format!("its manifest lists the event {event:?}, which is not one of {}", EVENTS.join(", ")));
        }
        Ok(manifest)
    }

    /// The names that no other plugin may have, each after its kind.
    pub fn claims(&self) -> impl Iterator<Item = (&'static str, &str)> {
        std::iter::once(("plugin", &*self.name))
            .chain(self.tools.iter().map(|tool| ("tool", &*tool.definition.name)))
            .chain(self.providers.iter().map(|provider| ("API", &*provider.api)))
            .chain(self.strategies.iter().map(|strategy| ("strategy", &*strategy.name)))
            .chain(self.commands.iter().map(|command| ("command", &*command.name)))
            .chain(self.commands.iter().filter_map(|command| Some(("shortcut", command.shortcut.as_deref()?))))
            .chain(self.flags.iter().map(|flag| ("flag", &*flag.name)))
    }

    /// All that the plugin asks for: what it lists under `capabilities`, and what its other fields imply.
    pub fn asked(&self) -> Capabilities {
        let Requested { read, write, process, http, tools, replace, key, session, context, rewrite, prompt, model } =
            &self.capabilities;
        let apis = self.providers.iter().map(|provider| provider.api.clone()).collect();
        let endpoints = Vec::from_iter(self.endpoints.clone());
        let lists = [
            (Right::Read, read),
            (Right::Write, write),
            (Right::Process, process),
            (Right::Http, http),
            (Right::Tools, tools),
            (Right::Replace, replace),
            (Right::Key, key),
            (Right::Session, session),
            (Right::Setting, &self.settings),
            (Right::Provider, &apis),
            (Right::Endpoints, &endpoints),
        ];
        let switches = [
            (Right::Hooks, !self.hooks.is_empty()),
            (Right::Context, *context),
            (Right::Rewrite, *rewrite),
            (Right::Prompt, *prompt),
            (Right::Model, *model),
        ];
        let listed =
            lists.into_iter().flat_map(|(right, values)| values.iter().map(move |value| Capability::new(right, value)));
        listed
            .chain(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(right, _)| Capability::new(right, "")))
            .collect()
    }

    /// The interfaces that it has to export, which are also what kind of plugin it is.
    pub fn kinds(&self) -> Vec<&'static str> {
        let exported = |count| if self.service { 0 } else { count };
        let counts = [
            ("service", usize::from(self.service)),
            ("tool", exported(self.tools.len())),
            ("provider", self.providers.len()),
            ("compaction", self.strategies.len()),
            ("hooks", exported(self.hooks.len())),
            ("translator", self.translates.len()),
            ("commands", exported(self.commands.len())),
        ];
        counts.into_iter().filter(|(_, count)| *count > 0).map(|(kind, _)| kind).collect()
    }
}

pub(crate) fn check_names<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<(), String> {
    let (allowed, mut seen) = (|c: char| c.is_ascii_alphanumeric() || "_-".contains(c), HashSet::new());
    for name in names {
        if !(1..=MAX_NAME_CHARS).contains(&name.len()) || !name.chars().all(allowed) || name.starts_with('-') {
            return Err(format!(
                "the name {name:?} must be 1 to {MAX_NAME_CHARS} letters, digits, `_` or `-`, and not start with `-`"
            ));
        }
        if !seen.insert(name) {
            return Err(format!("its manifest has the name {name:?} twice"));
        }
    }
    Ok(())
}

pub(crate) fn check_tool(tool: &ToolDefinition) -> Result<(), String> {
    check_names([&tool.name])?;
    if tool.parameters["type"] != "object" {
        return Err(format!("the parameters of its tool {} must be a schema of type \"object\"", tool.name));
    }
    Ok(())
}

/// The user decides by these words, so they have to mean what they seem to.
fn check_capability(capability: &Capability) -> Result<(), String> {
    let Capability { right, value } = capability;
    let is_origin =
        || url::Url::parse(value).is_ok_and(|url| url.origin().ascii_serialization() == value.trim_end_matches('/'));
    let expected = match right {
        Right::Hooks | Right::Context | Right::Rewrite | Right::Prompt | Right::Model => return Ok(()),
        Right::Http if !capability.is_wide() && !is_origin() => "an origin such as https://example.com, or *",
        Right::Replace if capability.is_wide() => "a built-in's name",
        Right::Session if value != "read" && value != "write" => "read or write",
        _ if value.is_empty() || value.len() > 1024 || value.contains(char::is_control) => "one line of text",
        _ => return Ok(()),
    };
    Err(format!("in its manifest, {value:?} under {} must be {expected}", right.name()))
}
