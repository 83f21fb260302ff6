//! Compiled components on disk, by content and engine configuration.

use std::borrow::Cow;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::time::Duration;

use pinion_files::{Draft, PRIVATE};
use wasmtime::Engine;
use wasmtime::component::Component;

/// Each upgrade leaves entries behind. Removing one that is still wanted costs one compilation.
const MAX_UNUSED_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A component. Its bytes are not looked at if the cache has its code.
pub(crate) struct Source {
    pub hash: blake3::Hash,
    pub bytes: Cow<'static, [u8]>,
    pub form: Form,
}

/// What a plugin's bytes are.
#[derive(Clone, Copy)]
pub enum Form {
    /// A component, as any plugin's file holds it.
    Component,
    /// What `pinion_compiler::pack` made of that, in the build of this program.
    Packed,
}

pub(crate) fn load_or_compile(engine: &Engine, dir: Option<&Path>, source: &Source) -> wasmtime::Result<Component> {
    let mut configuration = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut configuration);
    let place = dir.map(|dir| dir.join(format!("{}-{:016x}.cwasm", source.hash, configuration.finish())));

    #[expect(unsafe_code, reason = "loading compiled code")]
    // SAFETY: only `store` below writes here, since `Runtime::new` requires a folder that plugins and
    // confined commands cannot write. It renames whole files into place, so a mapped one never changes.
    if let Some(Ok(component)) = place.as_ref().map(|path| unsafe { Component::deserialize_file(engine, path) }) {
        return Ok(component);
    }
    let (component, code) = match source.form {
        Form::Component => (Component::from_binary(engine, &source.bytes)?, None),
        #[expect(unsafe_code, reason = "loading compiled code")]
        Form::Packed => {
            let code = pinion_compiler::unpack(&source.bytes)?;
            // SAFETY: the code is what `Embedded::new` was promised to be given.
            (unsafe { Component::deserialize(engine, &code) }?, Some(code))
        }
    };
    if let Some((dir, path)) = dir.zip(place) {
        // A cache that cannot be written costs only time.
        _ = store(dir, &path, &code.map_or_else(|| component.serialize(), Ok)?);
    }
    Ok(component)
}

fn store(dir: &Path, path: &Path, compiled: &[u8]) -> io::Result<()> {
    // It is never written in place, because another process may have it mapped.
    Draft::holding(path, PRIVATE, compiled)?.replace()?;
    remove_unused(dir)
}

pub(crate) fn remove_unused(dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(dir)?.flatten() {
        let metadata = entry.metadata()?;
        if metadata.accessed()?.max(metadata.modified()?).elapsed().is_ok_and(|unused| unused > MAX_UNUSED_AGE) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
