//! What one session puts behind the imports.

use std::sync::Arc;

use pinion_sandbox::{Launcher, Policy};
use serde_json::Value;

use crate::{HttpClient, Limits};

/// The world as one session's plugins find it, each within its own grants.
pub struct Environment {
    /// Which files can be read and written.
    pub policy: Arc<Policy>,
    /// Starts commands under the same policy.
    pub launcher: Launcher,
    /// Sends requests.
    pub http: HttpClient,
    /// All settings. A plugin reads those that its manifest lists.
    pub settings: Value,
    /// What each call may use.
    pub limits: Limits,
    /// Takes what plugins log.
    pub notices: NoticeSink,
}

/// Something for the user that is no part of the conversation. Its text is not to be trusted.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// Worth showing.
    Warning(String),
    /// Worth showing to someone who asked for detail.
    Debug(String),
}

/// Takes notices.
pub type NoticeSink = Arc<dyn Fn(Notice) + Send + Sync>;
