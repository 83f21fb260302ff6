//! Finds the secrets of a workspace and of the environment, and puts placeholders such as `[secret:DB_PASSWORD]` in
//! place of their values.
//!
//! The main design choice is to mask by value, and not by file. So a value is found wherever a program prints it, and
//! no program needs a doctored copy of `.env`. The cost is that a value which a program has encoded or cut up is not
//! recognised.
//!
//! A placeholder turns back into its value only in a file that holds that value already. So a write can keep a
//! secret, and can never take one somewhere else.

mod classify;
mod credentials;
mod dotenv;
mod files;
mod masker;
mod messages;
mod names;
mod placeholder;
mod restore;
mod secrets;
mod shapes;
mod stream;
mod table;

pub use credentials::CredentialFilter;
pub use names::has_secret_word;
pub use restore::Refusal;
pub use secrets::{Config, Known, Secrets, Variable};
pub use stream::Stream;
