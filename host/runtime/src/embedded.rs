//! A plugin inside the program, with all that its build could work out beforehand.

use std::sync::Arc;

use crate::cache::{Content, Source};
use crate::{Manifest, Plugin, Runtime};

/// Starting with these reads no page of any component, and a first run compiles none that has its code.
#[derive(Clone, Copy)]
pub struct Embedded {
    name: &'static str,
    manifest: &'static [u8],
    hash: [u8; 32],
    content: EmbeddedContent,
}

/// The form that a plugin is embedded in.
#[derive(Clone, Copy)]
pub enum EmbeddedContent {
    /// As any plugin's file has it.
    Component(&'static [u8]),
    /// What `pinion_compiler::pack` made of that.
    Packed(&'static [u8]),
}

impl Embedded {
    /// `manifest` is that of the component, and `hash` is the component's BLAKE3.
    ///
    /// # Safety
    /// Packed code is run unchecked, so it has to come from `pinion_compiler::pack`.
    #[expect(unsafe_code, reason = "loading compiled code")]
    pub const unsafe fn new(
        name: &'static str,
        manifest: &'static [u8],
        hash: [u8; 32],
        content: EmbeddedContent,
    ) -> Self {
        Self { name, manifest, hash, content }
    }

    /// What is embedded.
    pub fn content(&self) -> EmbeddedContent {
        self.content
    }

    /// It is granted all that it asks for. An error is the end of a sentence.
    pub fn plugin(self, runtime: &Arc<Runtime>) -> Result<Arc<Plugin>, String> {
        let manifest = Manifest::parse(self.manifest)?;
        let source = move || {
            let content = match self.content {
                EmbeddedContent::Component(bytes) => Content::Component(bytes.into()),
                EmbeddedContent::Packed(packed) => Content::Packed(packed),
            };
            Ok(Source { hash: self.hash.into(), content })
        };
        Ok(Plugin::from_source(runtime, self.name, manifest.asked(), manifest, Box::new(source)))
    }
}
