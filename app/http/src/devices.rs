//! The browsers that are signed in. Each is a file, so it can be revoked whether or not a server runs.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pinion::types::one_line;
use pinion_serve::unix_ms;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A device has to sign in again after this long.
pub(crate) const LIFETIME: Duration = Duration::from_secs(90 * 24 * 3600);
/// The time of a device's last use is saved no more often than this.
const SEEN_INTERVAL: Duration = Duration::from_secs(60);
const ID_CHARS: usize = 12;
const NAME_CHARS: usize = 60;

/// The devices of one server's folder.
#[derive(Clone)]
pub struct Devices(PathBuf);

/// A browser that is signed in.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    /// The name that revoking it takes.
    pub id: String,
    /// What the browser has called itself.
    pub name: String,
    /// When it signed in, in milliseconds since 1970.
    pub created: u64,
    /// When it last made a request, to the minute.
    pub last_seen: u64,
    /// Whether it is the one that asks.
    pub is_current: bool,
}

/// A device's file. It holds only hashes of the two secrets.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Saved {
    #[serde(skip)]
    pub id: String,
    name: String,
    created: u64,
    cookie_hash: String,
    key_hash: String,
}

/// What a new device is given.
pub(crate) struct Secrets {
    pub cookie: String,
    pub key: String,
}

/// Makes 122 random bits, as text.
pub(crate) fn random() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Hashes are compared in constant time.
fn has_hash(secret: &str, hash: &str) -> bool {
    blake3::Hash::from_hex(hash).is_ok_and(|hash| hash == blake3::hash(secret.as_bytes()))
}

impl Saved {
    pub fn has_key(&self, key: &str) -> bool {
        has_hash(key, &self.key_hash)
    }
}

impl Devices {
    /// The devices of the server in this folder.
    pub fn of(server_dir: &Path) -> Self {
        Self(server_dir.join("devices"))
    }

    fn path(&self, id: &str) -> Option<PathBuf> {
        (id.len() == ID_CHARS && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| self.0.join(id).with_extension("json"))
    }

    pub(crate) fn add(&self, name: &str) -> io::Result<Secrets> {
        let id = &random()[..ID_CHARS];
        let secrets = Secrets { cookie: format!("{id}.{}", random()), key: random() };
        let [cookie_hash, key_hash] = [&secrets.cookie, &secrets.key].map(|it| blake3::hash(it.as_bytes()).to_string());
        let (name, created) = (one_line(&name.replace(char::is_control, " "), NAME_CHARS), unix_ms(SystemTime::now()));
        let saved = Saved { id: id.into(), name, created, cookie_hash, key_hash };
        pinion_files::replace_private(&self.path(id).expect("the id is valid"), &serde_json::to_vec(&saved)?)?;
        Ok(secrets)
    }

    /// Reads a device, unless it is revoked or has expired.
    pub(crate) fn read(&self, id: &str) -> Option<Saved> {
        let saved: Saved = serde_json::from_slice(&fs::read(self.path(id)?).ok()?).ok()?;
        let age = Duration::from_millis(unix_ms(SystemTime::now()).saturating_sub(saved.created));
        (age < LIFETIME).then(|| Saved { id: id.into(), ..saved })
    }

    /// Finds the device that was given this cookie, and notes that it was seen.
    pub(crate) fn with_cookie(&self, cookie: &str) -> Option<Saved> {
        let saved = self.read(cookie.split_once('.')?.0).filter(|saved| has_hash(cookie, &saved.cookie_hash))?;
        if self.last_seen(&saved.id)?.elapsed().is_ok_and(|since| since > SEEN_INTERVAL) {
            _ = File::open(self.path(&saved.id)?).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(saved)
    }

    fn last_seen(&self, id: &str) -> Option<SystemTime> {
        self.path(id)?.metadata().and_then(|file| file.modified()).ok()
    }

    /// Lists the devices, the last seen first.
    pub fn list(&self) -> Vec<Device> {
        let describe = |path: PathBuf| {
            let Saved { id, name, created, .. } = self.read(path.file_stem()?.to_str()?)?;
            Some(Device { last_seen: unix_ms(self.last_seen(&id)?), id, name, created, is_current: false })
        };
        let mut devices: Vec<_> =
            self.0.read_dir().into_iter().flatten().flatten().filter_map(|it| describe(it.path())).collect();
        devices.sort_by_key(|device| std::cmp::Reverse(device.last_seen));
        devices
    }

    /// Signs a device out. Returns whether there was one with this id.
    pub fn revoke(&self, id: &str) -> io::Result<bool> {
        match self.path(id).map(fs::remove_file) {
            Some(Err(cause)) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            removed => Ok(matches!(removed, Some(Ok(())))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_expires_and_its_file_holds_no_secret() {
        let folder = tempfile::tempdir().unwrap();
        let devices = Devices::of(folder.path());
        let Secrets { cookie, key } = devices.add("a\x1b[2Jphone").unwrap();
        let mut saved = devices.with_cookie(&cookie).unwrap();
        assert!(saved.has_key(&key) && !saved.has_key(&cookie) && saved.name == "a [2Jphone");
        let path = devices.path(&saved.id).unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(!text.contains(&key) && !text.contains(&cookie[ID_CHARS + 1..]));
        saved.created -= LIFETIME.as_millis() as u64;
        fs::write(path, serde_json::to_vec(&saved).unwrap()).unwrap();
        assert!(devices.with_cookie(&cookie).is_none() && devices.list().is_empty());
    }
}
