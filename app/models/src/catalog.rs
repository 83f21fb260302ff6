//! The listed models: those built in, or a newer list in the agent directory.

use std::path::Path;
use std::time::Duration;

use pinion_config::{Context, read_bytes};
use pinion_error::{Error, Result};
use pinion_runtime::HttpClient;

/// The refreshed list of models, in the agent directory.
pub const CATALOG_FILE: &str = "catalog.jsonl";
/// Another version's list may not suit these adapters, and is likely older than this one's.
const STAMP: &str = concat!("{\"pinion\":\"", env!("CARGO_PKG_VERSION"), "\"}\n");
const MAX_SOURCE_BYTES: usize = 32 << 20;

pub(crate) struct Catalog {
    refreshed: String,
}

pub(crate) struct Line<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub json: &'a str,
}

impl Catalog {
    pub fn load(agent_dir: &Path) -> Self {
        let refreshed = std::fs::read_to_string(agent_dir.join(CATALOG_FILE)).ok();
        Self { refreshed: refreshed.filter(|text| text.starts_with(STAMP)).unwrap_or_default() }
    }

    pub fn lines<'a>(&'a self, provider: &str) -> impl Iterator<Item = Line<'a>> + use<'a> {
        let start = format!("{{\"provider\":\"{provider}\",\"id\":\"");
        let from = |text: &'a str| Some(&text[memchr::memmem::find(text.as_bytes(), start.as_bytes())?..]);
        let text = from(&self.refreshed).or_else(|| from(pinion_catalog::MODELS)).unwrap_or_default();
        text.lines().map_while(move |json| {
            let (id, rest) = json.strip_prefix(&start)?.split_once('"')?;
            Some(Line { id, name: rest.split('"').nth(3)?, json })
        })
    }
}

/// Makes a new list of models from models.dev's data, or from a copy at this URL or path. Returns how many it has.
pub async fn refresh_catalog(context: &Context, source: Option<&str>) -> Result<usize> {
    let source = source.unwrap_or(pinion_catalog::SOURCE_URL);
    let failed =
        |cause: String| Error::Invalid(format!("The model list was not updated: {}.", cause.trim_end_matches('.')));
    let data = if source.contains("://") {
        let request = http::Request::get(source).body(Vec::new()).map_err(|cause| failed(cause.to_string()))?;
        let response = HttpClient::new(None).fetch(request, MAX_SOURCE_BYTES, Duration::from_secs(120)).await;
        match response.map_err(failed)?.into_parts() {
            (head, body) if head.status.is_success() => body,
            (head, _) => return Err(failed(format!("{source} returned {}", head.status))),
        }
    } else {
        read_bytes(&context.resolve(source))?.ok_or_else(|| failed(format!("{source} does not exist")))?
    };
    let lines = pinion_catalog::convert(&data).map_err(failed)?;
    let file = context.agent_dir.join(CATALOG_FILE);
    let saved = pinion_files::replace(&file, [STAMP, &lines].concat().as_bytes());
    saved.map(|()| lines.lines().count()).map_err(|cause| Error::unwritable(&file, cause))
}
