//! `pinion install` and `pinion update`.

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use pinion::Options;
use pinion::packages::{self, Manager, Progress, Request, Scope, inert_line};
use pinion_console::{print_line, report};

use super::consent::ConsentFlags;
use super::manager;

#[derive(Debug, clap::Args)]
pub struct InstallArgs {
    /// A .wasm file, a folder, an HTTPS URL, npm:NAME[@VERSION], git:HOST/PATH[@REF] or oci://REGISTRY/NAME[:TAG]
    #[arg(required_unless_present = "local")]
    source: Option<String>,

    /// Install for this project only, and pin in its lock file. With no source, install everything in the lock file
    #[arg(short, long)]
    local: bool,

    /// Link to the plugin's file instead of copying it, so rebuilds take effect
    #[arg(long, requires = "source")]
    link: bool,

    #[command(flatten)]
    consent: ConsentFlags,
}

#[derive(Debug, clap::Args)]
pub struct UpdateArgs {
    /// Package name from `pinion list`, or its source [default: all user packages]
    name: Option<String>,

    /// Update the project's packages and its lock file
    #[arg(short, long)]
    local: bool,

    /// Update the model list instead, from models.dev or a copy of its api.json
    #[arg(long, value_name = "URL_OR_FILE", conflicts_with_all = ["name", "local"])]
    models: Option<Option<String>>,

    /// Update packages (the default). Accepted for compatibility with pi
    #[arg(long, alias = "all", hide = true, conflicts_with = "name")]
    extensions: bool,

    #[command(flatten)]
    consent: ConsentFlags,
}

pub async fn install(options: Options, args: InstallArgs) -> Result<()> {
    let manager = manager(&options)?;
    let scope = if args.local { Scope::Project } else { Scope::User };
    let requests = match &args.source {
        Some(source) => vec![manager.request(source, scope, args.link)],
        None => manager.project_requests()?,
    };
    if requests.is_empty() {
        print_line("All project packages are installed.")?;
    }
    install_all(&options, &manager, requests, &args.consent).await
}

pub async fn update(options: Options, args: UpdateArgs) -> Result<()> {
    if let Some(source) = &args.models {
        let count = pinion::refresh_catalog(&options.context()?, source.as_deref()).await?;
        return Ok(print_line(&format!("Updated the model list: {count} models."))?);
    }
    ensure!(
        args.name.is_some() || args.consent.grant.is_none(),
        "--grant applies to a single package. Specify which one."
    );
    let manager = manager(&options)?;
    let requests = manager.update_requests(args.name.as_deref(), args.local.then_some(Scope::Project))?;
    if requests.is_empty() {
        print_line(if args.local {
            "Nothing to update."
        } else {
            "Nothing to update. To update project packages, run `pinion update -l`."
        })?;
    }
    install_all(&options, &manager, requests, &args.consent).await
}

/// Installs each package. One that fails does not hold up the others.
async fn install_all(
    options: &Options,
    manager: &Manager,
    requests: Vec<packages::Result<Request>>,
    flags: &ConsentFlags,
) -> Result<()> {
    let (count, mut failed) = (requests.len(), 0);
    for request in requests {
        match async { install_one(options, manager, request?, flags).await }.await {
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

async fn install_one(options: &Options, manager: &Manager, request: Request, consent: &ConsentFlags) -> Result<String> {
    // The bar shows only on a terminal, and clears its line when it is dropped.
    let bar = ProgressBar::no_length().with_style(style("Fetching {wide_msg}"));
    bar.set_message(inert_line(&request.source()));
    let mut offer = manager.offer(request, &|progress| show_progress(&bar, progress)).await?;
    bar.set_style(style("Testing {wide_msg}"));
    bar.tick();
    pinion::try_extensions(options, manager, &mut offer).await?;
    drop(bar);
    consent.obtain(&mut offer)?;
    manager.install(&offer)?;
    if offer.request.has_credentials() {
        report("The URL's credentials or query were not saved. To update, install from the full URL again.");
    }
    Ok(packages::wording::installed(&offer, consent.grant.is_some()))
}

fn show_progress(bar: &ProgressBar, progress: Progress) {
    let (template, done, total) = match progress {
        Progress::Bytes(done, None) => ("Fetching {wide_msg} {bytes}", done, 0),
        Progress::Bytes(done, Some(total)) => ("Fetching {wide_msg} {bar:20} {bytes} of {total_bytes}", done, total),
        Progress::Objects(done, total) => ("Fetching {wide_msg} {bar:20} {pos} of {len} objects", done, total),
    };
    if bar.length() != Some(total) {
        bar.set_style(style(template));
        bar.set_length(total);
    }
    bar.set_position(done);
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid")
}
