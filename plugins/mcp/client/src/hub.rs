//! All servers of a session, kept in step with the user's files.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use futures_util::future::join_all;
use pinion_sdk::concurrent::endpoints::{self, Address, Endpoint};
use pinion_sdk::concurrent::spawn;
use pinion_sdk::tool::Result;
use pinion_sdk::{service, tools, ui};
use serde_json::Value;

use crate::server::{self, Server, State};
use crate::settings::{Exposure, Settings};
use crate::tool::Tool;
use crate::{names, offer, resources};

pub struct Hub {
    /// Without a session, a shell command has started the client. A server then connects only when it is needed.
    pub has_session: bool,
    servers: RefCell<Vec<Rc<Server>>>,
    may_enable_codemode: Cell<bool>,
    /// What is wrong with the files as a whole.
    pub problems: RefCell<Vec<String>>,
    told: RefCell<HashSet<String>>,
    /// Whether the resource tools are deferred, if they are on offer.
    resource_tools: Cell<Option<bool>>,
}

impl Hub {
    pub fn start() -> Result<Rc<Self>> {
        let hub = Rc::new(Self {
            has_session: tools::groups().is_ok(),
            servers: RefCell::default(),
            may_enable_codemode: Cell::new(true),
            problems: RefCell::default(),
            told: RefCell::default(),
            resource_tools: Cell::default(),
        });
        hub.read_files()?;
        let mut awaited = hub.servers();
        awaited.retain(|server| server.settings.borrow().may_have(Exposure::Direct));
        let readying = async move {
            join_all(awaited.iter().map(|server| server.settled())).await;
            service::ready();
        };
        spawn(readying).detach();
        Ok(hub)
    }

    pub fn servers(&self) -> Vec<Rc<Server>> {
        self.servers.borrow().clone()
    }

    pub fn server(&self, name: &str) -> Result<Rc<Server>> {
        server::find(&self.servers(), name)
    }

    /// The server and its tool, by the name that the model knows.
    pub async fn tool(&self, name: &str) -> Option<(Rc<Server>, Tool)> {
        let find = || {
            self.servers().into_iter().find_map(|server| {
                let tool = server.listing.borrow().as_ref()?.tools[*server.offered.borrow().get(name)?].clone();
                Some((server, tool))
            })
        };
        // The call may be older than this instance, or than the server's entry.
        for server in self.servers() {
            if find().is_none() && name.starts_with(&names::group(&server.name)) {
                server.settled().await;
            }
        }
        find()
    }

    /// A server whose connection is not affected stays connected.
    pub fn read_files(self: &Rc<Self>) -> Result<()> {
        let listing = endpoints::all()?;
        let options: Value = serde_json::from_str(&listing.options).unwrap_or_default();
        self.may_enable_codemode.set(options["autoEnableCodemode"] != false);
        let (mut old, mut servers, mut groups) = (self.servers.take(), Vec::new(), HashSet::new());
        for endpoint in listing.endpoints {
            let is_first = !endpoint.is_enabled || groups.insert(names::group(&endpoint.name));
            let settings = settings_of(&endpoint, is_first);
            let kept = old.iter().position(|server| settings.as_ref().is_ok_and(|it| can_stay(server, &endpoint, it)));
            servers.push(match (kept.map(|index| old.remove(index)), settings) {
                (Some(server), Ok(settings)) => {
                    server.endpoint.replace(endpoint);
                    server.settings.replace(settings);
                    server.wake();
                    server
                }
                (_, settings) => {
                    let hub = Rc::downgrade(self);
                    let on_change = move |server: &Server| hub.upgrade().iter().for_each(|hub| hub.publish(server));
                    Server::start(endpoint, settings, self.has_session, on_change)
                }
            });
        }
        for server in old {
            service::withdraw(&names::group(&server.name));
            spawn(async move { server.close().await }).detach();
        }
        self.servers.replace(servers.clone());
        servers.iter().for_each(|server| self.publish(server));
        self.publish_resource_tools();

        let invalid =
            servers.iter().filter_map(|server| if let State::Invalid(it) = server.state() { Some(it) } else { None });
        let problems: Vec<_> = listing.problems.iter().cloned().chain(invalid).collect();
        let told = self.told.replace(problems.iter().cloned().collect());
        problems.iter().filter(|problem| self.has_session && !told.contains(*problem)).for_each(ui::warn);
        self.problems.replace(listing.problems);
        Ok(())
    }

    fn publish(&self, server: &Server) {
        if self.has_session && server.is_usable() && self.servers.borrow().iter().any(|it| std::ptr::eq(&**it, server))
        {
            offer::publish(server, &self.servers(), self.may_enable_codemode.get());
            self.publish_resource_tools();
        }
    }

    fn publish_resource_tools(&self) {
        let is_deferred = resources::are_deferred(&self.servers()).filter(|_| self.has_session);
        if self.resource_tools.replace(is_deferred) != is_deferred {
            resources::publish(is_deferred);
        }
    }

    pub async fn close(&self) {
        join_all(self.servers().iter().map(|server| server.close())).await;
    }
}

fn can_stay(server: &Server, endpoint: &Endpoint, settings: &Settings) -> bool {
    let (before, set_before) = (server.endpoint.borrow(), server.settings.borrow());
    (&before.name, before.revision, set_before.timeout_ms())
        == (&endpoint.name, endpoint.revision, settings.timeout_ms())
        && set_before.protocol == settings.protocol
        && server.is_usable()
        && endpoint.is_enabled
}

/// An error is a sentence.
fn settings_of(endpoint: &Endpoint, is_first_of_its_name: bool) -> std::result::Result<Settings, String> {
    let settings = match &endpoint.address {
        Address::Invalid(problem) => return Err(problem.clone()),
        _ if !is_first_of_its_name => Err("another server's name differs only in `-` and `_`. Rename one".into()),
        address => Settings::read(&endpoint.options, matches!(address, Address::Program(_))),
    };
    let place = endpoint.file.as_ref().map(|file| format!(" in {file}")).unwrap_or_default();
    settings.map_err(|cause| format!("The entry {:?}{place} cannot be used: {cause}.", endpoint.name))
}
