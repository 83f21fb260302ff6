//! The pages on extending pinion, which the binary holds so that the model can read them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use pinion::Options;

macro_rules! pages {
    ($($folder:literal: $($name:literal)*;)*) => {
        &[$($((concat!($folder, "/", $name), include_str!(concat!("../../", $folder, "/", $name))),)*)*]
    };
}

const PAGES: &[(&str, &str)] = pages! {
    "docs": "extensions.md" "contract.md" "tutorial.md";
    "wit": "basics.wit" "commands.wit" "compaction.wit" "endpoints.wit" "fs.wit" "hooks.wit" "http.wit" "messages.wit"
        "model.wit" "process.wit" "provider.wit" "script.wit" "service.wit" "session.wit" "tool.wit" "tools.wit"
        "types.wit" "ui.wit" "worlds.wit";
};

/// The FNV-1a hash of the pages, which is worked out at build time so that starting reads none of them.
const MARK: u64 = {
    let (mut hash, mut page, mut at) = (0xcbf2_9ce4_8422_2325_u64, 0, 0);
    while page < PAGES.len() {
        hash = (hash ^ PAGES[page].1.as_bytes()[at] as u64).wrapping_mul(0x100_0000_01b3);
        (page, at) = if at + 1 < PAGES[page].1.len() { (page, at + 1) } else { (page + 1, 0) };
    }
    hash
};

/// The folder of the pages. It is the same for every version, since its path is in the system prompt.
pub fn unpacked(options: &Options) -> Option<PathBuf> {
    let folder = options.cache_dir()?.join("manual");
    let mark = folder.join(format!("{MARK:016x}"));
    (mark.exists() || write(&folder, &mark).is_ok()).then(|| folder.join("docs"))
}

fn write(folder: &Path, mark: &Path) -> io::Result<()> {
    let marks = folder.read_dir().into_iter().flatten().flatten();
    marks.for_each(|earlier| _ = fs::remove_file(earlier.path()));
    for (name, text) in PAGES {
        let file = folder.join(name);
        fs::create_dir_all(file.parent().unwrap_or(folder))?;
        fs::write(file, text)?;
    }
    fs::write(mark, "")
}
