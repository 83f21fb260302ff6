//! A plugin inside the program, with all that its build could work out beforehand.

use std::sync::Arc;

use crate::cache::Source;
use crate::{Manifest, Plugin, Runtime};

/// Starting with these reads no page of any component, and a first run compiles none that has its code.
#[derive(Clone, Copy)]
pub struct Embedded {
    name: &'static str,
    manifest: &'static [u8],
    hash: [u8; 32],
    bytes: &'static [u8],
    precompiled: &'static [u8],
}

impl Embedded {
    /// `manifest` is that of the component `bytes`, and `hash` is their BLAKE3.
    ///
    /// # Safety
    /// `precompiled` is run unchecked. It has to be empty, or what `pinion_compiler::precompile` made of `bytes`.
    #[expect(unsafe_code, reason = "loading compiled code")]
    pub const unsafe fn new(
        name: &'static str,
        manifest: &'static [u8],
        hash: [u8; 32],
        bytes: &'static [u8],
        precompiled: &'static [u8],
    ) -> Self {
        Self { name, manifest, hash, bytes, precompiled }
    }

    /// The component, as any plugin's file has it.
    pub fn bytes(&self) -> &'static [u8] {
        self.bytes
    }

    /// It is granted all that it asks for. An error is the end of a sentence.
    pub fn plugin(self, runtime: &Arc<Runtime>) -> Result<Arc<Plugin>, String> {
        let manifest = Manifest::parse(self.manifest)?;
        let source =
            move || Ok(Source { hash: self.hash.into(), bytes: self.bytes.into(), precompiled: self.precompiled });
        Ok(Plugin::from_source(runtime, self.name, manifest.asked(), manifest, Box::new(source)))
    }
}
