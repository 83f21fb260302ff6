//! The commands that manage packages.

mod consent;
mod install;
mod list;

use anyhow::Result;
use pinion::Options;
use pinion::packages::{Manager, Scope};
use pinion_console::print_line;

use crate::flags::WithCommon;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Install plugins, skills and templates from a file, a folder, a URL, git or an OCI registry
    Install(WithCommon<install::InstallArgs>),
    /// List built-in and installed plugins and their permissions
    List(WithCommon<list::Args>),
    /// Update installed packages or the model list
    Update(WithCommon<install::UpdateArgs>),
    /// Remove an installed package
    #[command(visible_alias = "uninstall")]
    Remove(WithCommon<Target>),
    /// Enable a package or a built-in plugin
    Enable(WithCommon<Target>),
    /// Disable a package or a built-in plugin
    Disable(WithCommon<Target>),
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// Package name from `pinion list`, or its source
    name: String,

    /// Use the project's package instead of the user package
    #[arg(short, long)]
    local: bool,
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Install(args) => install::install(args.common.options()?, args.own).await,
            Self::Update(args) => install::update(args.common.options()?, args.own).await,
            Self::List(args) => list::run(args.common.options()?, args.own),
            Self::Remove(WithCommon { own: Target { name, local }, common }) => {
                let name = manager(&common.options()?)?.remove(&name, local.then_some(Scope::Project))?;
                Ok(print_line(&format!("Removed {name}."))?)
            }
            Self::Enable(target) => set_enabled(&target, true),
            Self::Disable(target) => set_enabled(&target, false),
        }
    }
}

fn set_enabled(WithCommon { own, common }: &WithCommon<Target>, is_enabled: bool) -> Result<()> {
    let name = manager(&common.options()?)?.set_enabled(&own.name, own.local.then_some(Scope::Project), is_enabled)?;
    Ok(print_line(&format!("{} {name}.", if is_enabled { "Enabled" } else { "Disabled" }))?)
}

fn manager(options: &Options) -> Result<Manager> {
    Ok(Manager::new(options.places()?, pinion::builtin_manifests()))
}
