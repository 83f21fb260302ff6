//! Starts an entry's program, in a sandbox of its own and with an environment of its own.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use pinion_agent::async_trait;
use pinion_runtime::backend::{Control, Process};
use pinion_sandbox::{Command, Launcher, Policy};

use super::entry::{Author, Entry, Target};
use crate::files::read_text;
use crate::loadout::Loadout;
use crate::{Error, Notice, Options, Variables, confinement};

/// What any program needs, and what `npx` and `uvx` need to reach their registries. Secrets are not among them.
const INHERITED: [&str; 15] = [
    "HOME",
    "LANG",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
    "XDG_CACHE_HOME",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];
const INHERITED_PREFIXES: [&str; 5] = ["LC_", "SSL_CERT_", "NPM_CONFIG_", "UV_", "PIP_"];

fn is_inherited(name: &str) -> bool {
    INHERITED.contains(&name) || INHERITED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// `readable` are the variables that the entry's values may name, and `confined` those that any command gets.
/// An error is the end of a sentence.
pub(super) async fn start(
    options: &Options,
    loadout: &Loadout,
    entry: &Entry,
    readable: &Variables,
    confined: &Variables,
) -> Result<Process, String> {
    let target = entry.target()?;
    let at_home = |text: &String| match text.starts_with("~/") {
        true => options.variables.expand_home(Path::new(text)).to_string_lossy().into(),
        false => text.clone(),
    };
    let mut command = Command {
        program: target.command.as_ref().map(at_home).ok_or("it has no command")?,
        args: target.args.iter().map(at_home).collect(),
        cwd: target.cwd.as_ref().map(|cwd| at_home(cwd).into()),
        pipe_stdin: true,
        ..Command::default()
    };
    for (name, value) in &target.env {
        let value =
            entry.resolve(value, readable).await.map_err(|cause| format!("{name} has no value, because {cause}"))?;
        command.env.push((name.clone(), value));
    }
    let policy = policy(options, loadout, entry, target, &command).map_err(Error::clause)?;
    // uvx makes this folder even to run a tool that it does not install.
    let tools = (
        "UV_TOOL_DIR".into(),
        policy.temp_dir().join(format!("pinion-uv-{}", rustix::process::getuid().as_raw())).into(),
    );
    let inherited =
        confined.0.clone().into_iter().filter(|(name, _)| is_inherited(&name.to_string_lossy().to_uppercase()));
    let env = [tools].into_iter().chain(hidden_registries(options, &policy)).chain(inherited).collect();
    let notices = options.notices.clone();
    let launcher = Launcher::new(Arc::new(policy), env, Arc::new(move |text| notices(Notice::Warning(text))));
    let has_blank = command.program.contains(' ');
    let child = launcher.spawn(command).await.map_err(|cause| {
        let advice = if has_blank { ". The command is one program, and its arguments go under args" } else { "" };
        format!("its command cannot be started: {cause}{advice}")
    })?;
    let process = Process::from(child);
    Ok(Process { control: Box::new(WithSandbox { control: process.control, _sandbox: launcher }), ..process })
}

/// An `.npmrc` with a token is hidden, and npm would then look for a private package's name in the public registry.
fn hidden_registries(options: &Options, policy: &Policy) -> Vec<(OsString, OsString)> {
    let file = policy.resolve("~/.npmrc").ok().filter(|file| policy.hides(file));
    let text = file.and_then(|file| read_text(&file).ok().flatten()).unwrap_or_default();
    let as_variable = |(key, value): (&str, &str)| {
        let mut url = url::Url::parse(value).ok()?;
        _ = (url.set_username(""), url.set_password(None));
        let name = format!("npm_config_{key}");
        let is_set = options.variables.get(&name.to_uppercase()).is_some();
        (name.ends_with("registry") && !is_set).then(|| (name.into(), url.as_str().into()))
    };
    pinion_packages::npm_settings(&text).filter_map(as_variable).collect()
}

fn policy(
    options: &Options,
    loadout: &Loadout,
    entry: &Entry,
    target: Target,
    command: &Command,
) -> crate::Result<Policy> {
    let (config, given) = (&loadout.config, &entry.fields["sandbox"]);
    let mut sandbox = confinement::sandbox_settings(options, config);
    if entry.author == Author::Project {
        if sandbox.tighten(&target.sandbox, given) {
            let name = &entry.name;
            options.warn(format!(
                "The project loosens the sandbox of {name}, which only your own file can. That part is ignored."
            ));
        }
    } else {
        sandbox.extend(target.sandbox, given);
        let named = command.args.iter().chain([&command.program]).map(Path::new).chain(command.cwd.as_deref());
        let own = named.filter_map(|path| path.strip_prefix(&config.agent_dir).ok()?.iter().next());
        sandbox.allow_read.extend(own.map(|folder| config.agent_dir.join(folder).to_string_lossy().into()));
    }
    // It runs for long, and a secret's file that is made or replaced meanwhile would not be hidden by its name.
    confinement::policy_with(options, config, &sandbox, vec![config.agent_dir.clone()])
}

struct WithSandbox {
    control: Box<dyn Control>,
    _sandbox: Launcher,
}

#[async_trait]
impl Control for WithSandbox {
    async fn wait(&mut self) -> i32 {
        let code = self.control.wait().await;
        self.control.kill();
        code
    }

    fn kill(&mut self) {
        self.control.kill();
    }

    fn terminate(&mut self) {
        self.control.terminate();
    }
}
