//! Has a plugin translate a source file.

use std::sync::Arc;

use super::output;
use crate::bindings::translator::TranslatorPluginPre;
use crate::bindings::wit::types::Translation;
use crate::instance::Caller;
use crate::{Environment, Plugin};

impl Plugin {
    /// An error is a sentence.
    pub(crate) async fn translate(
        self: &Arc<Self>,
        environment: &Arc<Environment>,
        path: String,
        text: String,
    ) -> Result<Translation, String> {
        let caller = Caller::new(self, environment);
        let done = caller.call(move |mut store, linked| {
            Box::pin(async move {
                let plugin = TranslatorPluginPre::new(linked)?.instantiate_async(&mut store).await?;
                let translator = plugin.pinion_plugin_translator();
                store.run_concurrent(async |store| translator.call_translate(store, path, text).await).await?
            })
        });
        done.await?.map_err(output::reason)
    }
}
