//! `pinion demo`: the replay provider fixes a sample project, with the real tools in the real sandbox.

use std::fs;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use pinion::types::{Event, Message, text_of};
use pinion::{Notice, Options, ResourceChoice, SessionChoice};
use pinion_console::{print_line, report, signals};
use pinion_headless::{Prompt, Run};

const PROMPT: &str = "Fix the failing test.";
const FILES: [(&str, &str); 3] = [
    ("session.jsonl", include_str!("../../demo/session.jsonl")),
    ("project/median.sh", include_str!("../../demo/project/median.sh")),
    ("project/test.sh", include_str!("../../demo/project/test.sh")),
];

pub async fn run() -> Result<ExitCode> {
    let root = tempfile::Builder::new().prefix("pinion-demo-").tempdir().context("Cannot create a temp folder")?.keep();
    let project = root.join("project");
    fs::create_dir(&project)?;
    for (name, content) in FILES {
        fs::write(root.join(name), content)?;
    }
    let run = Run::open(Options {
        // The user's own settings could take away a tool that the replay calls.
        agent_dir: Some(root.join("agent")),
        session: SessionChoice::Unsaved,
        model: Some(format!("replay/{}", root.join("session.jsonl").display())),
        instruction_files: false,
        skills: ResourceChoice { discover: false, paths: Vec::new() },
        notices: Arc::new(|notice| {
            if let Notice::Warning(text) = notice {
                report(&text);
            }
        }),
        ..Options::new(&project)
    })?;

    say(&format!(
        "This is a replay. No model is called: its replies were written in advance.\n\
         The tools run for real, in the sandbox, on a sample project in {}\n\n> {PROMPT}",
        project.display()
    ));
    let last_call_passed = Arc::new(AtomicBool::new(false));
    let passed = last_call_passed.clone();
    let listener = Arc::new(move |events: &[Event]| {
        for event in events {
            if let Event::ToolExecutionEnd { is_error, .. } = event {
                passed.store(!is_error, Ordering::Relaxed);
            }
            describe(event).into_iter().for_each(|text| say(&text));
        }
    });
    let outcome = match run.finish(vec![Prompt::text(PROMPT)], listener, &signals::listen()?).await? {
        ControlFlow::Continue(series) => series.last,
        ControlFlow::Break(code) => return Ok(code),
    };
    // A replay says the same whatever happens, so only the last run of the tests counts.
    let failure = outcome.as_ref().and_then(|outcome| outcome.reply().error_message.as_deref());
    let reason = failure.unwrap_or("See the tools' results above.");
    ensure!(last_call_passed.load(Ordering::Relaxed), "The replay did not fix the sample project. {reason}");
    say("\nThat was a replay. For a real model, set ANTHROPIC_API_KEY or OPENAI_API_KEY, and in your project run:\n  \
         pinion -p \"fix the failing test\"");
    Ok(ExitCode::SUCCESS)
}

fn describe(event: &Event) -> Option<String> {
    match event {
        Event::MessageEnd { message } if let Message::Assistant(reply) = &**message => {
            Some(format!("\n{}", reply.text()))
        }
        Event::ToolExecutionStart { call, args } => {
            Some(format!("  {} {}", call.tool_name, pinion::types::subject(args)?.1))
        }
        Event::ToolExecutionEnd { result, .. } => {
            let diff = result.details.as_ref().and_then(|details| details["diff"].as_str());
            let text = diff.map_or_else(|| text_of(&result.content), str::to_owned);
            Some(text.lines().map(|line| format!("  | {line}")).collect::<Vec<_>>().join("\n"))
        }
        _ => None,
    }
}

fn say(text: &str) {
    _ = print_line(text);
}
