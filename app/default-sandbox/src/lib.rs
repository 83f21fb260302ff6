//! The sandbox as pinion uses it: the host's policy and launcher, with the toolchains, the git guard and the proxy.

mod mentions;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub use mentions::{open_mentioned, path_candidates, show_mentioned};
use pinion_git_guard::{GitGuard, Repositories};
pub use pinion_git_guard::{add_git_setting, check_interrupted_sessions};
use pinion_proxy::HttpProxy;
use pinion_sandbox::extension::Extensions;
pub use pinion_sandbox::*;
use pinion_toolchains::UserToolchains;

/// Makes a policy with all of pinion's guards. It creates no file, and fails only for want of a workspace.
pub fn new_policy(config: PolicyConfig) -> io::Result<Policy> {
    // Only on Linux is the proxy's port out of the reach of other users.
    policy_with_proxy(config, cfg!(not(target_os = "linux")))
}

/// Makes the policy of [`new_policy`], with a proxy that asks for a password or not.
pub fn policy_with_proxy(config: PolicyConfig, needs_password: bool) -> io::Result<Policy> {
    Policy::new(config, |config, workspace, home| {
        let toolchains = Arc::<UserToolchains>::default();
        let repositories = Arc::new(Repositories::find(config, workspace, home, toolchains.clone()));
        Extensions {
            toolchains: toolchains.clone(),
            repository: Box::new(GitGuard::new(repositories.clone())),
            repository_paths: repositories.paths(),
            proxy: Box::new(move |policy| {
                Ok(Arc::new(HttpProxy::new(policy, toolchains.clone(), repositories.clone(), needs_password)?))
            }),
        }
    })
}

/// Makes a launcher for commands that the user has let out of the sandbox. They still end with it.
pub fn unconfined_launcher(workspace: PathBuf, env: Vec<(OsString, OsString)>) -> io::Result<Launcher> {
    let policy = new_policy(PolicyConfig { mode: Mode::Off, workspace, ..PolicyConfig::default() })?;
    Ok(Launcher::new(Arc::new(policy), env, Arc::new(drop)))
}
