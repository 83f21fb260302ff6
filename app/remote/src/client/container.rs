//! The command lines of podman and docker.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use pinion_config::{Config, Context, Variables};
use pinion_confinement::SandboxOptions;
use pinion_files::nofollow;
use pinion_sandbox::extension::Access;
use pinion_sandbox::{Mode, Policy};

use super::transport::Dialer;

const ENGINE_VARIABLE: &str = "PINION_CONTAINER_ENGINE";
const ENGINES: [&str; 2] = ["podman", "docker"];
/// The home of a throwaway container's user, with pinion's binary, the snapshots and the package caches.
const HOME: &str = "/var/lib/pinion";

/// The engine that has the container, or else the first that is installed.
pub(super) fn engine(variables: &Variables, container: Option<&str>) -> io::Result<String> {
    if let Some(chosen) = variables.text(ENGINE_VARIABLE) {
        return Ok(chosen.into());
    }
    let installed: Vec<_> = ENGINES.into_iter().filter(|name| variables.find_program(name).is_some()).collect();
    let has_it = |engine: &&&str| {
        let mut inspect = Command::new(engine);
        inspect.args(["container", "inspect"]).args(container).env_clear().envs(&variables.0);
        inspect.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
    };
    let owner = installed.iter().filter(|_| installed.len() > 1 && container.is_some()).find(has_it);
    let missing = || io::Error::other("neither podman nor docker is installed. Install one of them");
    owner.or(installed.first()).map(|name| name.to_string()).ok_or_else(missing)
}

/// Finds what a throwaway container must not change, since this machine's git or pinion would act on it.
///
/// The image is not trusted to guard that. The result is for checking what it has planted, once it has ended.
pub(super) async fn guard(
    dialer: &mut Dialer,
) -> Result<Option<Arc<Policy>>, Box<dyn std::error::Error + Send + Sync>> {
    if dialer.can_resume() {
        return Ok(None);
    }
    let (context, none) = (&dialer.context, serde_json::json!({}));
    let project = project_of(dialer.address.path.as_ref(), context)?;
    let options = SandboxOptions { mode: Some(Mode::Workspace), ..SandboxOptions::default() };
    let policy = options.policy(context, &Config::given(context, project.clone(), &none, &none)?)?;
    policy.prepare_for_changes().await?;
    let layout = policy.layout();
    let guarded = layout.rules.boundaries_of(Access::Guarded).filter(|path| path.starts_with(&project));
    dialer.guarded = guarded.filter(|path| nofollow::is_real(path) && path.exists()).map(Into::into).collect();
    Ok(Some(policy))
}

/// The command that starts a shell in a new container, which is removed when that ends.
///
/// A container that `is_sealed` stands in for the sandbox, and has no network.
pub(super) fn run(dialer: &Dialer, image: &str) -> io::Result<Vec<String>> {
    let Dialer { context, address, variables, is_sealed, guarded, .. } = dialer;
    let (engine, project) = (engine(variables, None)?, project_of(address.path.as_ref(), context)?);
    let id = blake3::hash(format!("{image}\0{}", project.display()).as_bytes()).to_hex();
    let cache = context.variables.cache_dir().ok_or_else(|| io::Error::other("there is no cache folder. Set HOME"))?;
    let home = cache.join("containers").join(&id[..16]);
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&home)?;

    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    let mut words = vec![engine.clone(), "run".into(), "--rm".into(), "--interactive".into()];
    words.extend([format!("--env=HOME={HOME}"), format!("--user={}:{}", user.as_raw(), group.as_raw())]);
    // The engine would keep a log of the stream, and pass on proxies with their passwords.
    let mut options = vec!["--log-driver=none", "--security-opt=no-new-privileges", "--security-opt=label=disable"];
    if engine.ends_with("podman") {
        options.extend(["--http-proxy=false"].into_iter().chain((!user.is_root()).then_some("--userns=keep-id")));
    }
    if *is_sealed {
        options.extend(["--network=none", "--cap-drop=ALL"]);
    }
    words.extend(options.into_iter().map(Into::into));
    // A mount cannot be renamed, so the folders above a guarded path cannot give way to others.
    let above = guarded.iter().flat_map(|path| path.ancestors()).filter(|folder| folder.starts_with(&project));
    let mounted: BTreeSet<_> =
        above.chain([&*project]).map(|path| (path, path)).chain([(&*home, HOME.as_ref())]).collect();
    for (source, target) in mounted {
        let is_read_only = guarded.iter().any(|path| source.starts_with(path));
        // The value is a line of CSV.
        let [source, target] = [source, target].map(|path| path.to_string_lossy().replace('"', "\"\""));
        let mode = if is_read_only { ",readonly" } else { "" };
        words.push(format!("--mount=type=bind,\"source={source}\",\"target={target}\"{mode}"));
    }
    words.extend(["--entrypoint=sh".into(), image.into()]);
    Ok(words)
}

/// The folder to mount, which is the top of the repository if there is one.
fn project_of(workspace: &Path, context: &Context) -> io::Result<PathBuf> {
    let private = [Some(context.agent_dir.clone()), context.variables.home(), context.variables.cache_dir()];
    let private: Vec<_> = private.into_iter().flatten().map(|path| path.canonicalize().unwrap_or(path)).collect();
    let mut folders = workspace.ancestors().take_while(|folder| !private.iter().any(|it| it.starts_with(folder)));
    let own = folders.clone().next().ok_or_else(|| {
        io::Error::other("it would get your home folder or pinion's keys. Start pinion in a project's folder")
    })?;
    Ok(folders.find(|folder| folder.join(".git").exists()).unwrap_or(own).into())
}
