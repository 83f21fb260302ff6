//! The running plugins of a session, which all its lanes share.

mod guards;
mod named;
mod reload;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, RwLock, Weak};

use pinion_agent::async_trait;
use pinion_config::Context;
use pinion_endpoints::NamedEndpoints;
use pinion_machine::Machine;
use pinion_runtime::{CommandEntry, Environment, Plugin, Services};
use pinion_secrets::Secrets;

use self::reload::Reloads;
use crate::loader::{Loaded, Loader};

pub use guards::{UNGUARDED_QUESTION, confirm};
pub use named::LoadedPlugin;

/// Hears of changes to a session's plugins.
#[async_trait]
pub trait Subscriber: Send + Sync {
    /// Whether the plugins have heard `session_start` from this subscriber.
    fn has_started(&self) -> bool;
    /// A service offers other tools, commands or hooks than before.
    fn offers_changed(&self);
    /// A reload is about to drop these scripts. Only the oldest subscriber hears this.
    async fn unloading(&self, scripts: &[Arc<Plugin>]);
    /// A reload has taken effect, and has brought these new plugins or versions.
    fn reloaded(&self, new: &[Arc<Plugin>], is_oldest: bool);
}

/// Holds what a session has loaded, its services and endpoints, and the environment that its plugins run in.
pub struct PluginHost {
    /// The session's context.
    pub context: Context,
    /// The plugins' environment. Its sandbox and its connections last through reloads.
    pub environment: Environment,
    /// The machine that the tools run on.
    pub machine: Arc<dyn Machine>,
    /// The secrets that the model and the plugins must not see.
    pub secrets: Secrets,
    /// The plugins that stay running.
    pub services: Arc<Services>,
    /// The programs and addresses that plugins can open.
    pub endpoints: Arc<NamedEndpoints>,
    /// The loader that reloads use.
    pub loader: Loader,
    loaded: RwLock<Arc<Loaded>>,
    subscribers: Mutex<Vec<Weak<dyn Subscriber>>>,
    reloads: Reloads,
    /// The commands last sent to clients.
    offered_commands: Mutex<Vec<CommandEntry>>,
    /// The problems of the guards that the user has agreed to do without.
    waived_guards: tokio::sync::Mutex<HashSet<String>>,
}

impl PluginHost {
    /// A host for what `loader` has loaded. It starts nothing.
    pub fn new(
        context: Context,
        loader: Loader,
        loaded: Loaded,
        environment: Environment,
        machine: Arc<dyn Machine>,
        secrets: Secrets,
        endpoints: Arc<NamedEndpoints>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|me: &Weak<Self>| {
            let me = me.clone();
            let services = Services::new(move || me.upgrade().iter().for_each(|host| host.offers_changed()));
            let environment =
                Environment { services: Arc::downgrade(&services), endpoints: Some(endpoints.clone()), ..environment };
            Self {
                context,
                environment,
                machine,
                secrets,
                services,
                endpoints,
                loader,
                loaded: RwLock::new(loaded.into()),
                subscribers: Mutex::default(),
                reloads: Reloads::default(),
                offered_commands: Mutex::default(),
                waived_guards: Default::default(),
            }
        })
    }

    /// The settings, plugins, models and resources that are loaded now.
    pub fn loaded(&self) -> Arc<Loaded> {
        self.loaded.read().unwrap().clone()
    }

    /// Tells `subscriber` of changes for as long as it lives.
    pub fn subscribe(&self, subscriber: Weak<dyn Subscriber>) {
        let mut subscribers = self.subscribers.lock().unwrap();
        subscribers.retain(|subscriber| subscriber.strong_count() > 0);
        subscribers.push(subscriber);
    }

    /// The living subscribers, the oldest first.
    pub fn subscribers(&self) -> Vec<Arc<dyn Subscriber>> {
        self.subscribers.lock().unwrap().iter().filter_map(Weak::upgrade).collect()
    }

    fn offers_changed(self: &Arc<Self>) {
        self.subscribers().iter().for_each(|subscriber| subscriber.offers_changed());
        if self.subscribers().iter().any(|subscriber| subscriber.has_started()) && self.lacks_additions() {
            let host = self.clone();
            tokio::spawn(async move { host.load_additions().await });
        }
        let commands: Vec<_> = self.services.groups().iter().flat_map(|group| group.commands.clone()).collect();
        if std::mem::replace(&mut *self.offered_commands.lock().unwrap(), commands.clone()) != commands {
            self.reloads.done.send_replace(());
        }
    }
}
