//! A plugin's settings, its flags, and its own storage: one JSON file that all its sessions share.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pinion_types::Object;
use serde_json::Value;

use super::{Answer, error, storable};
use crate::bindings::additions::options;
use crate::bindings::wit::state;
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};

const MAX_STORED_BYTES: usize = 1 << 20;

impl state::Host for Instance {
    fn setting(&mut self, name: String) -> wasmtime::Result<Option<String>> {
        let value = name.split('.').try_fold(&*self.caller.environment.settings, |object, key| object.get(key));
        Ok(value.filter(|_| self.caller.require_setting(&name).is_ok()).map(ToString::to_string))
    }

    fn flag(&mut self, name: String) -> wasmtime::Result<Option<String>> {
        let value = self.caller.environment.flags.lock().unwrap().get(&name).cloned();
        // A script's flags are known only once it runs.
        if self.caller.plugin.script().is_some() {
            return Ok(value);
        }
        let own = self.caller.plugin.manifest().flags.iter().find(|flag| flag.name == name);
        Ok(own.and_then(|flag| value.or(flag.default.clone())))
    }

    fn get(&mut self, key: String) -> Answer<Option<String>> {
        Ok(read(&file(&self.caller)?)?.get(&key).map(Value::to_string))
    }

    fn set(&mut self, key: String, value: Option<String>) -> Answer<()> {
        Ok(store(&file(&self.caller)?, key, value)?)
    }
}

impl options::Host for Instance {
    fn set_flag(&mut self, name: String, value: Option<String>) -> Answer<()> {
        super::ui::check_size(&value)?;
        if self.caller.plugin.manifest().flags.iter().all(|flag| flag.name != name) {
            return Err(format!("The manifest does not list the flag {name:?}.").into());
        }
        let mut flags = self.caller.environment.flags.lock().unwrap();
        flags.remove(&name);
        flags.extend(value.map(|value| (name, value)));
        Ok(())
    }
}

fn file(caller: &Caller) -> Result<PathBuf, Error> {
    let folder =
        caller.environment.storage.as_ref().ok_or_else(|| error(ErrorKind::NotFound, "Storage is not available."))?;
    Ok(folder.join(format!("{}.json", caller.plugin.identity)))
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| error(ErrorKind::Other, format!("The plugin's storage, {}, cannot be used: {cause}.", path.display()))
}

fn read(path: &Path) -> Result<Object, Error> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Object::new()),
        bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(failed(path)),
    }
}

fn store(path: &Path, key: String, value: Option<String>) -> Result<(), Error> {
    let too_large = || error(ErrorKind::TooLarge, format!("The storage limit is {} MiB.", MAX_STORED_BYTES >> 20));
    let folder = path.parent().expect("it was joined to one");
    let lock = || {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        File::open(folder).inspect(|handle| _ = handle.lock())
    };
    let _one_writer = lock().map_err(failed(path))?;
    let mut stored = read(path)?;
    match value {
        Some(json) if json.len() > MAX_STORED_BYTES => return Err(too_large()),
        Some(json) => stored.insert(key, storable(&json)?),
        None => stored.shift_remove(&key),
    };
    let text = Value::Object(stored).to_string();
    if text.len() > MAX_STORED_BYTES {
        return Err(too_large());
    }
    pinion_files::replace_private(path, text.as_bytes()).map_err(failed(path))
}
