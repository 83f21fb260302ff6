//! The format of a case.

use std::collections::BTreeMap;

use base64::prelude::*;
use pinion_test_support::{Api, Reply, World};
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// Its steps stay JSON until there is a world whose paths can be filled in.
#[derive(Clone, Deserialize)]
pub struct Case {
    pub name: String,
    pub apis: Option<Vec<Api>>,
    pub machines: Option<Vec<Machine>>,
    #[serde(default)]
    then: Vec<Value>,
    #[serde(flatten)]
    first: Map<String, Value>,
}

/// The machine that a case's tools run on.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Machine {
    Here,
    Ssh,
}

/// One run of pinion, with what comes before it and what is expected of it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub settings: Option<Value>,
    pub provider: Option<Value>,
    pub model: Option<Value>,
    pub env: BTreeMap<String, String>,
    pub files: BTreeMap<String, FileContent>,
    pub before: Option<String>,
    pub api: Option<Api>,
    pub args: Option<Vec<String>>,
    pub bare: bool,
    pub stdin: Option<String>,
    pub user: Option<String>,
    pub client: Option<String>,
    pub wrapper: Option<String>,
    pub calls: Vec<(String, Value)>,
    pub replies: Vec<Reply>,
    pub after: Option<String>,
    pub expect: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum FileContent {
    Text(String),
    Bytes { base64: String },
    Repeated { repeat: String, times: usize },
    Plugin { puppet: Value },
}

impl FileContent {
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into(),
            Self::Bytes { base64 } => BASE64_STANDARD.decode(base64).unwrap(),
            Self::Repeated { repeat, times } => repeat.repeat(*times).into(),
            Self::Plugin { puppet } => pinion_test_support::puppet(puppet),
        }
    }
}

pub fn parse(text: &str) -> Result<Vec<Case>, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        case: Vec<Case>,
    }
    toml::from_str(text).map(|file: File| file.case).map_err(|problem| problem.to_string())
}

impl Case {
    pub fn steps(&self, world: &World) -> Result<Vec<Step>, String> {
        let own_path = std::env::current_exe().unwrap();
        let mcp_url = json!([self.first, self.then]).to_string().contains("{{mcp-url}}").then(crate::mcp::listen);
        let places = [
            ("{{mcp}}", own_path.to_str().unwrap()),
            ("{{mcp-url}}", mcp_url.as_deref().unwrap_or_default()),
            ("{{home}}", world.home.to_str().unwrap()),
            ("{{work}}", world.work.to_str().unwrap()),
            ("{{url}}", &world.server.url),
            ("{{host}}", world.server.url.trim_start_matches("http://")),
            ("{{port}}", world.server.url.rsplit(':').next().unwrap()),
            ("{{key}}", pinion_test_support::KEY),
        ];
        let guest = Regex::new(r"\{\{guest ([\w-]+)\}\}").unwrap();
        let fill_in = |step: Value| {
            let text = places.iter().fold(step.to_string(), |text, (name, value)| text.replace(name, value));
            guest.replace_all(&text, |found: &Captures| world.guest_file(&found[1])).into_owned()
        };
        let steps = [self.first.clone().into()].into_iter().chain(self.then.clone());
        steps
            .map(|step| serde_json::from_str(&fill_in(step)).map_err(|problem| format!("bad case: {problem}")))
            .collect()
    }
}
