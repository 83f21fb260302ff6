//! Decides whether a plugin may do what it asks. Every import that reaches the world asks here first.

use std::path::Path;

use reqwest::Url;

use crate::bindings::wit::types::{Error, ErrorKind};
use crate::capability::is_origin_of;
use crate::instance::Caller;
use crate::{Capability, Right};

impl Caller {
    /// `real` has its links resolved.
    pub fn require_read(&self, real: &Path) -> Result<(), Error> {
        self.decide(Right::Read, |place| self.place_covers(place, real), || format!("read {}", real.display()))
    }

    /// `real` has its links resolved.
    pub fn require_write(&self, real: &Path) -> Result<(), Error> {
        self.decide(Right::Write, |place| self.place_covers(place, real), || format!("write {}", real.display()))
    }

    /// A grant for one program does not cover setting its environment: `PATH` or `LD_PRELOAD` would run another.
    pub fn require_program(&self, program: &str, sets_environment: bool) -> Result<(), Error> {
        let with = if sets_environment { " with its own environment" } else { "" };
        let covers = |name: &str| name == "*" || (name == program && !sets_environment);
        self.decide(Right::Process, covers, || format!("run {program}{with}"))
    }

    pub fn require_origin(&self, url: &Url) -> Result<(), Error> {
        let origin = url.origin().ascii_serialization();
        self.decide(Right::Http, |granted| is_origin_of(granted, url), || format!("reach {origin}"))?;
        let (policy, port) = (&self.environment.policy, url.port_or_known_default().unwrap_or_default());
        if !policy.limits_plugins() || policy.reaches_host(url.host_str().unwrap_or_default(), port) {
            return Ok(());
        }
        Err(self.refuse(format!(
            "The sandbox does not allow {origin}. To allow it, the user can add it to `sandbox.network`."
        )))
    }

    pub fn require_setting(&self, key: &str) -> Result<(), Error> {
        let own = key.strip_prefix("plugins.").and_then(|rest| rest.strip_prefix(self.plugin.name()));
        if own.is_some_and(|rest| rest.is_empty() || rest.starts_with('.')) {
            return Ok(());
        }
        self.require(Right::Setting, key, &format!("read the setting {key}"))
    }

    /// Decides a right that holds for one name, or for none.
    pub fn require(&self, right: Right, value: &str, action: &str) -> Result<(), Error> {
        let wanted = Capability::new(right, value);
        self.decide(right, |held| Capability::new(right, held).covers(&wanted), || action.into())
    }

    pub fn require_tool(&self, name: &str) -> Result<(), Error> {
        self.require(Right::Tools, name, &format!("call the tool {name}"))
    }

    pub fn holds_path(&self, right: Right, real: &Path) -> bool {
        self.plugin.holds(right, |place| self.place_covers(place, real))
    }

    /// Whether the user has granted it this very path, or a folder above, by name.
    pub fn holds_by_name(&self, right: Right, real: &Path) -> bool {
        self.plugin.holds(right, |place| place.starts_with(['/', '~']) && self.place_covers(place, real))
    }

    pub fn place_covers(&self, place: &str, real: &Path) -> bool {
        let backend = &self.environment.backend;
        let in_workspace = real.starts_with(self.environment.workspace());
        match place {
            "any" => true,
            "workspace" => in_workspace,
            "temp" => backend.is_temporary(real),
            // A project could make a relative path a link to anywhere.
            path if !path.starts_with(['/', '~']) && !in_workspace => false,
            path => backend.resolve(&self.environment.anchored(path)).is_ok_and(|root| real.starts_with(root)),
        }
    }

    fn decide(&self, right: Right, covers: impl Fn(&str) -> bool, action: impl Fn() -> String) -> Result<(), Error> {
        let asked = self.plugin.asked().values(right).find(|value| covers(value));
        if asked.is_some() && self.plugin.holds(right, &covers) {
            return Ok(());
        }
        let remedy = match asked {
            None if right == Right::Setting => "Its manifest must list that under settings.".into(),
            None if right == Right::Endpoints => "Its manifest must specify a list under endpoints.".into(),
            None => format!("Its manifest must request that under capabilities.{}.", right.name()),
            Some(_) if self.plugin.script().is_some() => self.remedy_for_script(right.name()),
            Some(_) => format!("To allow it, the user can load or install the plugin with --grant {}.", right.name()),
        };
        let (name, action) = (self.plugin.name(), action());
        Err(self.refuse(format!("The plugin {name} does not have permission to {action}. {remedy}")))
    }

    pub fn remedy_for_script(&self, capability: &str) -> String {
        let name = self.plugin.name();
        format!(
            "To allow it, the user can put \"grants\": {{\"{name}\": [{capability:?}]}} in their settings.json, \
             or load it with -e and --grant {capability}."
        )
    }

    /// The user can look up each refusal, whatever the plugin makes of it.
    pub fn refuse(&self, message: String) -> Error {
        (self.environment.denials)(self.plugin.name(), &message);
        Error { kind: ErrorKind::Denied, message }
    }
}
