//! The `editor` import.

use std::sync::Arc;

use tokio::sync::{Mutex, mpsc};
use wasmtime::component::{Accessor, Resource};

use super::ui::check_size;
use super::{Answer, Host, caller, shared, wait_for_user};
use crate::Right;
use crate::access::EditorLink;
use crate::bindings::additions::editor::{self, Change, Event};
use crate::instance::{Caller, Instance};

/// A plugin that is further ahead of the screen loses changes.
const MAX_WAITING_CHANGES: usize = 64;

pub(crate) struct Link {
    events: Mutex<mpsc::UnboundedReceiver<Event>>,
    changes: mpsc::Sender<Change>,
}

handle!(editor::Link => Arc<Link>);

impl Caller {
    fn may_see(&self, event: &Event) -> bool {
        let Event::Changed(draft) = event else { return true };
        let text = format!("{}{}", draft.before, draft.after);
        let Some(command) = text.strip_prefix('/') else { return self.plugin.may(Right::Input, "") };
        let groups = self.session().map(|session| session.groups()).unwrap_or_default();
        let mut own = groups.iter().filter(|it| Arc::ptr_eq(&it.plugin, &self.plugin)).flat_map(|it| &it.commands);
        own.any(|own| command.split_whitespace().next() == Some(&own.name))
    }
}

impl editor::Host for Instance {
    fn open(&mut self) -> wasmtime::Result<Option<Resource<editor::Link>>> {
        let ((to_plugin, events), (changes, from_plugin)) =
            (mpsc::unbounded_channel(), mpsc::channel(MAX_WAITING_CHANGES));
        let link = EditorLink { plugin: self.caller.plugin.name().into(), events: to_plugin, changes: from_plugin };
        let is_open = self.caller.environment.ui.as_ref().is_some_and(|ui| ui.open_editor(link));
        is_open.then(|| self.hold(Arc::new(Link { events: events.into(), changes }))).transpose()
    }
}

impl editor::HostLink for Instance {
    fn send(&mut self, link: Resource<editor::Link>, change: Change) -> Answer<()> {
        match &change {
            Change::Suggestions((_, all)) => {
                check_size(all.iter().flat_map(|it| [&it.label, &it.description, &it.before]))
            }
            Change::Answer(answer) => check_size(answer.draft.iter().flat_map(|it| [&it.before, &it.after])),
            Change::Lines(lines) => check_size(lines.iter().flatten()),
            Change::TakesKeys(_) => Ok(()),
        }?;
        if !matches!(change, Change::Suggestions(_)) {
            self.caller.require(Right::Input, "", "access the editor")?;
        }
        _ = self.value(&link)?.changes.try_send(change);
        Ok(())
    }

    destructor!(editor::Link);
}

impl<T> editor::HostLinkWithStore<T> for Host {
    async fn next(store: &Accessor<T, Self>, link: Resource<editor::Link>) -> wasmtime::Result<Option<Event>> {
        let (link, caller) = (shared(store, &link)?, caller(store));
        loop {
            match wait_for_user(store, link.events.lock().await.recv()).await {
                Some(event) if !caller.may_see(&event) => {}
                event => return Ok(event),
            }
        }
    }
}
