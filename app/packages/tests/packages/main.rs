//! Installs from folders, local repositories and loopback servers into a throwaway home.

mod consent;
mod downloads;
mod loading;
mod local;
mod logins;
mod npm;
mod projects;
mod repositories;
mod rig;
mod server;
