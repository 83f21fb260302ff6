//! Values that last from one script to the next. They are in the session, so each branch has its own.

use std::collections::BTreeMap;

use pinion_sdk::session;

const KIND: &str = "store";
const MAX_BYTES: usize = 1 << 20;

/// The values are JSON, and `None` removes a key.
type Changes = BTreeMap<String, Option<String>>;

#[derive(Default)]
pub struct Store {
    /// Read at first use.
    values: Option<BTreeMap<String, String>>,
    bytes: usize,
    changes: Changes,
}

impl Store {
    fn values(&mut self) -> Result<&mut BTreeMap<String, String>, String> {
        if self.values.is_none() {
            let earlier: Vec<Changes> = session::own_entries(KIND, u32::MAX).map_err(|error| error.message)?;
            let last: Changes = earlier.into_iter().flatten().fold(Changes::new(), |mut all, (key, json)| {
                all.insert(key, json);
                all
            });
            let values = self.values.insert(last.into_iter().filter_map(|(key, json)| Some((key, json?))).collect());
            self.bytes = values.iter().map(|(key, json)| key.len() + json.len()).sum();
        }
        Ok(self.values.get_or_insert_default())
    }

    pub fn get(&mut self, key: &str) -> Result<Option<String>, String> {
        Ok(self.values()?.get(key).cloned())
    }

    pub fn set(&mut self, key: String, json: Option<String>) -> Result<(), String> {
        let size = |json: Option<&String>| json.map_or(0, |json| key.len() + json.len());
        let old = size(self.values()?.get(&key));
        let bytes = self.bytes - old + size(json.as_ref());
        if bytes > MAX_BYTES {
            return Err(format!("The store is limited to {} MiB. Write large data to a file.", MAX_BYTES >> 20));
        }
        self.bytes = bytes;
        _ = match json.clone() {
            Some(json) => self.values()?.insert(key.clone(), json),
            None if old == 0 => return Ok(()),
            None => self.values()?.remove(&key),
        };
        self.changes.insert(key, json);
        Ok(())
    }

    pub fn save(&self) -> Result<(), String> {
        if self.changes.is_empty() {
            Ok(())
        } else {
            session::append(KIND, &self.changes).map_err(|error| error.message)
        }
    }
}
