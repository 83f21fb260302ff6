//! Turns a session's settings into its sandbox policy, the environment of its commands, and the secrets to mask.

mod masking;
mod policy;
mod variables;

pub use masking::secrets;
pub use policy::{SandboxOptions, check_interrupted_sessions};
pub use variables::CommandVariables;
