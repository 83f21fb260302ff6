//! Running a user's source file, and translating one.

pub use crate::bindings::additions::pinion::plugin1_1_0::isolation::{private_folder, spawn as spawn_isolated};
pub use crate::bindings::additions::pinion::plugin1_1_0::rights::{expect, holds, request_expected};
pub use crate::bindings::pinion::plugin::script::{
    Info, Source, describe, keep, load, recall, request, translate, variable, variables,
};
pub use crate::bindings::pinion::plugin::types::Translation;
use crate::bindings::translator::exports::pinion::plugin::translator as contract;
use crate::export::{Exported, log_panics};

/// Takes the files whose endings the manifest lists under `translates`.
pub trait Translator {
    /// An error is a sentence that names the place.
    fn translate(path: &str, text: &str) -> Result<Translation, String>;
}

impl<T: Translator> contract::Guest for Exported<T> {
    fn translate(path: String, text: String) -> Result<Translation, String> {
        log_panics();
        T::translate(&path, &text)
    }
}
