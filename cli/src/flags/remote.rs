//! The flags that put the tools on another machine, or in a worktree.

use std::sync::Arc;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use pinion::Options;
use pinion::remote::{Address, Remote};
use pinion_worktrees::Worktrees;

#[derive(Debug, clap::Args)]
pub struct RemoteFlags {
    /// Work in this git worktree, on a branch of its own. It is created if it is missing
    #[arg(long, value_name = "NAME", conflicts_with_all = ["remote", "remote_via", "image"], help_heading = "Where to work")]
    pub worktree: Option<String>,

    /// Work on another machine: HOST:PATH over ssh, container:NAME:PATH, pod:NAME:PATH, or a name from the settings
    #[arg(long, value_name = "REMOTE", help_heading = "Where to work")]
    remote: Option<String>,

    /// Reach the remote through a command that starts a shell there. --remote then takes [NAME:]PATH
    #[arg(long, value_name = "COMMAND", help_heading = "Where to work")]
    remote_via: Option<String>,

    /// Work in a throwaway podman or docker container of this image, with this project mounted
    #[arg(long, value_name = "IMAGE", conflicts_with_all = ["remote", "remote_via"], help_heading = "Where to work")]
    image: Option<String>,
}

impl RemoteFlags {
    pub fn is_given(&self) -> bool {
        self.remote.is_some() || self.remote_via.is_some() || self.image.is_some()
    }

    /// Connects to the remote that the flags name, if any, and makes its folder the workspace.
    ///
    /// The connection lasts as long as the result does. A missing worktree is made only if the command `runs_agent`.
    pub fn connect(&self, options: &mut Options, runs_agent: bool) -> Result<Option<Arc<Remote>>> {
        if let Some(name) = &self.worktree {
            options.workspace = Worktrees::of(&options.workspace)?.open(name, runs_agent)?;
        }
        let address = match (&self.image, &self.remote_via, &self.remote) {
            (Some(image), ..) => Address::image(image, &options.workspace.canonicalize()?)?,
            (_, Some(command), place) => Address::via(command, place.as_deref().unwrap_or_default())?,
            (_, _, Some(remote)) => options.remote_address(remote)?,
            _ => return Ok(None),
        };
        // The bar shows only on a terminal, and only while a copy is going on.
        let style = ProgressStyle::with_template("Copying pinion there, once {bar:20} {bytes} of {total_bytes}")?;
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(style);
        let progress = move |sent, total| {
            bar.set_length(total);
            bar.set_position(sent);
            if sent == total {
                bar.finish_and_clear();
            }
        };
        Ok(Some(options.connect(address, Some(Arc::new(progress)))?))
    }
}
