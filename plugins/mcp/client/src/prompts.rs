//! A server's prompts, as slash commands.

use pinion_sdk::Content;
use pinion_sdk::concurrent::ui;
use pinion_sdk::tool::{Failure, Output, Result};
use serde_json::{Map, Value, json};

use crate::hub::Hub;
use crate::listing::Argument;
use crate::{names, results};

pub async fn run(hub: &Hub, command: &str, typed: &str) -> Result<Output> {
    let server = hub.server(command.split(':').nth(1).unwrap_or_default())?;
    server.settled().await;
    let listing = server.listing.borrow().clone().unwrap_or_default();
    let prompt = listing.prompts.iter().find(|prompt| names::command(&server.name, &prompt.name) == command);
    let prompt = prompt.ok_or_else(|| Failure(format!("The server {} no longer has that prompt.", server.name)))?;
    let wanted = prompt.arguments.as_deref().unwrap_or_default();
    let (mut arguments, unused) = assign(wanted, typed);
    for Argument { name, description, .. } in wanted.iter().filter(|argument| argument.required == Some(true)) {
        if !arguments.contains_key(name) {
            let value = ui::input(&format!("/{command}: {name}"), description.as_deref().unwrap_or_default()).await;
            let missing = || Failure(format!("/{command} needs {name}. Add {name}=VALUE."));
            arguments.insert(name.clone(), value.ok_or_else(missing)?.into());
        }
    }
    let params = json!({"name": prompt.name, "arguments": arguments});
    let result = server.ask(async |connection| connection.read("prompts/get", params.clone()).await).await?;
    let messages = result["messages"].as_array().map(Vec::as_slice).unwrap_or_default();
    let has_roles = messages.iter().any(|message| message["role"] != "user");
    let blocks = messages.iter().flat_map(|message| {
        let role = has_roles.then(|| json!({"text": format!("[{}]", message["role"].as_str().unwrap_or("user"))}));
        role.into_iter().chain([message["content"].clone()])
    });
    let mut content = results::pieces(&server.name, blocks.collect::<Vec<_>>().iter());
    if content.is_empty() {
        return Err(Failure(format!("The server {} returned an empty prompt.", server.name)));
    }
    content.extend((!unused.is_empty()).then_some(Content::Text(unused)));
    Ok(Output::new(content))
}

/// Words go by `name=value`, or else in order, and the last argument takes the rest. Also returns what none takes.
fn assign(wanted: &[Argument], typed: &str) -> (Map<String, Value>, String) {
    let named = |word: &str| {
        let (name, value) = word.split_once('=').filter(|(name, _)| wanted.iter().any(|it| it.name == *name))?;
        Some((name.to_owned(), Value::from(value)))
    };
    let words = match wanted.len() {
        _ if typed.is_empty() => Vec::new(),
        // A sentence keeps its quotes and its lines.
        0 | 1 if named(typed).is_none() => vec![typed.into()],
        // shlex would take a word that starts with `#` for a comment.
        _ => shlex::split(&typed.replace('#', "\0")).map_or_else(
            || typed.split_whitespace().map(Into::into).collect(),
            |words| words.iter().map(|word| word.replace('\0', "#")).collect(),
        ),
    };
    let mut arguments: Map<_, _> = words.iter().filter_map(|word| named(word)).collect();
    let mut rest = words.iter().filter(|word| named(word).is_none()).map(String::as_str);
    let open: Vec<_> = wanted.iter().filter(|argument| !arguments.contains_key(&argument.name)).collect();
    for (index, argument) in open.iter().enumerate() {
        let taken: Vec<_> = rest.by_ref().take(if index + 1 == open.len() { usize::MAX } else { 1 }).collect();
        arguments.extend((!taken.is_empty()).then(|| (argument.name.clone(), taken.join(" ").into())));
    }
    (arguments, rest.collect::<Vec<_>>().join(" "))
}
