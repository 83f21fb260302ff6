//! Reads a component's manifest and the names that it imports and exports, without compiling it.

use wasmparser::{Chunk, Encoding, Parser, Payload};

const MANIFEST_SECTION: &str = "pinion:manifest";

pub(crate) struct Sections<'a> {
    pub manifest: &'a [u8],
    pub imports: Vec<&'a str>,
    pub exports: Vec<&'a str>,
}

/// The manifest may be in the component, or in a module inside it, which is where a linker puts it.
pub(crate) fn read(mut bytes: &[u8]) -> Result<Sections<'_>, String> {
    let (mut manifests, mut imports, mut exports) = (Vec::new(), Vec::new(), Vec::new());
    let (mut parser, mut outer) = (Parser::new(0), Vec::new());
    let malformed = |cause: wasmparser::BinaryReaderError| format!("it is damaged or truncated: {}", cause.message());
    if !Parser::is_component(bytes) && !Parser::is_core_wasm(bytes) {
        return Err("it is not a WebAssembly file; a plugin must be a WebAssembly component".into());
    }
    loop {
        let Chunk::Parsed { consumed, payload } = parser.parse(bytes, true).map_err(malformed)? else {
            return Err("it is truncated".into());
        };
        bytes = &bytes[consumed..];
        match payload {
            Payload::Version { encoding: Encoding::Module, .. } if outer.is_empty() => {
                return Err("it is a core module, not a component; convert it with `wasm-tools component new`".into());
            }
            Payload::ModuleSection { parser: inner, .. } | Payload::ComponentSection { parser: inner, .. } => {
                outer.push(std::mem::replace(&mut parser, inner));
            }
            // Code is most of the file, and start-up should not page it in.
            Payload::CodeSectionStart { size, .. } => {
                parser.skip_section();
                bytes = bytes.get(size as usize..).ok_or("it is truncated")?;
            }
            Payload::CustomSection(section) if section.name() == MANIFEST_SECTION => manifests.push(section.data()),
            Payload::ComponentExportSection(section) if outer.is_empty() => {
                for export in section {
                    exports.push(export.map_err(malformed)?.name.name);
                }
            }
            Payload::ComponentImportSection(section) if outer.is_empty() => {
                for import in section {
                    imports.push(import.map_err(malformed)?.name.name);
                }
            }
            Payload::End(_) => match outer.pop() {
                Some(resumed) => parser = resumed,
                None => break,
            },
            _ => {}
        }
    }
    match manifests[..] {
        [manifest] => Ok(Sections { manifest, imports, exports }),
        [] => Err(format!("it has no manifest; add one as the custom section {MANIFEST_SECTION}")),
        _ => Err("it has more than one manifest".into()),
    }
}
