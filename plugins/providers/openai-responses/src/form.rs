//! How the APIs that this adapter serves differ in their address and their defaults.

use pinion_sdk::provider::{Failure, Model};

use crate::compat::Compat;

pub struct Form {
    pub url: String,
    pub headers: &'static [(&'static str, &'static str)],
    pub compat: Compat,
}

pub fn of(model: &Model) -> Result<Form, Failure> {
    let (base, mut compat) = (&model.base_url, model.compat::<Compat>()?);
    let (url, headers) = match &*model.api {
        "azure-openai-responses" => {
            let version = compat.api_version.as_deref().unwrap_or("v1");
            if !version.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)) {
                return Err(Failure::fatal(format!("{version:?} is no API version. Use one such as v1 or preview.")));
            }
            (format!("{base}/responses?api-version={version}"), &[][..])
        }
        "openai-codex-responses" => {
            compat.supports_max_output_tokens.get_or_insert(false);
            compat.requires_developer_role = true;
            let root = base.trim_end_matches("/responses").trim_end_matches("/codex");
            (
                format!("{root}/codex/responses"),
                &[("openai-beta", "responses=experimental"), ("accept", "text/event-stream")][..],
            )
        }
        _ => (format!("{base}/responses"), &[][..]),
    };
    Ok(Form { url, headers, compat })
}
