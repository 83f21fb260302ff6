//! The imports that wait, as futures, for a plugin that does several things at once. Dropping one cancels it.

mod tasks;

use std::pin::pin;

use futures_util::future::{Either, select};
pub use tasks::{Task, block_on, spawn};

pub use crate::bindings::concurrent::pinion::plugin::clock::sleep;

/// `None` if `work` takes longer than `ms`.
pub async fn timeout<T>(ms: u64, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(sleep(ms))).await {
        Either::Left((outcome, _)) => Some(outcome),
        Either::Right(_) => None,
    }
}

/// The programs and addresses that the user has listed for this plugin.
pub mod endpoints {
    pub use crate::bindings::concurrent::pinion::plugin::endpoints::{
        Address, Endpoint, Listing, all, configure, send, sign_in, sign_out, spawn,
    };
}

/// Commands, inside the OS sandbox.
pub mod process {
    pub use crate::bindings::concurrent::pinion::plugin::process::{Child, Command, Event, spawn};
}

/// Streaming HTTP.
pub mod http {
    pub use crate::bindings::additions::pinion::plugin1_1_0::browsing::send_for_agent;
    pub use crate::bindings::additions::pinion::plugin1_1_0::redirects::send_once;
    pub use crate::bindings::concurrent::pinion::plugin::http::{Body, Request, Response, send};
}

/// The user's models.
pub mod model {
    pub use crate::bindings::concurrent::pinion::plugin::model::{Answer, Question, ask};
}

/// Moving in the session's tree.
pub mod tree {
    pub use crate::bindings::additions::pinion::plugin1_1_0::tree::navigate;
}

/// The user's editor.
pub mod editor {
    pub use crate::bindings::additions::pinion::plugin1_1_0::editor::{
        Answer, Change, Draft, Event, Link, Suggestion, Verdict, open,
    };
}

/// Streamed requests to models, with tools.
pub mod inference {
    pub use crate::bindings::additions::pinion::plugin1_1_0::inference::{
        Answer, OwnModel, Query, Target, book, send_with_key, start,
    };
}

/// What the user does with pinion's own commands.
pub mod session {
    pub use crate::bindings::concurrent::pinion::plugin::session::{Step, take};
}

/// The session's tools.
pub mod tools {
    use crate::bindings::concurrent::pinion::plugin::tools as host;
    pub use crate::bindings::concurrent::pinion::plugin::tools::settled;
    use crate::tool::Output;

    /// Runs a tool. The call passes the hooks like one of the model's.
    pub async fn call(name: &str, arguments: &serde_json::Value) -> Result<Output, crate::Error> {
        host::call(name.into(), arguments.to_string()).await.map(Output)
    }
}

/// Dialogs. With nobody there, they get no answer.
pub mod ui {
    pub use crate::bindings::concurrent::pinion::plugin::ui::{Dialog, Form, Surface, SurfaceEvent, ask, open_surface};

    /// Returns the index of the option that the user picks.
    pub async fn select(title: &str, options: &[String]) -> Option<usize> {
        let picked = dialog(title, Form::Select(options.into())).await?;
        options.iter().position(|option| *option == picked)
    }

    /// The line that the user types.
    pub async fn input(title: &str, placeholder: &str) -> Option<String> {
        dialog(title, Form::Input(placeholder.into())).await
    }

    async fn dialog(title: &str, form: Form) -> Option<String> {
        ask(Dialog { title: title.into(), form, timeout_ms: None }).await
    }
}
