//! Signing in, refreshing and signing, against scripted servers.

mod sign_in;
mod sigv4;
