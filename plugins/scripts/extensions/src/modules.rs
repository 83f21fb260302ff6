//! Bytecode for this plugin's own modules and for the extension's, from the cache where it can be.

use std::cell::RefCell;
use std::collections::HashMap;

use pinion_quickjs::Compile;
use pinion_sdk::script::{self, Source, Translation};
use pinion_sdk::{Error, ErrorKind};

const OWN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));
const PARAMETERS: &str = "exports, require, module, __filename, __dirname, __vite_ssr_import__, \
    __vite_ssr_dynamic_import__, __vite_ssr_exports__, __vite_ssr_exportAll__, __vite_ssr_import_meta__";

/// An excerpt has this many bytes before its word's start, and after it.
const BEFORE: usize = 40;
const AFTER: usize = 160;

#[derive(Default)]
pub struct Modules {
    /// Read, and not yet run.
    found: RefCell<HashMap<String, Source>>,
}

impl Modules {
    /// The real path of the first of these that is a file.
    pub fn find(&self, paths: &[String], may_ask: bool) -> Result<Option<String>, Error> {
        for path in paths {
            let loaded = match script::load(path) {
                Err(Error { kind: ErrorKind::Denied, .. }) if may_ask => {
                    // One question covers all the modules of a dependency, and those that it imports.
                    let wanted = path.split_inclusive("/node_modules").next().unwrap_or(path);
                    script::request(&format!("read:{wanted}")).and_then(|()| script::load(path))
                }
                other => other,
            };
            if let Some(source) = loaded? {
                let real = source.path.clone();
                self.found.borrow_mut().insert(real.clone(), source);
                return Ok(Some(real));
            }
        }
        Ok(None)
    }

    pub fn take(&self, real: &str) -> Result<Source, String> {
        let source = self.found.borrow_mut().remove(real).or_else(|| script::load(real).ok().flatten());
        source.ok_or_else(|| format!("{real} no longer exists."))
    }

    /// The hash of a module, if it is there.
    pub fn hash(&self, real: &str) -> Option<String> {
        let real = self.find(&[real.into()], false).ok()??;
        Some(self.found.borrow()[&real].hash.clone())
    }

    /// The text around each place where a module that was found has one of `words`. JavaScript would search slowly.
    pub fn excerpts(&self, real: &str, words: &[String]) -> Vec<(String, String)> {
        let Ok(Source { text, .. }) = self.take(real) else { return Vec::new() };
        let places = words.iter().flat_map(|word| memchr::memmem::find_iter(text.as_bytes(), word));
        let around = |at: usize| {
            let (start, end) =
                (text.floor_char_boundary(at.saturating_sub(BEFORE)), text.floor_char_boundary(at + AFTER));
            (text[start..at].to_owned(), text[at..end].to_owned())
        };
        places.map(around).collect()
    }

    /// A module as a script for Node.js, which has to try the form that may await if the other does not compile.
    pub fn code(&self, name: &str, may_await: bool) -> Result<String, String> {
        if !name.starts_with('/') {
            return own(name);
        }
        let Source { path, text, hash } = self.take(name)?;
        let key = format!("code {may_await} {hash}");
        if let Some(kept) = script::recall(&key).and_then(|kept| String::from_utf8(kept).ok()) {
            return Ok(kept);
        }
        let translation = script::translate(&path, &text).map_err(|error| error.message)?;
        let code = wrapped(&translation, if may_await { "async" } else { "" });
        script::keep(&key, code.as_bytes());
        Ok(code)
    }

    /// An extension's module is named by its real path, and one of this plugin's by its place in `js/`.
    pub fn bytecode(&self, name: &str, compile: Compile) -> Result<Vec<u8>, String> {
        let source = name.starts_with('/').then(|| self.take(name)).transpose()?;
        let key = source.as_ref().map_or(name, |source| &source.hash);
        if let Some(kept) = script::recall(key) {
            return Ok(kept);
        }
        let bytecode = match &source {
            Some(Source { path, text, .. }) => {
                let translation = script::translate(path, text).map_err(|error| error.message)?;
                compile(path, &wrapped(&translation, "")).or_else(|_| compile(path, &wrapped(&translation, "async")))?
            }
            None => compile(&format!("pinion:{name}"), &own(name)?)?,
        };
        script::keep(key, &bytecode);
        Ok(bytecode)
    }
}

fn own(name: &str) -> Result<String, String> {
    let (_, text) = OWN.iter().find(|(own, _)| *own == name).ok_or(format!("Cannot find module {name}."))?;
    Ok(format!("(function (exports, require, module) {{'use strict';{text}\n}})"))
}

/// The code keeps its lines, and can declare names such as `require` itself.
fn wrapped(Translation { code, lines }: &Translation, keyword: &str) -> String {
    let is_es = ["__vite_ssr_export", "__vite_ssr_import__("].iter().any(|mark| code.contains(mark));
    let (strict, has_exports) = (if is_es { "'use strict';" } else { "" }, code.contains("__vite_ssr_export"));
    format!(
        "({{run({PARAMETERS}) {{ return ({keyword} function () {{{strict}{code}\n}}).call(exports); }}, \
         isEs: {has_exports}, lines: '{lines:?}'}})"
    )
}
