//! Decides whether a plugin may do what it asks. Every import that reaches the world asks here first.

use std::path::Path;

use reqwest::Url;

use crate::bindings::wit::types::{Error, ErrorKind};
use crate::{Capability, Environment, Plugin, Right};

pub(crate) struct Grants<'a> {
    pub plugin: &'a Plugin,
    pub environment: &'a Environment,
}

impl Grants<'_> {
    /// `real` has its links resolved.
    pub fn read(&self, real: &Path) -> Result<(), Error> {
        self.decide(Right::Read, |place| self.covers(place, real), || format!("read {}", real.display()))
    }

    /// `real` has its links resolved.
    pub fn write(&self, real: &Path) -> Result<(), Error> {
        self.decide(Right::Write, |place| self.covers(place, real), || format!("write {}", real.display()))
    }

    /// A grant for one program does not cover setting its environment: `PATH` or `LD_PRELOAD` would run another.
    pub fn process(&self, program: &str, sets_environment: bool) -> Result<(), Error> {
        let with = if sets_environment { " with its own environment" } else { "" };
        self.decide(
            Right::Process,
            |name| name == "*" || (name == program && !sets_environment),
            || format!("run {program}{with}"),
        )
    }

    pub fn http(&self, url: &Url) -> Result<(), Error> {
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

    pub fn setting(&self, key: &str) -> Result<(), Error> {
        let own = key.strip_prefix("plugins.").and_then(|rest| rest.strip_prefix(&self.plugin.manifest().name));
        if own.is_some_and(|rest| rest.is_empty() || rest.starts_with('.')) {
            return Ok(());
        }
        self.named(Right::Setting, key, &format!("read the setting {key}"))
    }

    /// For the rights that hold for one name, or for none.
    pub fn named(&self, right: Right, value: &str, action: &str) -> Result<(), Error> {
        let wanted = Capability::new(right, value);
        self.decide(right, |held| Capability::new(right, held).covers(&wanted), || action.into())
    }

    /// Whether the user has granted it this very path, or a folder above, by name.
    pub fn names(&self, right: Right, real: &Path) -> bool {
        self.plugin.holds(right, |place| place.starts_with(['/', '~']) && self.covers(place, real))
    }

    pub fn covers(&self, place: &str, real: &Path) -> bool {
        let Environment { backend, .. } = self.environment;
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
            None if right == Right::Setting => "Its manifest has to list that under settings.".into(),
            None if right == Right::Endpoints => "Its manifest has to name a list under endpoints.".into(),
            None => format!("Its manifest has to ask for that under capabilities.{}.", right.name()),
            Some(_) if self.plugin.script().is_some() => self.remedy_for_script(right.name()),
            Some(_) => format!("To allow it, the user can load or install the plugin with --grant {}.", right.name()),
        };
        Err(self.refuse(format!(
            "The plugin {} was not granted the right to {}. {remedy}",
            self.plugin.manifest().name,
            action()
        )))
    }

    pub fn remedy_for_script(&self, capability: &str) -> String {
        let name = &self.plugin.manifest().name;
        format!(
            "To allow it, the user can put \"grants\": {{\"{name}\": [{capability:?}]}} in their settings.json, \
             or load it with -e and --grant {capability}."
        )
    }

    /// The user can look up each refusal, whatever the plugin makes of it.
    pub fn refuse(&self, message: String) -> Error {
        (self.environment.denials)(&self.plugin.manifest().name, &message);
        Error { kind: ErrorKind::Denied, message }
    }
}

pub(crate) fn is_origin_of(granted: &str, url: &Url) -> bool {
    granted == "*" || Url::parse(granted).is_ok_and(|granted| granted.origin() == url.origin())
}
