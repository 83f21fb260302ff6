//! The converter on a small input, and the data that ships.

use std::collections::HashSet;

use pinion_catalog::{MODELS, PROVIDERS, convert};
use pinion_types::{Model, Object, ThinkingLevel};
use serde_json::Value;

const APIS: [&str; 9] = [
    "anthropic-messages",
    "azure-openai-responses",
    "bedrock-converse-stream",
    "google-generative-ai",
    "google-vertex",
    "mistral-conversations",
    "openai-codex-responses",
    "openai-completions",
    "openai-responses",
];

fn providers() -> Object {
    let mut file: Value = serde_json::from_str(PROVIDERS).unwrap();
    serde_json::from_value(file["providers"].take()).unwrap()
}

fn models() -> impl Iterator<Item = (&'static str, Model)> {
    MODELS.lines().map(|line| (line, serde_json::from_str(line).expect(line)))
}

fn variable(provider: &Value) -> Option<&str> {
    provider["apiKey"].as_str()?.strip_prefix('$')
}

#[test]
fn the_fixture_converts() {
    let text = convert(include_bytes!("api.json")).unwrap();
    assert!(text == include_str!("models.jsonl"), "the output is now:\n{text}");
}

#[test]
fn other_formats_are_refused() {
    for input in ["", "<html>", "[]", "{}", r#"{"error": "busy"}"#, r#"{"openai": {"models": {"a": 1}}}"#, PROVIDERS] {
        let error = convert(input.as_bytes()).unwrap_err();
        assert!(error.starts_with("this is not in the format of https://models.dev/api.json: "), "{error}");
    }
}

#[test]
fn every_line_is_a_usable_model() {
    let providers = providers();
    let mut seen = HashSet::new();
    for (line, model) in models() {
        let Model { provider, id, name, .. } = &model;
        assert!(line.starts_with(&format!(r#"{{"provider":"{provider}","id":"{id}","name":"{name}","#)), "{line}");
        let api = if model.api.is_empty() { providers[provider]["api"].as_str().unwrap() } else { &model.api };
        assert!(APIS.contains(&api), "{line}");
        assert!(ThinkingLevel::ALL.into_iter().any(|level| model.supports(level)), "{line}");
        assert!(seen.insert(model.reference()), "{line}");
    }
    assert!(MODELS.len() < 500_000);
}

#[test]
fn every_provider_has_one_run_of_lines() {
    let mut runs: Vec<_> = models().map(|(_, model)| model.provider).collect();
    runs.dedup();
    assert_eq!(runs, Vec::from_iter(providers().keys().cloned()));
}

#[test]
fn thirty_providers_need_only_a_key() {
    let has_address = |provider: &&Value| provider["baseUrl"].as_str().is_some_and(|url| !url.contains('$'));
    assert!(providers().values().filter(has_address).filter_map(variable).count() >= 30);
}

#[test]
fn a_models_address_is_at_its_providers_origin() {
    let providers = providers();
    let origin = |url: &str| url.split('/').take(3).collect::<String>();
    for (line, model) in models().filter(|(_, model)| !model.base_url.is_empty()) {
        assert_eq!(origin(&model.base_url), origin(providers[&model.provider]["baseUrl"].as_str().unwrap()), "{line}");
    }
}

#[test]
fn the_docs_list_the_providers() {
    let row = |(id, provider): (String, Value)| {
        let variable = variable(&provider).map_or(String::new(), |name| format!("`{name}` "));
        format!("| `{id}` | {variable}| `{}` |\n", provider["api"].as_str().unwrap())
    };
    let table = format!("|---|---|---|\n{}\n", providers().into_iter().map(row).collect::<String>());
    assert!(include_str!("../../../docs/catalog.md").contains(&table), "docs/catalog.md should have:\n{table}");
}
