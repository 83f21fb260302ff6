//! Finds a reply in a version 3 session file.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    r#type: String,
    version: Option<u64>,
    id: Option<String>,
    parent_id: Option<String>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
}

/// The fields of a message that decide whether it is played.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outline {
    role: String,
    stop_reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Saved {
    pub content: Vec<Piece>,
    pub stop_reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Piece {
    pub r#type: String,
    pub text: String,
    pub thinking: String,
    pub redacted: bool,
    pub id: String,
    pub name: String,
    pub arguments: Option<Box<RawValue>>,
}

/// The reply after the first `played`, on the branch that ends at the last entry. An error is the end of a sentence.
pub fn reply(file: &[u8], played: usize) -> Result<Saved, String> {
    let replies: Vec<_> = branch(file)?.into_iter().filter(|(_, message)| is_playable(message)).collect();
    let Some((line, message)) = replies.get(played) else {
        return Err(match replies.len() {
            0 => "it has no replies.".into(),
            count => format!("it has no more replies ({count} played)."),
        });
    };
    serde_json::from_str(message.get()).map_err(|_| format!("the reply on line {line} is damaged."))
}

fn is_playable(message: &RawValue) -> bool {
    serde_json::from_str(message.get()).is_ok_and(|Outline { role, stop_reason }| {
        role == "assistant" && !matches!(stop_reason.as_deref(), Some("error" | "aborted"))
    })
}

/// The branch's messages, oldest first, each with its line number.
fn branch(file: &[u8]) -> Result<Vec<(usize, &RawValue)>, String> {
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let lines = (1..).zip(file.split(|byte| *byte == b'\n')).filter(|(_, line)| !line.trim_ascii().is_empty());
    let mut lines = lines.map(|(number, line)| Some((number, serde_json::from_slice::<Entry>(line).ok()?)));
    match lines.next().flatten().filter(|(_, header)| header.r#type == "session") {
        None => return Err("it is not a session file.".into()),
        Some((_, Entry { version: Some(3), .. })) => {}
        Some((_, header)) => {
            return Err(format!("it is a version {} session, not version 3.", header.version.unwrap_or(1)));
        }
    }

    // A line that a crash tore is nobody's parent. Any other damage shows as a missing parent.
    let mut entries = HashMap::new();
    let mut last = None;
    for (line, mut entry) in lines.flatten() {
        if let Some(id) = entry.id.take() {
            last = Some((line, id.clone()));
            entries.insert(id, (line, entry));
        }
    }
    let mut messages = Vec::new();
    // Taking each entry out of the map ends a loop of parents too.
    while let Some((child_line, id)) = last {
        let (line, entry) =
            entries.remove(&id).ok_or_else(|| format!("the entry before line {child_line} is missing or damaged."))?;
        messages.extend(entry.message.filter(|_| entry.r#type == "message").map(|message| (line, message)));
        last = entry.parent_id.map(|parent| (line, parent));
    }
    messages.reverse();
    Ok(messages)
}
