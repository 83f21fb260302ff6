//! Brings the sandbox's questions to a front end.

use std::sync::Arc;

use futures::future::BoxFuture;
use pinion_sandbox::{Approver, Lifetime, SandboxRequest};

use crate::Ui;

/// The user of a front end, as the sandbox asks them.
pub struct UiApprover(pub Arc<dyn Ui>);

impl Approver for UiApprover {
    fn approve<'a>(&'a self, request: &'a SandboxRequest) -> BoxFuture<'a, Option<Lifetime>> {
        self.0.consent(request)
    }

    fn is_present(&self) -> bool {
        self.0.is_attended()
    }
}
