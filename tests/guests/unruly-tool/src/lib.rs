//! A tool that does whatever a test asks, well or badly.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use pinion_sdk::tool::{Call, Failure, Output, Result, Tool};
use pinion_sdk::{Image, clock, fs, http, log, process};

#[derive(serde::Deserialize)]
struct Act {
    act: String,
    #[serde(default)]
    on: String,
}

impl Tool for Act {
    fn run(self, call: &Call) -> Result<Output> {
        let on = self.on.as_str();
        let everything = || fs::Scope { root: on.into(), glob: None, limit: 100 };
        let text = match self.act.as_str() {
            "echo" => on.into(),
            "panic" => panic!("asked to {}", self.act),
            "abort" => std::process::abort(),
            "recurse" => recurse().to_string(),
            "spin" => forever(|| ()),
            "spin-on-imports" => forever(clock::unix_ms),
            "spin-on-waits" => forever(|| fs::stat(".")),
            "spin-on-progress" => forever(|| call.progress(Output::text("more"))),
            "eat-memory" => forever(|| std::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20)))),
            "eat-handles" => forever(|| std::mem::forget(fs::open(on))),
            "flood-text" => "x".repeat(2 << 20),
            "flood-log" => (0..1000).map(|_| log::log(log::Level::Warning, "again")).count().to_string(),
            "bad-image" => {
                return Ok(Output::text("").with_image(Image { mime_type: "text/html".into(), data: String::new() }));
            }
            "sleep" => {
                clock::sleep(on.parse().map_err(Failure::new)?);
                "rested".into()
            }
            "work-and-rest" => {
                for _ in 0..50 {
                    let start = clock::monotonic_ms();
                    while clock::monotonic_ms() < start + 10 {}
                    clock::sleep(20);
                }
                "rested".into()
            }
            "read" => String::from_utf8_lossy(&fs::read(on)?).into(),
            "stat" => fs::stat(on)?.size.to_string(),
            "list" => fs::read_dir(on)?.len().to_string(),
            "walk" => fs::walk(&everything())?.entries.len().to_string(),
            "search" => {
                let pattern = fs::Pattern {
                    text: ".".into(),
                    literal: false,
                    ignore_case: false,
                    context: 0,
                    max_line_chars: 80,
                };
                fs::search(&everything(), &pattern)?.lines.into_iter().map(|line| line.text).collect()
            }
            "write" => fs::write(on, b"written").map(|()| "written".into())?,
            "temp" => fs::create_temp(on)?.path(),
            "run" => run(on, Vec::new())?,
            "run-with-path" => run(on, vec![("PATH".into(), ".".into())])?,
            "fetch" => fetch(on, Vec::new())?,
            "fetch-as-other-host" => fetch(on, vec![("Host".into(), "other.example".into())])?,
            "setting" => format!("{:?}", pinion_sdk::state::setting::<String>(on)?),
            other => return Err(Failure::new(format!("no act {other}"))),
        };
        Ok(Output::text(text))
    }
}

fn forever<T>(mut step: impl FnMut() -> T) -> ! {
    loop {
        black_box(step());
    }
}

/// Its frames take none of its own memory, so it is the host's stack that runs out.
fn recurse() -> u64 {
    static DEPTH: AtomicU64 = AtomicU64::new(0);
    if DEPTH.fetch_add(1, Ordering::SeqCst) < u64::MAX {
        recurse();
    }
    DEPTH.fetch_sub(1, Ordering::SeqCst)
}

/// Feeds the program a line, and returns both of its streams and its exit code.
fn run(program: &str, env: Vec<(String, String)>) -> Result<String> {
    let command = process::Command {
        program: program.into(),
        args: Vec::new(),
        env,
        cwd: None,
        pipe_stdin: true,
        merge_stderr: false,
    };
    let child = process::spawn(&command)?;
    child.write(b"echo out; echo err >&2; exit 3\n")?;
    child.close_stdin();
    let (mut stdout, mut stderr, mut code) = (Vec::new(), Vec::new(), None);
    loop {
        match child.next(None) {
            process::Event::Stdout(data) => stdout.extend(data),
            process::Event::Stderr(data) => stderr.extend(data),
            process::Event::Exited(exit) => code = Some(exit),
            process::Event::Finished | process::Event::Idle => break,
        }
    }
    Ok(format!("{:?} {:?} {code:?}", String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr)))
}

fn fetch(url: &str, headers: Vec<(String, String)>) -> Result<String> {
    let response = http::send(&http::Request { method: "GET".into(), url: url.into(), headers, body: Vec::new() })?;
    Ok(format!("{} {}", response.status, String::from_utf8_lossy(&response.body.read()?)))
}

// Tests rewrite the capabilities in place, which is what the padding is for.
pinion_sdk::plugin! {
    manifest: r#"{
        "name": "unruly",
        "version": "1.0.0",
        "capabilities": {                                                                                          },
        "settings": ["unruly.listed"],
        "tools": [{"name": "act", "description": "Acts.", "parameters": {"type": "object"}}]
    }"#,
    tool: Act,
}
