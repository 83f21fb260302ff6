//! Decides whether a plugin may do what it asks. Every import that reaches the world asks here first.

use std::path::Path;

use pinion_sandbox::Policy;
use reqwest::Url;

use crate::Manifest;
use crate::bindings::wit::types::{Error, ErrorKind};

pub(crate) struct Grants<'a> {
    pub manifest: &'a Manifest,
    pub policy: &'a Policy,
}

impl Grants<'_> {
    /// `real` has its links resolved.
    pub fn read(&self, real: &Path) -> Result<(), Error> {
        let granted = self.manifest.capabilities.read.iter().any(|place| self.covers(place, real));
        self.decide(granted, "read", || format!("read {}", real.display()))
    }

    /// `real` has its links resolved.
    pub fn write(&self, real: &Path) -> Result<(), Error> {
        let granted = self.manifest.capabilities.write.iter().any(|place| self.covers(place, real));
        self.decide(granted, "write", || format!("write {}", real.display()))
    }

    /// A grant for one program does not cover setting its environment: `PATH` or `LD_PRELOAD` would run another.
    pub fn process(&self, program: &str, sets_environment: bool) -> Result<(), Error> {
        let covers = |name: &String| name == "*" || (name == program && !sets_environment);
        let with = if sets_environment { " with its own environment" } else { "" };
        self.decide(self.manifest.capabilities.process.iter().any(covers), "process", || format!("run {program}{with}"))
    }

    pub fn http(&self, url: &Url) -> Result<(), Error> {
        let covers = |origin: &String| origin == "*" || Url::parse(origin).is_ok_and(|o| o.origin() == url.origin());
        let granted = self.manifest.capabilities.http.iter().any(covers);
        self.decide(granted, "http", || format!("reach {}", url.origin().ascii_serialization()))
    }

    pub fn model(&self) -> Result<(), Error> {
        self.decide(self.manifest.capabilities.model, "model", || "ask a model".into())
    }

    pub fn setting(&self, name: &str) -> bool {
        self.manifest.settings.iter().any(|listed| listed == name)
    }

    fn covers(&self, place: &str, real: &Path) -> bool {
        match place {
            "any" => true,
            "workspace" => real.starts_with(self.policy.workspace()),
            "temp" => self.policy.in_temp(real),
            path => self.policy.resolve(path).is_ok_and(|root| real.starts_with(root)),
        }
    }

    fn decide(&self, granted: bool, capability: &str, action: impl Fn() -> String) -> Result<(), Error> {
        if granted {
            return Ok(());
        }
        let message = format!(
            "The plugin {} was not granted the right to {}. Its manifest has to ask for that under capabilities.{capability}.",
            self.manifest.name,
            action(),
        );
        Err(Error { kind: ErrorKind::Denied, message })
    }
}
