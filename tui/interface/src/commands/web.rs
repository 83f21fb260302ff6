//! `/web`, which opens this session in a browser.

use std::ffi::OsString;

use anyhow::Result;
use pinion::Options;
use pinion_console::{LINK_ADVICE, desktop, qr_code};
use pinion_serve::{Address, Client, WebOptions};

use crate::session::{Connection, Session};
use crate::state::{Ui, UiEvent};
use crate::transcript::Item;

/// `public_url` is the address of a tunnel, if it is not empty.
pub async fn web(ui: &Ui, session: &Session, public_url: &str) -> Result<()> {
    let options = ui.settings.options();
    let web =
        WebOptions { public_url: Some(public_url.into()).filter(|_| !public_url.is_empty()), ..WebOptions::default() };
    let link = match &session.connection {
        Connection::Served(served) => served.client.open_web(web).await?,
        Connection::InProcess { .. } => {
            pinion_serve::start_server(&options.server_dir()?, server_arguments(&options)?).await?;
            let link = Client::connect(Address::local(&options)?).await?.open_web(web).await?;
            session.connection.share(options.server_dir()?).await?;
            link
        }
    };
    let url = format!("{}&session={}", link.url, session.status().session_id);
    if link.is_public {
        ui.events.post(UiEvent::Item(Item::QrCode(qr_code(&url))));
    } else if session.is_local() {
        desktop::open(&url);
    }
    ui.events.info(format!("{url}\n{LINK_ADVICE}"));
    Ok(())
}

fn server_arguments(options: &Options) -> Result<Vec<OsString>> {
    let mut arguments = ["serve", "--exit-when-idle", "--agent-dir"].map(OsString::from).to_vec();
    arguments.push(options.agent_dir()?.into());
    arguments
        .extend(options.session_dir.iter().flat_map(|folder| ["--session-dir".into(), options.resolve(folder).into()]));
    Ok(arguments)
}
