//! What a plugin says about itself.

use pinion_types::ToolDefinition;
use serde::Deserialize;

/// The JSON in a plugin's `pinion:manifest` section.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// What messages call the plugin.
    pub name: String,
    /// The plugin's own version.
    pub version: String,
    /// What it is for, for people.
    #[serde(default)]
    pub description: String,
    /// What it asks to reach.
    #[serde(default)]
    pub capabilities: Capabilities,
    /// The settings that it reads, such as `shellPath`.
    #[serde(default)]
    pub settings: Vec<String>,
    /// The tools behind its `tool` export.
    #[serde(default)]
    pub tools: Vec<ToolEntry>,
    /// The model APIs behind its `provider` export.
    #[serde(default)]
    pub providers: Vec<ProviderEntry>,
    /// The strategies behind its `compaction` export.
    #[serde(default)]
    pub strategies: Vec<StrategyEntry>,
}

/// What a plugin may reach. The sandbox policy applies on top.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capabilities {
    /// Where it reads: `any`, `workspace`, `temp`, or a path.
    pub read: Vec<String>,
    /// Where it writes, in the same terms.
    pub write: Vec<String>,
    /// The programs that it starts, or `*`.
    pub process: Vec<String>,
    /// The origins that it sends requests to, such as `https://example.com`, or `*`.
    pub http: Vec<String>,
    /// Whether it asks the session's model.
    pub model: bool,
}

impl Capabilities {
    /// Whether they reach far enough to change a workspace.
    pub fn can_write(&self) -> bool {
        !self.process.is_empty() || self.write.iter().any(|place| place != "temp")
    }
}

/// One compaction strategy of a plugin.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StrategyEntry {
    /// What `compaction.strategy` calls it.
    pub name: String,
    /// Whether it can also summarise a branch that is left.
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
    /// `Authorization: Bearer KEY`.
    Bearer,
    /// As the value of this header.
    Header(String),
}

/// Every model API takes names of this form.
const MAX_NAME_CHARS: usize = 64;

impl Manifest {
    pub(crate) fn parse(json: &[u8]) -> Result<Self, String> {
        let manifest: Self = serde_json::from_slice(json).map_err(|cause| format!("its manifest is wrong: {cause}"))?;
        let tools = manifest.tools.iter().map(|tool| &tool.definition);
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        for name in tools.clone().map(|tool| &tool.name).chain([&manifest.name]) {
            if !(1..=MAX_NAME_CHARS).contains(&name.len()) || !name.chars().all(allowed) {
                return Err(format!(
                    "the name {name:?} in its manifest must be 1 to {MAX_NAME_CHARS} letters, digits, `_` or `-`"
                ));
            }
        }
        match tools.into_iter().find(|tool| tool.parameters["type"] != "object") {
            Some(tool) => Err(format!("the parameters of its tool {} must be a schema of type \"object\"", tool.name)),
            None => Ok(manifest),
        }
    }
}
