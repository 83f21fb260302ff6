//! `pinion plugin new` and `build`, with the real toolchains. Each template is built, and then used.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use pinion_test_support::{Reply, World};
use serde_json::{Value, json};

const PINION: &str = env!("CARGO_BIN_EXE_pinion");
const KINDS: [&str; 4] = ["tool", "provider", "compaction", "hooks"];

static GUEST_TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/guest-tools");
    let done = Command::new(script).stderr(Stdio::inherit()).output().unwrap();
    assert!(done.status.success(), "scripts/guest-tools failed");
    String::from_utf8(done.stdout).unwrap().trim().into()
});

fn world() -> World {
    World::new(env!("CARGO_TARGET_TMPDIR"))
}

/// All that it printed.
#[track_caller]
fn finish(command: &mut Command, exit: i32) -> String {
    let done = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert_eq!(done.status.code(), Some(exit), "{command:?}\n{printed}");
    printed
}

#[track_caller]
fn pinion(world: &World, args: &[&str], exit: i32) -> String {
    finish(world.command(PINION).args(args), exit)
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

/// With the real environment, which holds the toolchains. All Rust plugins share their compiled dependencies.
fn toolchain(program: &str, project: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(project).env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/authoring"));
    // Optimising the SDK and each template would take a minute.
    command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    command
}

#[track_caller]
fn build(project: &Path, exit: i32) -> String {
    finish(toolchain(PINION, project).args(["plugin", "build"]), exit)
}

/// Returns the number of the line that it changed.
fn edit(file: &Path, old: &str, new: &str) -> usize {
    let text = fs::read_to_string(file).unwrap();
    fs::write(file, text.replacen(old, new, 1)).unwrap();
    text.lines().position(|line| line.contains(old)).unwrap() + 1
}

/// Uses the plugin `name`, which holds the template of `kind`, with no grant beyond `-e`.
fn assert_works(world: &World, name: &str, kind: &str) {
    let file = format!("{name}/{name}.wasm");
    let converse = |script: Vec<Reply>| {
        world.server.script(script.into_iter().chain([Reply::say("done")]));
        pinion(world, &["-e", &file, "--model", "chat/m", "-p", "Port the parser."], 0);
        world.server.received().pop().unwrap().raw
    };
    let bash = |command| Reply::call("bash", json!({"command": command}));
    match kind {
        "tool" => {
            assert_eq!(pinion(world, &["plugin", "call", &file, name, r#"{"name": "Ada"}"#], 0), "Hello, Ada!\n");
            assert_has(&converse(vec![Reply::call(name, json!({"name": "Zoë"}))]), "Hello, Zoë!");
        }
        "provider" => {
            let model = format!("{name}/echo");
            let arguments = ["-e", &file, "--grant", "provider", "--model", &model, "-p", "hello"];
            assert_eq!(pinion(world, &arguments, 0), "You said: hello\n");
        }
        "compaction" => {
            let settings = json!({"compaction": {"strategy": name, "keepRecentTokens": 100}});
            world.configure(&settings, &json!({}), &json!({}));
            let sent =
                converse(vec![bash("seq 10001 10900"), Reply { input_tokens: Some(190_000), ..bash("echo kept") }]);
            ["Port the parser.", "Earlier messages were removed.", "echo kept"]
                .iter()
                .for_each(|text| assert_has(&sent, text));
            assert!(!sent.contains("10450"));
            world.configure(&json!({}), &json!({}), &json!({}));
        }
        _ => {
            world.write(".env", "the-secret");
            world.write("a.txt", "alpha");
            let sent = converse([".env", "a.txt"].map(|path| Reply::call("read", json!({"path": path}))).into());
            [".env contains secrets.", "alpha"].iter().for_each(|text| assert_has(&sent, text));
            assert!(!sent.contains("the-secret"));
        }
    }
}

#[test]
fn every_rust_template_passes_its_test_and_works() {
    let world = world();
    // A workspace above must not claim the plugins.
    world.write("Cargo.toml", "[workspace]\n");
    for kind in KINDS {
        let name = format!("my-{kind}");
        let project = world.path(&name);
        pinion(&world, &["plugin", "new", &name, "--kind", kind], 0);
        // The SDK is the same in each, and slow to compile.
        edit(&project.join("Cargo.toml"), r#"path = "sdk""#, r#"path = "../my-tool/sdk""#);
        let printed = build(&project, 0);
        assert!(!printed.contains("warning"), "{printed}");
        let mut test = toolchain(env!("CARGO"), &project);
        assert_has(&finish(test.args(["test", "--release", "--config", "profile.release.lto=false"]), 0), "1 passed");
        assert_works(&world, &name, kind);
    }

    let (project, source, built) = (world.path("my-tool"), world.path("my-tool/src/lib.rs"), "my-tool/my-tool.wasm");
    let line =
        edit(&source, "Ok(Output::text(format!", r#"assert!(self.name != "Bob", "not Bob"); Ok(Output::text(format!"#);
    build(&project, 0);
    let printed = pinion(&world, &["plugin", "call", built, "my-tool", r#"{"name": "Bob"}"#], 1);
    assert_has(&printed, &format!("not Bob (src/lib.rs:{line}:"));

    let before = fs::read(world.path(built)).unwrap();
    edit(&project.join("plugin.json"), r#""capabilities": {}"#, r#""capabilities": {"net": true}"#);
    assert_has(&build(&project, 1), "unknown field `net`");
    edit(&source, "self.name", "self.nam");
    assert_has(&build(&project, 1), "no field `nam`");
    assert!(fs::read(world.path(built)).unwrap() == before, "a failed build must leave the last good one");
}

struct ScriptLanguage {
    name: &'static str,
    ending: &'static str,
    installed_in: &'static str,
    /// An `app` that passes on what the modules `my_KIND` export.
    app: fn(&str) -> String,
    /// A text of the tool's template, and one that throws for the name Bob.
    throw: (&'static str, &'static str),
    thrown: &'static str,
}

/// One plugin holds all kinds, because a test build of pinion is slow to compile an interpreter.
fn assert_templates_work(language: ScriptLanguage) {
    let ScriptLanguage { ending, installed_in, .. } = language;
    let world = world();
    let project = world.path("all");
    let (mut manifest, mut app) = (serde_json::Map::new(), String::new());
    fs::create_dir(&project).unwrap();
    for kind in KINDS {
        let parent = world.path(kind);
        fs::create_dir(&parent).unwrap();
        let new = ["plugin", "new", "all", "--kind", kind, "--lang", language.name];
        finish(world.command(PINION).current_dir(&parent).args(new), 0);
        finish(Command::new("cp").arg("-R").arg(parent.join("all")).arg(&world.work), 0);
        fs::rename(project.join(format!("app.{ending}")), project.join(format!("my_{kind}.{ending}"))).unwrap();
        let own: Value = serde_json::from_slice(&fs::read(project.join("plugin.json")).unwrap()).unwrap();
        manifest.extend(own.as_object().unwrap().clone());
        app += &(language.app)(kind);
    }
    world.write("all/plugin.json", Value::from(manifest).to_string());
    world.write(&format!("all/app.{ending}"), app);
    edit(&project.join("wit/plugin.wit"), "export hooks;", &KINDS.map(|kind| format!("export {kind};")).concat());
    let line = edit(&project.join(format!("my_tool.{ending}")), language.throw.0, language.throw.1);
    symlink(GUEST_TOOLS.join(installed_in), project.join(installed_in)).unwrap();
    build(&project, 0);

    KINDS.into_iter().for_each(|kind| assert_works(&world, "all", kind));
    let printed = pinion(&world, &["plugin", "call", "all/all.wasm", "all", r#"{"name": "Bob"}"#], 1);
    assert_has(&printed, &format!("{} (my_tool.{ending}:{line}", language.thrown));
}

#[test]
fn every_python_template_works() {
    assert_templates_work(ScriptLanguage {
        name: "python",
        ending: "py",
        installed_in: ".venv",
        app: |kind| format!("from my_{kind} import *\n"),
        throw: ("greeting = ", r#"assert name != "Bob", "not Bob"; greeting = "#),
        thrown: "AssertionError: not Bob",
    });
}

#[test]
fn every_javascript_template_works() {
    assert_templates_work(ScriptLanguage {
        name: "js",
        ending: "js",
        installed_in: "node_modules",
        app: |kind| format!("export * from './my_{kind}.js';\n"),
        throw: ("return {", r#"if (name === "Bob") throw new RangeError("not Bob"); return {"#),
        thrown: "RangeError: not Bob",
    });
}

#[test]
fn new_refuses_a_name_that_is_taken_or_no_name() {
    let world = world();
    world.write("greet/plugin.json", "mine");
    assert_has(&pinion(&world, &["plugin", "new", "greet"], 1), "greet already exists");
    assert_eq!(fs::read(world.path("greet/plugin.json")).unwrap(), b"mine");
    for name in ["../up", "two words", "2fast", ""] {
        assert_has(&pinion(&world, &["plugin", "new", name], 2), "start with a letter");
    }
}

#[test]
fn build_says_what_is_missing_and_how_to_get_it() {
    let mut world = world();
    world.env.insert("PATH".into(), world.path("~/bin").display().to_string());
    assert_has(&pinion(&world, &["plugin", "build"], 1), "pinion plugin new NAME");
    for (language, remedy) in
        [("rust", "rustup.rs"), ("python", "pip install -r requirements.txt"), ("js", "npm install")]
    {
        pinion(&world, &["plugin", "new", language, "--lang", language], 0);
        assert_has(&pinion(&world, &["plugin", "build", language], 1), remedy);
    }

    let program = |world: &World, path: &str, target: &str| {
        fs::create_dir_all(world.path(path).parent().unwrap()).unwrap();
        symlink(target, world.path(path)).unwrap();
    };
    program(&world, "~/bin/rustc", "/bin/echo");
    assert_has(&pinion(&world, &["plugin", "build", "rust"], 1), "not installed. Run: rustup target add");

    // This cargo succeeds and builds nothing, which shows that it was found.
    let toolchain = "~/real-home/.cache/pinion-toolchain/rust-1.96";
    program(&world, &format!("{toolchain}/bin/cargo"), "/bin/echo");
    world.write(&format!("{toolchain}/lib/rustlib/wasm32-unknown-unknown/lib"), "");
    world.env.insert("CARGO_HOME".into(), world.path("~/real-home/.cargo").display().to_string());
    assert_has(&pinion(&world, &["plugin", "build", "rust"], 1), "cargo did not produce a .wasm file");
}
