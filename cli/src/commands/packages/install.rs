//! `pinion install` and `pinion update`.

use anyhow::{Result, ensure};
use pinion::packages::{self, Manager, Offer, Request, Scope, inert_line};

use super::consent::Terms;
use super::{manager, progress};
use crate::flags::Place;
use crate::output::{print_line, report};

#[derive(Debug, clap::Args)]
pub struct InstallArgs {
    /// A .wasm file, a folder, an HTTPS URL, npm:NAME[@VERSION], git:HOST/PATH[@REF] or oci://REGISTRY/NAME[:TAG]
    #[arg(required_unless_present = "local")]
    source: Option<String>,

    /// For this project only, pinned in its lock file. With no source, install what that file lists
    #[arg(short, long)]
    local: bool,

    /// Follow a plugin's file as you rebuild it, in place of a pinned copy
    #[arg(long, requires = "source")]
    link: bool,

    #[command(flatten)]
    terms: Terms,

    #[command(flatten)]
    place: Place,
}

#[derive(Debug, clap::Args)]
pub struct UpdateArgs {
    /// Its name in `pinion list`, or its source [default: all of yours]
    name: Option<String>,

    /// The project's packages, and their pins in its lock file
    #[arg(short, long)]
    local: bool,

    /// The list of models instead, from models.dev or from a copy of its api.json
    #[arg(long, value_name = "URL_OR_FILE", conflicts_with_all = ["name", "local"])]
    models: Option<Option<String>>,

    /// As pi spells it. This is the default
    #[arg(long, alias = "all", hide = true, conflicts_with = "name")]
    extensions: bool,

    #[command(flatten)]
    terms: Terms,

    #[command(flatten)]
    place: Place,
}

pub async fn install(args: InstallArgs) -> Result<()> {
    let manager = manager(&args.place)?;
    let scope = if args.local { Scope::Project } else { Scope::User };
    let requests = match &args.source {
        Some(source) => vec![manager.request(source, scope, args.link)],
        None => manager.project_requests()?,
    };
    if requests.is_empty() {
        print_line("All that the project lists is installed.")?;
    }
    install_all(&manager, requests, &args.terms).await
}

pub async fn update(args: UpdateArgs) -> Result<()> {
    if let Some(source) = &args.models {
        let count = pinion::refresh_catalog(&args.place.options()?, source.as_deref()).await?;
        return Ok(print_line(&format!("The new list has {count} models."))?);
    }
    ensure!(args.name.is_some() || args.terms.grant.is_none(), "--grant is for one package. Name it.");
    let manager = manager(&args.place)?;
    let requests = manager.update_requests(args.name.as_deref(), args.local.then_some(Scope::Project))?;
    if requests.is_empty() {
        print_line(if args.local { "Nothing to update." } else { "Nothing to update. -l updates the project's." })?;
    }
    install_all(&manager, requests, &args.terms).await
}

/// One that fails does not hold up the others.
async fn install_all(manager: &Manager, requests: Vec<packages::Result<Request>>, terms: &Terms) -> Result<()> {
    let (count, mut failed) = (requests.len(), 0);
    for request in requests {
        match async { install_one(manager, request?, terms).await }.await {
            Ok(outcome) => print_line(&inert_line(&outcome))?,
            Err(error) if count == 1 => return Err(error),
            Err(error) => {
                report(&format!("{error:#}"));
                failed += 1;
            }
        }
    }
    ensure!(failed == 0, "{failed} of {count} packages were skipped.");
    Ok(())
}

async fn install_one(manager: &Manager, request: Request, terms: &Terms) -> Result<String> {
    let bar = progress::Bar::new(&request.source());
    let mut offer = manager.offer(request, &|progress| bar.show(progress)).await?;
    drop(bar);
    terms.settle(&mut offer)?;
    manager.install(&offer)?;
    if offer.request().has_credentials() {
        report("The URL's credentials or query were not saved. To update, install from the full URL again.");
    }
    Ok(outcome(&offer, terms.grant.is_some()))
}

pub fn outcome(offer: &Offer, sets_rights: bool) -> String {
    let name = &offer.name;
    let version = match &offer.plugins[..] {
        [plugin] => format!(" {}", crate::output::one_line(&plugin.manifest.version, 40)),
        _ => String::new(),
    };
    let mut text = match offer.is_update() {
        _ if offer.is_up_to_date && !sets_rights => format!("{name}{version} is up to date."),
        _ if offer.is_up_to_date => format!("Set what {name} may do."),
        _ if offer.request().is_linked() => format!("Linked {name} to {}.", offer.source),
        true => format!("Updated {name}{version}."),
        false => format!("Installed {name}{version}."),
    };
    for plugin in offer.plugins.iter().filter(|plugin| !plugin.withheld().0.is_empty()) {
        text += &format!(" Withheld from {}: {}.", plugin.manifest.name, plugin.withheld());
    }
    if offer.is_disabled() {
        text += &format!(" It is disabled; `pinion enable {name}` turns it on.");
    }
    text
}
