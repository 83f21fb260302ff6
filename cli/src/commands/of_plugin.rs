//! Runs a plugin's command from the shell, with no session.

use std::sync::Arc;

use anyhow::{Result, bail};
use pinion::Options;
use pinion::agent::async_trait;
use pinion::runtime::access::{Dialog, Display, Ui};
use pinion_console::{print_line, report};

pub async fn run(options: Options, name: &str, arguments: &str) -> Result<()> {
    match pinion::run_command(&Options { ui: Some(Arc::new(Shell)), ..options }, name, arguments).await {
        Err(pinion::Error::Command { plugin, error }) => bail!("{}", error.trim_start_matches(&format!("{plugin}: "))),
        other => Ok(other?),
    }
}

/// A notice goes to stdout, and a dialog reads a line from stdin.
struct Shell;

#[async_trait]
impl Ui for Shell {
    fn show(&self, _: &str, display: Display) {
        if let Display::Notice(notice) = display {
            _ = print_line(&pinion_text::inert(&notice.text));
        }
    }

    async fn ask(&self, _: &str, dialog: Dialog) -> Option<String> {
        report(&dialog.title);
        super::auth::typed_line().await
    }

    fn visit(&self, url: &str) {
        pinion_console::desktop::open(url);
    }
}
