//! Compiled components on disk, by content and engine configuration.

use std::borrow::Cow;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::Component;

/// Each upgrade leaves entries behind. Removing one that is still wanted costs one compilation.
const KEEP_UNUSED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// A component. Its bytes are not looked at if the cache has its code.
pub(crate) struct Source {
    pub hash: blake3::Hash,
    pub content: Content,
}

pub(crate) enum Content {
    Component(Cow<'static, [u8]>),
    /// From the build of this program.
    Packed(&'static [u8]),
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
    let (component, code) = match &source.content {
        Content::Component(bytes) => (Component::from_binary(engine, bytes)?, None),
        Content::Packed(packed) => match pinion_compiler::unpack(packed)? {
            #[expect(unsafe_code, reason = "loading compiled code")]
            code if Engine::detect_precompiled(&code).is_some() => {
                // SAFETY: it is what `Embedded::new` was promised to be given.
                (unsafe { Component::deserialize(engine, &code) }?, Some(code))
            }
            bytes => (Component::from_binary(engine, &bytes)?, None),
        },
    };
    if let Some((dir, path)) = dir.zip(place) {
        // A cache that cannot be written costs only time.
        _ = store(dir, &path, &code.map_or_else(|| component.serialize(), Ok)?);
    }
    Ok(component)
}

fn store(dir: &Path, path: &Path, compiled: &[u8]) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(compiled)?;
    // Without this, a power cut could leave a name that points at half of the code.
    file.as_file().sync_data()?;
    file.persist(path)?;
    remove_unused(dir)
}

pub(crate) fn remove_unused(dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(dir)?.flatten() {
        let metadata = entry.metadata()?;
        if metadata.accessed()?.max(metadata.modified()?).elapsed().is_ok_and(|unused| unused > KEEP_UNUSED) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
