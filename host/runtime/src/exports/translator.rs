//! Has a plugin translate a source file.

use super::output;
use crate::bindings::translator::TranslatorPluginPre;
use crate::bindings::wit::types::Translation;
use crate::instance::Caller;

impl Caller {
    /// Has the plugin translate a source file. An error is a sentence.
    pub async fn translate(&self, path: String, text: String) -> Result<Translation, String> {
        let done = call_export!(self, TranslatorPluginPre.pinion_plugin_translator.call_translate(path, text));
        done.await?.map_err(output::reason)
    }
}
