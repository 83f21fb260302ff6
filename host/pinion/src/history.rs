//! The saved session, as the agent loop's transcript.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use pinion_agent::Transcript;
use pinion_session::store::{JsonlStore, MemoryStore, Store};
use pinion_session::{Body, Branch, Header, Kind, Tree};
use pinion_types::{Message, Model, ThinkingLevel};

use crate::settings::Settings;
use crate::{Notice, Options, Result, SessionChoice};

pub(crate) struct History(Mutex<Branch>);

impl History {
    pub fn open(options: &Options, settings: &Settings, agent_dir: &Path, workspace: &Path) -> Result<Self> {
        let store: Box<dyn Store> = match &settings.session_dir {
            _ if options.session == SessionChoice::Unsaved => Box::new(MemoryStore::default()),
            Some(dir) => Box::new(JsonlStore::flat(workspace.join(options.variables.expand_home(dir)))),
            None => Box::new(JsonlStore::by_workspace(agent_dir.join("sessions"))),
        };
        let earlier = if options.session == SessionChoice::Continue { store.list(workspace)? } else { Vec::new() };
        let log = match earlier.first() {
            Some(latest) => store.open(&latest.location)?,
            None => store.create(Header::new(workspace))?,
        };
        let branch = Branch::at_end(Tree::load(log)?)?;
        let tree = branch.tree();
        if let lines @ 1.. = tree.damaged_lines() {
            (options.notices)(Notice::Warning(format!("Skipped {lines} damaged line(s) in {}.", tree.location())));
        }
        drop(tree);
        Ok(Self(Mutex::new(branch)))
    }

    pub fn branch(&self) -> MutexGuard<'_, Branch> {
        self.0.lock().unwrap()
    }

    /// The provider and id of the model that was last chosen.
    pub fn model(&self) -> Result<Option<(String, String)>> {
        let Some(Body::ModelChange { provider, model_id }) = self.branch().last_of(Kind::ModelChange)? else {
            return Ok(None);
        };
        Ok(Some((provider, model_id)))
    }

    pub fn thinking_level(&self) -> Result<Option<ThinkingLevel>> {
        let Some(Body::ThinkingLevelChange { thinking_level }) = self.branch().last_of(Kind::ThinkingLevelChange)?
        else {
            return Ok(None);
        };
        Ok(Some(thinking_level))
    }

    /// Records whichever of the two has changed.
    pub fn record_choice(&self, model: &Model, thinking_level: ThinkingLevel) -> Result<()> {
        let (provider, model_id) = (model.provider.clone(), model.id.clone());
        if self.model()?.is_none_or(|last| last != (provider.clone(), model_id.clone())) {
            self.branch().append(Body::ModelChange { provider, model_id })?;
        }
        if self.thinking_level()? != Some(thinking_level) {
            self.branch().append(Body::ThinkingLevelChange { thinking_level })?;
        }
        Ok(())
    }
}

impl Transcript for History {
    fn messages(&self) -> Vec<Arc<Message>> {
        self.branch().context().iter().map(|projected| projected.message.clone()).collect()
    }

    fn append(&self, message: Arc<Message>) -> io::Result<()> {
        self.branch().append(Body::Message { message }).map(drop).map_err(io::Error::other)
    }
}
