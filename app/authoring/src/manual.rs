//! The pages on extending pinion, which the binary holds so that the model can read them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use pinion::Options;

const PAGES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/manual.rs"));
/// The hash of the pages, which is worked out at build time so that starting reads none of them.
const HASH: &str = env!("MANUAL_HASH");

/// Unpacks the pages, and returns their folder. It is the same for every version, since its path is in the system
/// prompt.
pub fn unpacked(options: &Options) -> Option<PathBuf> {
    let folder = options.cache_dir()?.join("manual");
    let stamp = folder.join(HASH);
    (stamp.exists() || write(&folder, &stamp).is_ok()).then(|| folder.join("docs"))
}

fn write(folder: &Path, stamp: &Path) -> io::Result<()> {
    let stamps = folder.read_dir().into_iter().flatten().flatten();
    stamps.for_each(|earlier| _ = fs::remove_file(earlier.path()));
    for (name, text) in PAGES {
        let file = folder.join(name);
        fs::create_dir_all(file.parent().unwrap_or(folder))?;
        fs::write(file, text)?;
    }
    fs::write(stamp, "")
}
