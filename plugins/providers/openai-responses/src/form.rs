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
                return Err(Failure::fatal(format!(
                    "{version:?} is not a valid API version. Use one such as v1 or preview."
                )));
            }
            (azure_url(base, version), &[][..])
        }
        "openai-codex-responses" => {
            compat.supports_max_output_tokens.get_or_insert(false);
            compat.supports_long_cache_retention.get_or_insert(false);
            compat.requires_developer_role = true;
            compat.supports_explicit_prompt_cache_mode = false;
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

/// Azure serves its dated versions under `/openai`, and the others under `/openai/v1`.
fn azure_url(base: &str, version: &str) -> String {
    let is_dated = version.starts_with(|c: char| c.is_ascii_digit());
    let root = base.strip_suffix("/v1").filter(|root| is_dated && root.ends_with("/openai")).unwrap_or(base);
    format!("{root}/responses?api-version={version}")
}

#[test]
fn a_dated_azure_version_leaves_the_v1_path() {
    for (base, version, path) in [
        ("/openai/v1", "v1", "/openai/v1"),
        ("/openai/v1", "preview", "/openai/v1"),
        ("/openai/v1", "2025-04-01-preview", "/openai"),
        ("/gateway/v1", "2025-04-01-preview", "/gateway/v1"),
    ] {
        assert_eq!(azure_url(base, version), format!("{path}/responses?api-version={version}"));
    }
}
