//! A plugin that is built against a frozen copy of contract 1.0.0, with no SDK. Every later pinion has to run it.
#![allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]
#![cfg(target_family = "wasm")]

use exports::pinion::plugin::{hooks, tool};
use pinion::plugin::progress::Progress;
use pinion::plugin::types::{Content, Error, ToolOutput};
use pinion::plugin::{fs, process, session, state};

wit_bindgen::generate!({
    path: "contract.wit",
    inline: "package test:released; world both {
        include pinion:plugin/tool-plugin@1.0.0;
        export pinion:plugin/hooks@1.0.0;
    }",
    world: "test:released/both",
    async: false,
    generate_all,
});

const MANIFEST: &[u8] = include_bytes!("../plugin.json");

#[unsafe(link_section = "pinion:manifest")]
#[used]
static SECTION: [u8; MANIFEST.len()] = *MANIFEST.first_chunk().unwrap();

struct Released;

fn look_around() -> Result<String, Error> {
    let (program, args) = ("echo".into(), vec!["ran".into()]);
    let child = process::spawn(&process::Command {
        program,
        args,
        env: Vec::new(),
        cwd: None,
        pipe_stdin: false,
        merge_stderr: true,
    })?;
    let printed = std::iter::repeat_with(|| child.next(None)).find_map(|event| match event {
        process::Event::Stdout(bytes) => Some(bytes),
        process::Event::Finished => Some(Vec::new()),
        _ => None,
    });
    let runs = state::get("key")?.and_then(|runs| runs.parse().ok()).unwrap_or(0) + 1;
    state::set("key", Some(&runs.to_string()))?;
    let [file, printed] =
        [fs::read("note.txt")?, printed.unwrap_or_default()].map(|it| String::from_utf8_lossy(&it).trim().to_owned());
    Ok(format!("{file} {printed} {runs} {}", session::describe()?.lane))
}

impl tool::Guest for Released {
    fn run(call: tool::Call, _: Progress) -> ToolOutput {
        let text = format!("{} {}", call.arguments, look_around().unwrap_or_else(|error| error.message));
        ToolOutput { content: vec![Content::Text(text)], details: None, view: None, is_error: false }
    }
}

impl hooks::Guest for Released {
    fn handle(event: hooks::Event) -> Result<hooks::Answer, String> {
        Ok(match event {
            hooks::Event::ToolCall(call) if call.name == "released" => {
                hooks::Answer::Arguments(r#"{"hooked":true}"#.into())
            }
            _ => hooks::Answer::Pass,
        })
    }
}

export!(Released);
