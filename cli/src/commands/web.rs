//! `pinion web`.

use std::io::IsTerminal;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, ensure};
use pinion::Options;
use pinion_console::messages::local_time;
use pinion_console::{desktop, print_line, qr_code, report, signals, table};
use pinion_http::{Device, Devices};
use pinion_serve::{Address, Client, Error, Link, Web, WebOptions};

use crate::flags::{AgentFlags, CommonFlags, HttpFlags};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    http: HttpFlags,

    /// Only print the link
    #[arg(long)]
    no_open: bool,

    /// List the browsers that are signed in
    #[arg(long, group = "instead")]
    devices: bool,

    /// Sign a browser out, or `all` of them
    #[arg(long, value_name = "ID", group = "instead")]
    revoke: Option<String>,

    /// Have the running server stop serving HTTP. Its sessions go on
    #[arg(long, group = "instead")]
    close: bool,

    #[command(flatten)]
    agent: AgentFlags,
}

pub async fn run(common: CommonFlags, args: Args) -> Result<()> {
    let options = common.agent_options(&args.agent)?;
    let (address, devices) = (Address::local(&options)?, Devices::of(&options.server_dir()?));
    if args.devices {
        return list(devices.list());
    } else if let Some(id) = &args.revoke {
        return revoke(&devices, id);
    } else if args.close {
        return Ok(Client::connect(address).await?.close_web().await?);
    }
    let web = WebOptions { keeps_server: true, ..args.http.web_options(&options) };
    let client = match Client::connect(address).await {
        Err(Error::NoServer(_)) => return serve(options, web, &args).await,
        connected => connected?,
    };
    // A flag that is passed over could be a stricter sandbox.
    ensure!(
        args.agent == AgentFlags::default(),
        "A server is running already, and its sessions get its own flags. Leave these out, or stop that server first."
    );
    show(&client.open_web(web).await?, &args)
}

async fn serve(options: Options, web: WebOptions, args: &Args) -> Result<()> {
    let (stop, (server, gateway)) = (signals::listen()?, super::serve::bind(options)?);
    show(&gateway.open(web).await?, args)?;
    report("The server runs until you press Ctrl+C. Run `pinion web` again for another link.");
    server.offer_web(gateway);
    server.run(signals::stopped(&stop)).await;
    Ok(())
}

fn show(link: &Link, args: &Args) -> Result<()> {
    if link.is_public && std::io::stderr().is_terminal() {
        qr_code(&link.url).iter().for_each(|row| eprintln!("\x1b[97;40m{row}\x1b[0m"));
    }
    print_line(&link.url)?;
    report(pinion_console::LINK_ADVICE);
    // A browser here would use up the link that the phone is to scan.
    if !link.is_public && !args.no_open {
        desktop::open(&link.url);
    }
    Ok(())
}

fn list(devices: Vec<Device>) -> Result<()> {
    if devices.is_empty() {
        report("No browser is signed in. Run `pinion web` for a link.");
        return Ok(());
    }
    let time = |ms| local_time(UNIX_EPOCH + Duration::from_millis(ms));
    let row = |Device { id, name, created, last_seen, .. }| [id, time(created), time(last_seen), name];
    Ok(table(Some(["DEVICE", "SIGNED IN", "LAST SEEN", "NAME"]), devices.into_iter().map(row))?)
}

fn revoke(devices: &Devices, id: &str) -> Result<()> {
    let ids = if id == "all" { devices.list().into_iter().map(|device| device.id).collect() } else { vec![id.into()] };
    for id in &ids {
        ensure!(devices.revoke(id)?, "No device has the id {id:?}. Run `pinion web --devices` to list them.");
    }
    report(&format!("Signed out {}.", pinion_text::counted(ids.len(), "browser")));
    Ok(())
}
