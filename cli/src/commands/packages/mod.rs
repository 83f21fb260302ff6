//! The commands that manage packages.

mod consent;
pub mod install;
pub mod list;
mod progress;
pub mod review;

use anyhow::Result;
use pinion::packages::{Manager, Scope};

use crate::flags::Place;
use crate::output::print_line;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Install plugins, skills and templates from a file, a folder, a URL, git or an OCI registry
    Install(install::InstallArgs),
    /// List the built-in and installed plugins, and what each may do
    List(list::Args),
    /// Fetch installed packages again from their sources, or the list of models
    Update(install::UpdateArgs),
    /// Delete an installed package
    #[command(visible_alias = "uninstall")]
    Remove(Target),
    /// Turn a package or a built-in plugin back on
    Enable(Target),
    /// Turn a package or a built-in plugin off
    Disable(Target),
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// Its name in `pinion list`, or its source
    name: String,

    /// The project's package, not your own
    #[arg(short, long)]
    local: bool,

    #[command(flatten)]
    place: Place,
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Install(args) => install::install(args).await,
            Self::Update(args) => install::update(args).await,
            Self::List(args) => list::run(&args),
            Self::Remove(Target { name, local, place }) => {
                let name = manager(&place)?.remove(&name, local.then_some(Scope::Project))?;
                Ok(print_line(&format!("Removed {name}."))?)
            }
            Self::Enable(target) => set_enabled(&target, true),
            Self::Disable(target) => set_enabled(&target, false),
        }
    }
}

fn set_enabled(Target { name, local, place }: &Target, is_enabled: bool) -> Result<()> {
    let name = manager(place)?.set_enabled(name, local.then_some(Scope::Project), is_enabled)?;
    Ok(print_line(&format!("{} {name}.", if is_enabled { "Enabled" } else { "Disabled" }))?)
}

fn manager(place: &Place) -> Result<Manager> {
    Ok(Manager::new(place.options()?.places()?, pinion::builtin_manifests()))
}
