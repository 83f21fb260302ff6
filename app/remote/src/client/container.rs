//! The command lines of podman and docker.

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pinion_config::Context;

const ENGINE_VARIABLE: &str = "PINION_CONTAINER_ENGINE";
const ENGINES: [&str; 2] = ["podman", "docker"];
/// The home of a throwaway container's user, with pinion's binary, the snapshots and the package caches.
const HOME: &str = "/var/lib/pinion";

/// The engine that has the container, or else the first that is installed.
pub(super) fn engine(context: &Context, container: Option<&str>) -> io::Result<String> {
    if let Some(chosen) = context.variables.text(ENGINE_VARIABLE) {
        return Ok(chosen.into());
    }
    let folders: Vec<_> = std::env::split_paths(context.variables.get("PATH").unwrap_or_default()).collect();
    let installed = ENGINES.into_iter().filter(|name| folders.iter().any(|folder| folder.join(name).is_file()));
    let installed: Vec<_> = installed.collect();
    let has_it = |engine: &&&str| {
        let mut inspect = Command::new(engine);
        inspect.args(["container", "inspect"]).args(container).env_clear().envs(&context.variables.0);
        inspect.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
    };
    let owner = installed.iter().filter(|_| installed.len() > 1 && container.is_some()).find(has_it);
    let missing = || io::Error::other("neither podman nor docker is installed. Install one of them");
    owner.or(installed.first()).map(|name| name.to_string()).ok_or_else(missing)
}

/// The command that starts a shell in a new container, which is removed when that ends.
///
/// A container that `is_sealed` stands in for the sandbox. It has no network, and cannot change what git runs.
pub(super) fn run(context: &Context, image: &str, workspace: &Path, is_sealed: bool) -> io::Result<Vec<String>> {
    let (engine, project) = (engine(context, None)?, project_of(workspace, context)?);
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
    let mut mounts = vec![(home, PathBuf::from(HOME), false), (project.clone(), project.clone(), false)];
    if is_sealed {
        options.extend(["--network=none", "--cap-drop=ALL"]);
        // A mount cannot be renamed, so `.git` cannot give way to a folder of the agent's making.
        let guarded = [(".git", project.join(".git").is_file()), (".git/hooks", true), (".git/config", true)];
        let guarded = guarded.map(|(name, is_read_only)| (project.join(name), project.join(name), is_read_only));
        mounts.extend(guarded.into_iter().filter(|(path, ..)| pinion_files::nofollow::is_real(path) && path.exists()));
    }
    words.extend(options.into_iter().map(Into::into));
    for (source, target, is_read_only) in mounts {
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
