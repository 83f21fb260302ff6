//! A plugin inside the program, with all that its build could work out beforehand.

use std::sync::Arc;

use crate::cache::{Form, Source};
use crate::plugin::Code;
use crate::{Manifest, Plugin, Runtime};

/// Starting with these reads no page of any component, and a first run compiles none that has its code.
#[derive(Clone, Copy)]
pub struct Embedded {
    name: &'static str,
    manifest: &'static [u8],
    hash: [u8; 32],
    bytes: &'static [u8],
    form: Form,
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
        bytes: &'static [u8],
        form: Form,
    ) -> Self {
        Self { name, manifest, hash, bytes, form }
    }

    /// It is granted all that it asks for. An error is the end of a sentence.
    pub fn plugin(self, runtime: &Arc<Runtime>) -> Result<Arc<Plugin>, String> {
        let manifest = Manifest::parse(self.manifest)?;
        let source = move || Ok(Source { hash: self.hash.into(), bytes: self.bytes.into(), form: self.form });
        let mut plugin = Plugin::new(Code::new(runtime, Box::new(source)), self.name, manifest.asked(), manifest);
        plugin.is_embedded = true;
        Ok(Arc::new(plugin))
    }
}
