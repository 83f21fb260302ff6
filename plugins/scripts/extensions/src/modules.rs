//! Bytecode for this plugin's own modules and for the extension's, from the cache where it can be.

use std::cell::RefCell;
use std::collections::HashMap;

use pinion_quickjs::Compile;
use pinion_sdk::script::{self, Source, Translation};
use pinion_sdk::{Error, ErrorKind};

const OWN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));
const PARAMETERS: &str = "exports, require, module, __filename, __dirname, __vite_ssr_import__, \
    __vite_ssr_dynamic_import__, __vite_ssr_exports__, __vite_ssr_exportAll__, __vite_ssr_import_meta__";

#[derive(Default)]
pub struct Modules {
    /// Read, and not yet run.
    found: RefCell<HashMap<String, Source>>,
}

impl Modules {
    /// The real path of the first of these that is a file.
    pub fn find(&self, paths: &[String]) -> Result<Option<String>, Error> {
        for path in paths {
            let loaded = match script::load(path) {
                Err(Error { kind: ErrorKind::Denied, .. }) => {
                    script::request(&format!("read:{path}")).and_then(|()| script::load(path))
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
        source.ok_or_else(|| format!("{real} is gone."))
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
            None => {
                let (_, text) =
                    OWN.iter().find(|(own, _)| *own == name).ok_or(format!("There is no module {name}."))?;
                compile(
                    &format!("pinion:{name}"),
                    &format!("(function (exports, require, module) {{'use strict';{text}\n}})"),
                )?
            }
        };
        script::keep(key, &bytecode);
        Ok(bytecode)
    }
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
