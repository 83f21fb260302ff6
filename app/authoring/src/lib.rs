//! What a plugin's author needs: a new project from a template, a build, and the manual.

mod build;
pub mod manual;
mod templates;
mod toolchain;

pub use build::build;
pub use templates::{Kind, Language, create};
