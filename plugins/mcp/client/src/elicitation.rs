//! What a server asks of the client: mostly forms, which the user fills in one field at a time.

use pinion_sdk::concurrent::ui::{input, select};
use pinion_sdk::fs;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;

use crate::fault::quote;

pub const METHOD: &str = "elicitation/create";
const MAX_FIELDS: usize = 50;
const MAX_CHOICES: usize = 500;
const MAX_TRIES: usize = 5;
const SKIP: &str = "(Leave empty)";

/// Forms take turns, so that the fields of two do not mingle.
static TURN: Mutex<()> = Mutex::const_new(());

/// Returns `None` for a method that pinion does not have.
pub async fn answer(server: &str, method: &str, params: &Value) -> Option<Value> {
    match method {
        "ping" => Some(json!({})),
        "roots/list" => Some(json!({"roots": [{"uri": file_uri(&fs::workspace())}]})),
        METHOD => {
            let _turn = TURN.lock().await;
            Some(elicit(server, params).await.unwrap_or_else(|| json!({"action": "cancel"})))
        }
        _ => None,
    }
}

fn file_uri(path: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    format!("file://{}", percent_encoding::utf8_percent_encode(path, RESERVED))
}

async fn choose(title: &str, options: &[&str]) -> Option<usize> {
    select(title, &options.iter().map(|option| (*option).into()).collect::<Vec<_>>()).await
}

/// Returns `None` if the user cancels.
async fn elicit(server: &str, params: &Value) -> Option<Value> {
    let heading = format!("The server {server} asks: {}", quote(params["message"].as_str().unwrap_or_default()));
    let declined = json!({"action": "decline"});
    if params["mode"] == "url" {
        let title = format!("{heading}\nIf you trust it, open {}", quote(params["url"].as_str()?));
        return Some(if choose(&title, &["I have opened it", "Decline"]).await? == 0 {
            json!({"action": "accept"})
        } else {
            declined
        });
    }
    let (schema, none) = (&params["requestedSchema"], Map::new());
    let fields = Some(schema["properties"].as_object().unwrap_or(&none)).filter(|fields| fields.len() <= MAX_FIELDS)?;
    loop {
        let mut content = Map::new();
        for (name, field) in fields {
            let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
            let label = [field["title"].as_str().or(Some(name)), field["description"].as_str()];
            let title = format!("{heading}\n{}", quote(&label.into_iter().flatten().collect::<Vec<_>>().join(": ")));
            content.extend(ask(&title, field, is_required).await?.map(|value| (name.clone(), value)));
        }
        let review: String = content.iter().map(|(name, value)| quote(&format!("{name}: {value}")) + "\n").collect();
        let choice = match fields.len() {
            0 => choose(&heading, &["Accept", "Decline"]).await?,
            1 => 0,
            _ => choose(&format!("{review}Send this to {server}?"), &["Send", "Decline", "Start again"]).await?,
        };
        match choice {
            0 => return Some(json!({"action": "accept", "content": content})),
            1 => return Some(declined),
            _ => {}
        }
    }
}

/// The labels and values of a field that has a fixed set.
fn choices(field: &Value) -> Vec<(String, Value)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let labelled = |label: &Value, value: &Value| {
        (pinion_sdk::tools::gist(&text(if label.is_null() { value } else { label }), 100), value.clone())
    };
    let mut choices: Vec<_> = match (field["enum"].as_array(), field["oneOf"].as_array().or(field["anyOf"].as_array()))
    {
        (Some(values), _) => {
            values.iter().enumerate().map(|(index, it)| labelled(&field["enumNames"][index], it)).collect()
        }
        (_, Some(titled)) => titled.iter().map(|it| labelled(&it["title"], &it["const"])).collect(),
        _ if field["type"] == "boolean" => vec![("Yes".into(), true.into()), ("No".into(), false.into())],
        _ => Vec::new(),
    };
    choices.truncate(MAX_CHOICES);
    choices
}

/// The outer none is a cancel, and the inner one a field that stays empty.
async fn ask(title: &str, field: &Value, is_required: bool) -> Option<Option<Value>> {
    if field["type"] == "array" {
        return ask_several(title, field)
            .await
            .map(|picked| (is_required || !picked.is_empty()).then(|| picked.into()));
    }
    let mut choices = choices(field);
    if choices.is_empty() {
        return ask_text(title, field, is_required).await;
    }
    choices.sort_by_key(|(_, value)| *value != field["default"]);
    let labels: Vec<_> =
        choices.iter().map(|(label, _)| label.as_str()).chain((!is_required).then_some(SKIP)).collect();
    Some(choices.get(choose(title, &labels).await?).map(|(_, value)| value.clone()))
}

async fn ask_several(title: &str, field: &Value) -> Option<Vec<Value>> {
    let (choices, mut picked) = (choices(&field["items"]), field["default"].as_array().cloned().unwrap_or_default());
    for _ in 0..MAX_CHOICES {
        let rows = choices
            .iter()
            .map(|(label, value)| format!("[{}] {label}", if picked.contains(value) { 'x' } else { ' ' }));
        let Some(index) =
            select(title, &["Done".into()].into_iter().chain(rows).collect::<Vec<_>>()).await?.checked_sub(1)
        else {
            return Some(picked);
        };
        match picked.iter().position(|value| *value == choices[index].1) {
            Some(place) => _ = picked.remove(place),
            None => picked.push(choices[index].1.clone()),
        }
    }
    None
}

async fn ask_text(title: &str, field: &Value, is_required: bool) -> Option<Option<Value>> {
    let (default, mut problem) = (field.get("default").filter(|it| !it.is_null()), String::new());
    let placeholder = default.map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into)).unwrap_or_default();
    for _ in 0..MAX_TRIES {
        let typed = input(&format!("{title}{problem}"), &quote(&placeholder)).await?;
        match read(field, &typed) {
            _ if typed.is_empty() && (default.is_some() || !is_required) => return Some(default.cloned()),
            _ if typed.is_empty() => problem = "\nIt cannot be empty.".into(),
            Ok(value) => return Some(Some(value)),
            Err(expected) => problem = format!("\nIt must be {expected}."),
        }
    }
    None
}

fn read(field: &Value, typed: &str) -> Result<Value, String> {
    let (value, bounds, unit) = match field["type"].as_str() {
        Some("integer") => {
            (typed.trim().parse::<i64>().map_err(|_| "a whole number")?.into(), ["minimum", "maximum"], "")
        }
        Some("number") => (Value::Number(typed.trim().parse().map_err(|_| "a number")?), ["minimum", "maximum"], ""),
        _ => (Value::from(typed), ["minLength", "maxLength"], " characters"),
    };
    let size = value.as_f64().unwrap_or(typed.chars().count() as f64);
    match bounds.map(|bound| field[bound].as_f64()) {
        [Some(least), _] if size < least => Err(format!("at least {least}{unit}")),
        [_, Some(most)] if size > most => Err(format!("at most {most}{unit}")),
        _ => Ok(value),
    }
}
