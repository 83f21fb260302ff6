//! Gets credentials that expire: by signing in with OAuth, and from a cloud's own files and variables.
//!
//! A sign-in is driven by a provider's data, so this crate names no provider. It stores nothing.
//! An error is the end of a sentence, and quotes no secret.

mod cloud;
mod oauth;

pub use cloud::{Aws, Google, Machine};
pub use oauth::{Grant, OAuth, Refusal, ResourceOAuth, ResourceSignIn, SignInUi, Tokens};

/// This is far more than any token takes.
const MAX_ANSWER_BYTES: usize = 1 << 20;
const REQUEST_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);
