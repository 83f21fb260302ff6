//! What JavaScript asks for, and gets an answer to at once.

use std::rc::Rc;

use pinion_quickjs::Reply;
use pinion_sdk::concurrent::inference;
use pinion_sdk::fs::{self, Alteration, FileKind};
use pinion_sdk::log::{Level, log};
use pinion_sdk::service::{self, Group, OfferedCommand, OfferedTool};
use pinion_sdk::session::{self, Delivery};
use pinion_sdk::{model, random, script, state, tools, ui};
use serde::Deserialize;
use serde_json::{Value, json};
use unicode_segmentation::UnicodeSegmentation;

use crate::fault::Fault;
use crate::json::{self, items, optional, parsed, text, texts};
use crate::realm::Realm;
use crate::waits::{self, Wait};

fn unfit(cause: impl ToString) -> Fault {
    Fault("EINVAL", format!("Invalid argument: {}.", cause.to_string()))
}

/// `request` is a list of a name and its arguments. The reply is JSON, or bytes.
pub fn answer(realm: &Rc<Realm>, request: &str, bytes: Vec<u8>) -> Result<Reply, Fault> {
    let request: Value = serde_json::from_str(request).map_err(unfit)?;
    let (name, first, second) = (request[0].as_str().unwrap_or_default(), &request[1], &request[2]);
    let (word, id) = (first.as_str().unwrap_or_default(), first.as_u64().unwrap_or_default());
    let value = match name {
        "read" => return Ok(Reply::Bytes(fs::read(word)?)),
        "encode" => return Ok(Reply::Bytes(word.into())),
        "decode" => return Ok(Reply::Text(String::from_utf8_lossy(&bytes).into())),
        "entries" => return Ok(Reply::Text(format!("[{}]", session::lines(*first == true)?.join(",")))),
        "source" => return Ok(Reply::Text(realm.modules.take(word).map_err(unfit)?.text)),
        "code" => return Ok(Reply::Text(realm.modules.code(word, *second == true).map_err(unfit)?)),
        "find" => json!(realm.watchdog.paused(|| realm.modules.find(&texts(first), *second == true))?),
        "excerpts" => json!(realm.watchdog.paused(|| realm.modules.excerpts(word, &texts(second)))),
        "hash" => json!(realm.modules.hash(word)),
        "useNode" => json!(realm.use_node()),
        "requestExpected" => json!(realm.watchdog.paused(script::request_expected)?),
        "request" => json!(realm.watchdog.paused(|| script::request(word))?),
        "variable" => json!(realm.watchdog.paused(|| script::variable(word))?),
        "run" => {
            let (ending, output) = realm.watchdog.paused(|| waits::run_to_end(first, &bytes))?;
            return Ok(Reply::Bytes([ending.to_string().into_bytes(), vec![b'\n'], output].concat()));
        }
        "begin" => json!(realm.begin(id, Wait::deserialize(second).map_err(unfit)?, bytes)),
        "end" => json!(realm.end(id)),
        "signal" => json!(realm.handles.signal(id, *second == true)),
        "draw" => json!(realm.handles.draw(id, &texts(second))),
        "editor" => json!(realm.handles.change_editor(id, second)?),
        "update" | "finish" => json!(realm.respond(id, json::output(second), name == "finish")),
        "fail" => json!(realm.fail(word.into())),
        "write" => json!(fs::write(word, &bytes)?),
        "append" => json!(fs::alter(word, &Alteration::Append(bytes))?),
        _ => with_json(name, first, second)?,
    };
    Ok(Reply::Text(value.to_string()))
}

fn with_json(name: &str, first: &Value, second: &Value) -> Result<Value, Fault> {
    let word = first.as_str().unwrap_or_default();
    let kind_of = |kind| match kind {
        FileKind::File => "file",
        FileKind::Directory => "directory",
        FileKind::Other => "other",
    };
    let delivery = second.as_str().map(|how| if how == "followUp" { Delivery::FollowUp } else { Delivery::Steer });
    let described = |model: model::ModelInfo| parsed(&model.extra.unwrap_or_default());
    Ok(match name {
        "about" => {
            let script::Info { name, path, root, home, temp_dir, agent_dir, os, arch } =
                script::describe().ok_or_else(|| unfit("no file was specified"))?;
            let mode = if ui::is_terminal() { "tui" } else if ui::is_interactive() { "rpc" } else { "print" };
            json!({"name": name, "path": path, "root": root, "home": home, "tempDir": temp_dir, "agentDir": agent_dir,
                "os": os, "arch": arch, "cwd": fs::workspace(), "mode": mode, "privateFolder": script::private_folder()?})
        }
        "variables" => json!(script::variables()),
        "expect" => json!(script::expect(&texts(first))?),
        "holds" => json!(script::holds(word)),
        "recall" => script::recall(word).map_or(Value::Null, |kept| parsed(&String::from_utf8_lossy(&kept))),
        "keep" => json!(script::keep(word, second.to_string().as_bytes())),
        "setting" => json!(state::setting::<Value>(word)?),
        "stored" => json!(state::get::<Value>(word)?),
        "store" if second.is_null() => json!(state::remove(word)?),
        "store" => json!(state::set(word, second)?),
        "book" => json!(inference::book(word, &second.to_string())?),
        "flag" => json!(state::flag(word)),
        "random" => json!(random::next_u64() as u32),
        "log" => json!(log(if *second == true { Level::Warning } else { Level::Debug }, word)),
        "graphemes" => Value::from_iter(word.graphemes(true)),
        "words" => Value::from_iter(word.split_word_bounds()),

        "stat" => {
            let found = fs::stat(word)?;
            json!({"kind": kind_of(found.kind), "size": found.size, "mtimeMs": found.modified_ms})
        }
        "list" => Value::from_iter(fs::read_dir(word)?.into_iter().map(|it| json!({"name": it.path, "kind": kind_of(it.kind)}))),
        "realPath" => json!(fs::real_path(word)?),
        "makeDir" => json!(fs::alter(word, &Alteration::MakeDir)?),
        "remove" => json!(fs::alter(word, &Alteration::Remove)?),

        "publish" => json!(service::publish(&group(first))?),
        "ready" => json!(service::ready()),
        "show" => json!(ui::show(&json::display(word, second))),
        "size" => json!(ui::terminal_size().map(|size| json!({"columns": size.columns, "rows": size.rows}))),

        "session" => {
            let info = session::describe()?;
            json!({"id": info.id, "name": info.name, "leaf": info.leaf, "isRunning": info.is_running,
                "tokens": info.context_tokens, "more": parsed(&info.extra.unwrap_or_default())})
        }
        "systemPrompt" => json!(session::system_prompt()?),
        "commands" => Value::from_iter(session::commands()?.iter().map(|json| parsed(json))),
        "appendEntry" => json!(session::append(word, second)?),
        "setName" => json!(session::set_name(word)?),
        "setLabel" => json!(session::set_label(word, second.as_str())?),
        "send" => json!(session::send(&json::content(first), delivery.unwrap_or(Delivery::Steer))?),
        "post" => json!(session::post(&first.to_string(), delivery)?),
        "broadcast" => json!(session::broadcast(word, &second.to_string())?),
        "abort" => json!(session::abort()?),

        "model" => described(model::current()?),
        "models" => Value::from_iter(model::available()?.into_iter().map(described)),
        "select" => json!(model::select(word)?),
        "tools" => Value::from_iter(tools::available()?.iter().map(|it| {
            json!({"tool": json::of_definition(&it.definition), "isHidden": it.is_hidden, "isDeferred": it.is_deferred})
        })),
        "builtIns" => Value::from_iter(tools::built_ins()?.iter().map(|it| {
            json!({"tool": json::of_definition(&it.definition), "summary": it.summary, "queueBy": it.queue_by, "isSpare": it.is_spare})
        })),
        "load" => json!(tools::load(&texts(first))?),
        "hide" => json!(tools::set_hidden(word, *second == true)?),
        _ => return Err(unfit(name)),
    })
}

fn group(fields: &Value) -> Group {
    let tool = |tool: &Value| OfferedTool {
        definition: json::definition(tool),
        is_deferred: tool["isDeferred"] == true,
        summary: optional(&tool["summary"]),
        queue_by: optional(&tool["queueBy"]),
        extra: None,
    };
    let command = |command: &Value| OfferedCommand {
        name: text(&command["name"]),
        description: text(&command["description"]),
        shortcut: optional(&command["shortcut"]),
    };
    Group {
        name: text(&fields["name"]),
        description: String::new(),
        instructions: String::new(),
        tools: items(&fields["tools"]).map(tool).collect(),
        commands: items(&fields["commands"]).map(command).collect(),
        needs: texts(&fields["needs"]),
        hears: texts(&fields["hears"]),
        additions: Some(fields["additions"].to_string()),
        is_loading: false,
    }
}
