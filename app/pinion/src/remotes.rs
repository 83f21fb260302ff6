//! Connects to workspaces on other machines.

use std::sync::Arc;

use pinion_config::Config;
use pinion_error::{Error, Result};
use pinion_history::{SessionChoice, other_folder};
use pinion_remote::{Address, Progress, Remote};

use crate::options::Options;

impl Options {
    /// Parses what `--remote` takes, which can be a name from the user's settings.
    pub fn remote_address(&self, text: &str) -> Result<Address> {
        Address::parse(text, &Config::own_settings(&self.quiet().context()?)?.remotes)
    }

    /// Connects to another machine, and makes its folder the workspace. It blocks, and ssh may ask on the terminal.
    ///
    /// Keep the result until the session is open, or that has to connect again.
    pub fn connect(&mut self, address: Address, progress: Option<Progress>) -> Result<Arc<Remote>> {
        if self.backend.is_some() {
            return Err(Error::Invalid("A session has either a backend or a remote. Remove one.".into()));
        }
        let remote = Remote::connect(&self.context()?, address, self.sandbox, progress)?;
        self.workspace = remote.workspace();
        Ok(remote)
    }

    /// The remote of the workspace, if it has one. It blocks to connect, unless this process has.
    pub fn remote(&self) -> Result<Option<Arc<Remote>>> {
        Remote::of(&self.context()?, &self.workspace, self.sandbox)
    }

    /// Connects to the remote that the session would be on, as opening it does. Keep the result until it is open.
    pub fn connect_for_session(&self) -> Result<Option<Arc<Remote>>> {
        let SessionChoice::Open(reference) = &self.session else { return self.remote() };
        let sessions = self.quiet().sessions()?;
        // Opening the session says what is wrong with it.
        let log = sessions.find(reference).ok().and_then(|location| sessions.store_of(&location).read(&location).ok());
        let folder = log.and_then(|log| {
            other_folder(log.header(), &sessions.workspace)
                .filter(|it| sessions.check_folder(log.location(), it).is_ok())
        });
        Self { workspace: folder.unwrap_or(self.workspace.clone()), ..self.clone() }.remote()
    }
}
