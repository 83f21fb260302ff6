//! Runs one case, and gathers all that can be expected of it.

use std::fs::{self, File};
use std::process::Command;

use pinion_test_support::{Api, Reply, Sshd, World, json_lines, wait_for, without_kernel_warning};
use serde_json::{Value, json};

use crate::case::{Case, Machine, Step};
use crate::{client, expect, user};

const PINION: &str = env!("CARGO_BIN_EXE_pinion");

pub fn check(case: &Case, api: Api, machine: Machine) -> Result<(), String> {
    let mut world = World::new(env!("CARGO_TARGET_TMPDIR"));
    let sshd = (machine == Machine::Ssh).then(|| Sshd::start(&mut world));
    let steps = case.steps(&world)?;
    if steps.last().is_some_and(|step| step.expect.is_empty() && step.user.is_none()) {
        return Err("the case expects nothing".into());
    }
    for (number, mut step) in (1..).zip(steps) {
        prepare(&mut world, &step)?;
        sshd.iter().for_each(|sshd| sshd.pass_variables(&world));
        let seen = run(&world, &step, step.api.unwrap_or(api), machine)?;
        step.expect.entry("exit").or_insert(0.into());
        let problems: Vec<_> =
            step.expect.iter().filter_map(|(path, wanted)| expect::check(&world, &seen, path, wanted).err()).collect();
        if !problems.is_empty() {
            return Err(format!("in run {number}:\n{}\nstderr: {}", problems.join("\n"), seen["stderr"]));
        }
    }
    Ok(())
}

fn prepare(world: &mut World, step: &Step) -> Result<(), String> {
    let configuration = [&step.settings, &step.provider, &step.model];
    if configuration.iter().any(|part| part.is_some()) {
        let [settings, provider, model] = configuration.map(|part| part.clone().unwrap_or_default());
        world.configure(&settings, &provider, &model);
    }
    world.env.extend(step.env.clone());
    step.files.iter().for_each(|(path, content)| world.write(path, content.bytes()));
    step.before.as_ref().map(|script| shell(world, script)).transpose()?;
    Ok(())
}

fn run(world: &World, step: &Step, api: Api, machine: Machine) -> Result<Value, String> {
    let one_by_one = step.calls.iter().map(|(tool, arguments)| Reply::call(tool, arguments.clone()));
    let closing = step.replies.is_empty().then(|| Reply::say("done"));
    world.server.script(one_by_one.chain(step.replies.clone()).chain(closing));
    let earlier = world.server.received().len();

    let mut command = world.command(step.wrapper.as_ref().map_or(PINION, |_| "/bin/sh"));
    command.args(step.wrapper.iter().flat_map(|script| ["-mc", script, "sh", PINION]));
    if !step.bare {
        command.args(["--model", &format!("{}/m", api.provider())]);
        command.args((machine == Machine::Ssh).then(|| format!("--remote=box:{}", world.work.display())));
    }
    if !step.calls.is_empty() {
        command.args(["--tools", &step.calls.iter().map(|(tool, _)| tool.as_str()).collect::<Vec<_>>().join(",")]);
    }
    let usual = if step.user.is_some() || step.client.is_some() { Vec::new() } else { vec!["-p".into(), "go".into()] };
    command.args(step.args.clone().unwrap_or(usual));
    let (exit, stdout, stderr, screen) = match &step.user {
        Some(script) => user::act_out(world, command, script)
            .map(|(exit, written, screen)| (exit, written, String::new(), Some(screen)))?,
        None => {
            let (exit, stdout, stderr) = match &step.client {
                Some(script) => client::act_out(world, command, script),
                None => finish(world, command, step.stdin.as_deref()),
            }?;
            (exit, without_kernel_warning(&stdout), without_kernel_warning(&stderr), None)
        }
    };

    let all = world.server.received();
    if let Some(objection) = all.iter().find_map(|request| request.objection.as_ref()) {
        return Err(format!("the model refused a request: {objection}"));
    }
    let (session, printed) = (world.session(), client::roots(&json_lines(stdout.as_bytes())));
    let messages = |role: &str| -> Vec<_> {
        session
            .iter()
            .filter(|entry| entry["message"]["role"] == role)
            .map(|entry| with_text(&entry["message"]))
            .collect()
    };
    Ok(json!({
        "exit": exit,
        "events": printed["events"],
        "responses": printed["responses"],
        "updates": printed["updates"],
        "stdout": stdout,
        "stderr": stderr,
        "screen": screen,
        "requests": all[earlier..],
        "results": messages("toolResult"),
        "answers": messages("assistant"),
        "session": session,
        "sessions": world.session_files(),
        "after": step.after.as_ref().map(|script| shell(world, script)).transpose()?,
    }))
}

fn with_text(message: &Value) -> Value {
    let blocks = message["content"].as_array().into_iter().flatten();
    let mut message = message.clone();
    message["text"] = blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n").into();
    message
}

pub fn shell(world: &World, script: &str) -> Result<String, String> {
    let mut command = world.command("/bin/sh");
    command.env("PATH", std::env::var("PATH").unwrap()).env("PINION", PINION).args(["-ec", script]);
    match finish(world, command, None)? {
        (Some(0), stdout, _) => Ok(stdout),
        (_, stdout, stderr) => Err(format!("the script `{script}` failed: {stdout}{stderr}")),
    }
}

/// Streams go through files, so that neither a full pipe nor a child that holds one can hang the test.
fn finish(world: &World, mut command: Command, stdin: Option<&str>) -> Result<(Option<i32>, String, String), String> {
    let [input, output, errors] = ["stdin", "stdout", "stderr"].map(|name| world.home.with_file_name(name));
    fs::write(&input, stdin.unwrap_or_default()).unwrap();
    command
        .stdin(File::open(input).unwrap())
        .stdout(File::create(&output).unwrap())
        .stderr(File::create(&errors).unwrap());
    let mut child = command.spawn().unwrap();
    wait_for("the run to end", || child.try_wait().unwrap().is_some());
    let [stdout, stderr] = [output, errors].map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned());
    if stderr.contains("panicked at") {
        return Err(stderr);
    }
    Ok((child.wait().unwrap().code(), stdout, stderr))
}
