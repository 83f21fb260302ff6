//! Finds the pinion binary to copy to a remote: this one, or that of a release for another platform.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use pinion_config::Variables;

use crate::protocol::VERSION;

const INSTALL_SCRIPT: &str = include_str!("../../../../install.sh");
/// Names the folder of the release's archives, when pinion is built and when it runs.
const RELEASE_VARIABLE: &str = "PINION_RELEASE_URL";

static IS_OWN_BINARY: AtomicBool = AtomicBool::new(false);

/// Says that this program can act as the helper.
pub(crate) fn note_own_binary() {
    IS_OWN_BINARY.store(true, Ordering::Relaxed);
}

/// A binary's path, with the hash of its content.
#[derive(Clone)]
pub(super) struct Binary {
    pub path: PathBuf,
    pub hash: String,
}

impl Binary {
    /// The binary for machines like this one.
    pub fn own(variables: &Variables) -> io::Result<Self> {
        let path = match IS_OWN_BINARY.load(Ordering::Relaxed) {
            // This is the running file even after an upgrade has replaced it.
            true if cfg!(target_os = "linux") => "/proc/self/exe".into(),
            true => std::env::current_exe()?,
            false => variables
                .find_program("pinion")
                .ok_or_else(|| io::Error::other("there is no pinion on the PATH to copy there"))?,
        };
        Self::at(path, variables.cache_dir().map(|cache| cache.join("binary-hash")))
    }

    /// Hashing takes as long as a start does, so the hash is kept in `memo`.
    fn at(path: PathBuf, memo: Option<PathBuf>) -> io::Result<Self> {
        let file = File::open(&path)?;
        let found = file.metadata()?;
        let stamp = format!("{} {} {}.{} ", found.ino(), found.len(), found.mtime(), found.mtime_nsec());
        let kept = memo.as_ref().and_then(|memo| fs::read_to_string(memo).ok()).unwrap_or_default();
        if let Some(hash) = kept.strip_prefix(&stamp).filter(|hash| blake3::Hash::from_hex(hash).is_ok()) {
            return Ok(Self { path, hash: hash.into() });
        }
        let hash = blake3::Hasher::new().update_reader(file)?.finalize().to_string();
        memo.iter().for_each(|memo| _ = pinion_files::replace_private(memo, format!("{stamp}{hash}").as_bytes()));
        Ok(Self { path, hash })
    }

    /// Downloads this version's archive for a platform such as `aarch64-linux`, once. An error is a sentence.
    pub async fn of_release(platform: &str, variables: &Variables) -> Result<Self, String> {
        let unknown = || format!("This build is from no release, and {RELEASE_VARIABLE} names no folder of archives.");
        let url = variables.text(RELEASE_VARIABLE).or(option_env!("PINION_RELEASE_URL")).ok_or_else(unknown)?;
        let cache = variables.cache_dir().ok_or("There is no cache folder to download to. Set HOME.")?;
        let source = blake3::hash(url.as_bytes()).to_hex();
        let prefix = cache.join("releases").join(format!("{VERSION}-{platform}-{}", &source[..8]));
        let path = prefix.join("bin/pinion");
        if !path.is_file() {
            install(url, platform, &prefix, variables).await?;
        }
        Self::at(path, None).map_err(|cause| format!("The download cannot be read: {cause}."))
    }
}

/// The script checks the archive against the release's checksums.
async fn install(url: &str, platform: &str, prefix: &Path, variables: &Variables) -> Result<(), String> {
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", INSTALL_SCRIPT, "install.sh", url]).env_clear().envs(&variables.0).current_dir("/");
    command.env("PINION_PREFIX", prefix).env("PINION_PLATFORM", platform).stdin(Stdio::null()).kill_on_drop(true);
    let output = command.output().await.map_err(|cause| format!("Cannot start the shell: {cause}."))?;
    let said = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(said.lines().last().unwrap_or_default().into()) }
}

/// This machine's platform, as the archives name it.
pub(super) fn own_platform() -> String {
    let machine = rustix::system::uname();
    let (processor, system) = (machine.machine().to_string_lossy(), machine.sysname().to_string_lossy());
    format!("{processor}-{}{}", system.to_lowercase(), if cfg!(target_env = "musl") { "-musl" } else { "" })
}
