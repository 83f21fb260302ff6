//! What JavaScript asks for, and gets a promise of.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use pinion_sdk::clock::monotonic_ms;
use pinion_sdk::concurrent::http::{self, Body};
use pinion_sdk::concurrent::process::{self, Child, Event};
use pinion_sdk::concurrent::session::{self, Step};
use pinion_sdk::concurrent::ui::{self, Dialog, Surface, SurfaceEvent};
use pinion_sdk::concurrent::{editor, inference, sleep, tools, tree};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::fault::Fault;
use crate::json::{self, optional, parsed, text, texts};

const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// What one of these opens is known by the id of that wait.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Wait {
    Sleep {
        ms: u64,
    },
    Spawn {
        command: Value,
    },
    /// The next event of a command, a surface or a model's answer, or the next bytes of a response.
    Next {
        of: u64,
    },
    Write {
        of: u64,
        is_last: bool,
    },
    Fetch {
        method: String,
        url: String,
        headers: Vec<(String, String)>,
        /// The provider whose key the host is to add.
        provider: Option<String>,
    },
    Ask {
        title: String,
        form: String,
        value: Value,
        timeout_ms: Option<u64>,
    },
    Surface {
        title: String,
    },
    Editor {},
    Tool {
        name: String,
        input: Value,
    },
    Stream {
        query: Value,
    },
    Navigate {
        entry: String,
        summary: Option<String>,
    },
    Step {
        name: String,
        text: Option<String>,
    },
}

enum Handle {
    Child(Child),
    Body(Body),
    Answer(inference::Answer),
    Surface(Surface),
    Editor(editor::Link),
}

#[derive(Default)]
pub struct Handles(RefCell<HashMap<u64, Rc<Handle>>>);

impl Handles {
    fn get(&self, id: u64) -> Option<Rc<Handle>> {
        self.0.borrow().get(&id).cloned()
    }

    fn open(&self, id: u64, handle: Handle) {
        self.0.borrow_mut().insert(id, handle.into());
    }

    /// Returns whether there was one.
    pub fn close(&self, id: u64) -> bool {
        self.0.borrow_mut().remove(&id).is_some()
    }

    pub fn signal(&self, id: u64, is_kill: bool) {
        if let Some(Handle::Child(child)) = self.get(id).as_deref() {
            if is_kill { child.kill() } else { child.terminate() }
        }
    }

    pub fn change_editor(&self, id: u64, change: &Value) -> Result<(), Fault> {
        match self.get(id).as_deref() {
            Some(Handle::Editor(link)) => Ok(link.send(&json::editor_change(change))?),
            _ => Ok(()),
        }
    }

    pub fn draw(&self, id: u64, lines: &[String]) {
        if let Some(Handle::Surface(surface)) = self.get(id).as_deref() {
            surface.draw(lines);
        }
    }
}

macro_rules! command {
    ($kind:path, $fields:expr) => {{
        use $kind as Command;
        Command {
            program: text(&$fields["program"]),
            args: texts(&$fields["args"]),
            env: json::pairs(&$fields["env"]),
            cwd: optional(&$fields["cwd"]),
            pipe_stdin: $fields["hasInput"] == true,
            merge_stderr: false,
        }
    }};
}

pub async fn run(handles: &Handles, id: u64, wait: Wait, bytes: Vec<u8>) -> Result<(Value, Option<Vec<u8>>), Fault> {
    let value = match wait {
        Wait::Sleep { ms } => json!(sleep(ms).await),
        Wait::Spawn { command } => {
            json!(handles.open(id, Handle::Child(process::spawn(command!(process::Command, command)).await?)))
        }
        Wait::Next { of } => return next(handles.get(of).as_deref()).await,
        Wait::Write { of, is_last } => match handles.get(of).as_deref() {
            Some(Handle::Child(child)) if is_last => json!(child.close_stdin().await),
            Some(Handle::Child(child)) => json!(child.write(bytes).await?),
            _ => Value::Null,
        },
        Wait::Fetch { method, url, headers, provider } => {
            let request = http::Request { method, url, headers, body: bytes };
            let response = match provider {
                Some(provider) => inference::send_with_key(provider, request).await,
                None => http::send_once(request).await,
            }?;
            handles.open(id, Handle::Body(response.body));
            json!({"status": response.status, "headers": response.headers})
        }
        Wait::Ask { title, form, value, timeout_ms } => {
            json!(ui::ask(Dialog { title, form: json::form(&form, &value), timeout_ms }).await)
        }
        Wait::Surface { title } => {
            json!(ui::open_surface(title).await.map(|surface| handles.open(id, Handle::Surface(surface))).is_some())
        }
        Wait::Editor {} => json!(editor::open().map(|link| handles.open(id, Handle::Editor(link))).is_some()),
        Wait::Tool { name, input } => json::of_output(&tools::call(&name, &input).await?),
        Wait::Stream { query } => json!(handles.open(id, Handle::Answer(inference::start(&json::query(&query))?))),
        Wait::Navigate { entry, summary } => json!(tree::navigate(entry, summary).await?),
        Wait::Step { name, text } => parsed(&session::take(step(&name, text)).await?),
    };
    Ok((value, None))
}

fn step(name: &str, text: Option<String>) -> Step {
    match name {
        "reload" => Step::Reload,
        "compact" => Step::Compact(text),
        "quit" => Step::Quit,
        "new" => Step::NewSession,
        "fork" => Step::Fork(text.unwrap_or_default()),
        "open" => Step::Open(text.unwrap_or_default()),
        "enter" => Step::Enter(text.unwrap_or_default()),
        _ => Step::AwaitIdle,
    }
}

async fn next(handle: Option<&Handle>) -> Result<(Value, Option<Vec<u8>>), Fault> {
    Ok(match handle {
        Some(Handle::Body(body)) => (Value::Null, Some(body.read().await?)),
        Some(Handle::Answer(answer)) => (answer.next().await?.iter().map(|event| parsed(event)).collect(), None),
        Some(Handle::Child(child)) => match child.next(None).await {
            Event::Stdout(bytes) => ("stdout".into(), Some(bytes)),
            Event::Stderr(bytes) => ("stderr".into(), Some(bytes)),
            Event::Exited(code) => (code.into(), None),
            Event::Finished | Event::Idle => (Value::Null, None),
        },
        Some(Handle::Surface(surface)) => match surface.next(None).await {
            SurfaceEvent::Resized(size) => (json!({"columns": size.columns, "rows": size.rows}), None),
            SurfaceEvent::Key(key) => (json!({"key": key.name, "text": key.text}), None),
            SurfaceEvent::Paste(text) => (json!({"paste": text}), None),
            SurfaceEvent::Closed | SurfaceEvent::Idle => (Value::Null, None),
        },
        Some(Handle::Editor(link)) => (link.next().await.map_or(Value::Null, json::of_editor_event), None),
        None => (Value::Null, None),
    })
}

/// Runs a command for `execSync` and its like. Returns how it ended, and its stdout followed by its stderr.
pub fn run_to_end(fields: &Value, input: &[u8]) -> Result<(Value, Vec<u8>), Fault> {
    use pinion_sdk::process::{Event, spawn};
    /// A process that it left behind can hold its pipes open.
    const AFTER_EXIT_MS: u64 = 100;
    let child = spawn(&command!(pinion_sdk::process::Command, fields))?;
    if !input.is_empty() {
        _ = child.write(input);
    }
    child.close_stdin();
    let deadline = fields["timeoutMs"].as_u64().map(|ms| monotonic_ms() + ms);
    let (mut stdout, mut stderr, mut code) = (Vec::new(), Vec::new(), None);
    loop {
        let left = deadline.map(|deadline| deadline.saturating_sub(monotonic_ms()));
        match child.next(code.map(|_| AFTER_EXIT_MS).or(left)) {
            _ if stdout.len() + stderr.len() > MAX_OUTPUT_BYTES => {
                return Err(Fault("ENOBUFS", format!("The command wrote more than {} MiB.", MAX_OUTPUT_BYTES >> 20)));
            }
            Event::Stdout(bytes) if left != Some(0) => stdout.extend(bytes),
            Event::Stderr(bytes) if left != Some(0) => stderr.extend(bytes),
            Event::Exited(exited) => code = Some(exited),
            _ => return Ok((json!({"code": code, "stdoutBytes": stdout.len()}), [stdout, stderr].concat())),
        }
    }
}
