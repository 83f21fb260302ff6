//! Real components that misbehave. Each is contained, and the allowed case stands beside the refused one.

mod bench;
mod grants;
mod limits;
mod loading;
mod providers;
mod strategies;
