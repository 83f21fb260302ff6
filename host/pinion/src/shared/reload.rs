//! Reads a session's files again, and swaps its loadout.

use std::sync::Arc;
use std::time::Duration;

use pinion_runtime::Plugin;
use serde_json::json;

use super::{Loader, Shared};
use crate::loadout::{Draft, needing_loading};
use crate::plugins::gather::Candidate;
use crate::{Engine, Notice, Result};

/// How long a reload waits for a script that it replaces.
const FAREWELL: Duration = Duration::from_secs(2);

impl Shared {
    async fn prepare(&self, plugin: &Arc<Plugin>) -> std::result::Result<(), String> {
        plugin.prepare().await?;
        let starts = plugin.script().is_none() || self.services.try_out(plugin).await;
        starts.then_some(()).ok_or_else(|| "it does not start".into())
    }

    /// Whether scripts offer other providers or resources than the loadout has.
    pub(super) fn lacks_additions(&self) -> bool {
        let loadout = self.loadout();
        let offered = needing_loading(self.services.groups(), &loadout.plugins);
        !offered.iter().map(|group| &group.additions).eq(loadout.offered.iter().map(|group| &group.additions))
    }

    pub async fn load_additions(&self) {
        if self.services.are_kept()
            && self.lacks_additions()
            && let Err(error) = self.reload().await
        {
            self.options.warn(format!("What extensions add was not loaded. {error}"));
        }
    }

    /// Reads the files again, compiles what has changed, and only then swaps. On an error, all stays as it was.
    pub async fn reload(&self) -> Result<()> {
        let _one_at_a_time = self.reloading.lock().await;
        let (Loader { engine: engine @ Engine { builtins, .. }, options, warnings, .. }, before) =
            (&self.loader, self.loadout());
        {
            let [before, now] = &mut *warnings.lock().unwrap();
            *before = std::mem::take(now);
        }
        let (running, named) = (&before.plugins.added[..], self.named_files());
        let options = &named.applied_to(options);
        let is_running = |plugin: &Arc<Plugin>| running.iter().any(|earlier| Arc::ptr_eq(&earlier.plugin, plugin));
        let mut draft =
            Draft::new(options, before.config.load_again(options)?, engine, Some(&named.with_versions(running)))?;
        for candidate in std::mem::take(&mut draft.candidates) {
            let prepared = if is_running(&candidate.plugin) { Ok(()) } else { self.prepare(&candidate.plugin).await };
            let Err(reason) = prepared else {
                draft.candidates.push(candidate);
                continue;
            };
            let kept = running.iter().find(|earlier| candidate.is_version_of(earlier));
            let problem = format!("{} cannot be used as a plugin: {reason}.", candidate.path.display());
            draft.left_out.note(options, &problem, candidate.may_guard(), kept);
            draft.candidates.extend(kept.cloned());
        }
        draft.offered = if self.services.are_kept() { self.services.groups() } else { before.offered.clone() };
        let mut loadout = draft.finish(options, &self.environment.policy, builtins, Some(running))?;
        loadout.registry.take_over(&before.registry);
        options.api_key.iter().for_each(|key| loadout.registry.override_key(&self.keyed_provider, key));
        if loadout.config.settings.sandbox != before.config.settings.sandbox {
            options.warn("A change to the sandbox settings takes effect at the next start.".into());
        }

        let loadout = Arc::new(loadout);
        let is_leaving = |plugin: &Arc<Plugin>| {
            plugin.script().is_some() && !loadout.plugins.scripts().any(|staying| Arc::ptr_eq(staying, plugin))
        };
        for lane in self.lanes().iter().take(1).filter(|_| before.plugins.scripts().any(is_leaving)) {
            lane.announce_to("session_shutdown", is_leaving, || json!({"reason": "reload"}));
            _ = tokio::time::timeout(FAREWELL, lane.flush_events()).await;
        }
        *self.loadout.write().unwrap() = loadout.clone();
        self.endpoints.reload(loadout.clone());
        for (index, lane) in self.lanes().into_iter().enumerate() {
            lane.refit();
            if index == 0 && self.services.are_kept() {
                lane.keep_services();
            }
            if lane.started.initialized() {
                lane.announce_to(
                    "session_start",
                    |plugin| !is_running(plugin) && !builtins.iter().any(|own| Arc::ptr_eq(own, plugin)),
                    || json!({"reason": "reload"}),
                );
            }
        }
        let new = loadout.plugins.added.iter().filter(|candidate| !is_running(&candidate.plugin));
        for name in new.map(Candidate::name) {
            if running.iter().any(|earlier| earlier.name() == name) {
                *self.versions_loaded.lock().unwrap().entry(name.into()).or_default() += 1;
            }
            (options.notices)(Notice::Info(format!("Loaded the plugin {name}.")));
        }
        let gone =
            running.iter().filter(|earlier| loadout.plugins.added.iter().all(|now| now.name() != earlier.name()));
        gone.for_each(|earlier| (options.notices)(Notice::Info(format!("Unloaded the plugin {}.", earlier.name()))));
        self.reloaded.send_replace(());
        Ok(())
    }
}
