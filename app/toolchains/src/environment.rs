//! What commands' programs are told, by variables and by copies of their settings, so that they work in the sandbox.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use pinion_files::{Replacement, nofollow};
use pinion_sandbox::Policy;
use pinion_sandbox::extension::Environment;

use crate::places::{MOVED, locate};
use crate::registries::SettingsFile;

/// Without mounts, variables send programs to these places in the layer, whether or not the user has them.
const MOVED_WITHOUT_MOUNTS: [&str; 12] = [
    ".cache",
    ".cache/pip",
    ".cache/uv",
    ".cache/go-build",
    ".cargo",
    ".npm",
    ".local/share/pnpm/store",
    ".yarn/berry",
    ".bun/install/cache",
    "go",
    "go/pkg/mod",
    ".gradle",
];
const PNPM_SETTINGS: &str = ".config/pnpm/rc";
const PNPM_STORE: &str = ".local/share/pnpm/store";

/// Writes the copies of the settings `files`. `redacted` are the variables that stand in for scrubbed ones.
pub(crate) fn configure(
    policy: &Policy,
    files: &[SettingsFile],
    redacted: &[(String, String)],
    environment: &mut Environment,
) -> io::Result<()> {
    let (config, home, has_mounts) = (&policy.config, policy.layer()?.home(), environment.has_mounts);
    let is_passed = |name: &str| environment.variables.contains_key(OsStr::new(name));
    let mut copies: Vec<_> = files.iter().map(|it| (&*it.place, it.path.clone(), it.redacted(&is_passed))).collect();
    for (name, value) in redacted {
        environment.variables.entry(name.into()).or_insert_with(|| value.into());
    }
    // Chromium does not start without a folder to write to, and its usual one holds the user's profile.
    environment.set("CHROME_CONFIG_HOME", policy.private_temp().join("chromium"));

    // pnpm puts its store into the project where it cannot link from the usual one, unless that is set.
    let store = locate(config, PNPM_STORE).filter(|_| config.is_installed("pnpm"));
    let store = store.map(|usual| if has_mounts { usual } else { home.join(PNPM_STORE) });
    if let Some((store, path)) = store.zip(locate(config, PNPM_SETTINGS)) {
        let own = copies.extract_if(.., |(place, ..)| *place == PNPM_SETTINGS).next();
        let (path, text) = own.map_or((path, String::new()), |(_, path, text)| (path, text));
        copies.push((PNPM_SETTINGS, path, format!("{text}\nstore-dir={}\n", store.display())));
        environment.set("pnpm_config_store_dir", store);
    }
    for (place, path, text) in copies {
        let copy = home.join(place);
        // A command may have left a link here.
        nofollow::force_folder(&home, copy.parent().unwrap_or(&home))?;
        let _ = copy.is_symlink().then(|| nofollow::remove(&copy));
        if !nofollow::read(&copy, text.len() as u64 + 1).is_ok_and(|saved| saved == text.as_bytes()) {
            Replacement::default().write_real(&copy, text.as_bytes())?;
        }
        environment.replaced_files.push((path, copy));
        if !has_mounts {
            move_to(environment, &home, place);
        }
    }
    if !has_mounts {
        use_own_caches(environment, policy, &home);
    }
    Ok(())
}

fn use_own_caches(environment: &mut Environment, policy: &Policy, home: &Path) {
    // Maven has no variable for its settings.
    environment.add_options("MAVEN_OPTS", &format!("-Duser.home={}", home.display()));
    if !policy.mode().is_read_only() {
        MOVED_WITHOUT_MOUNTS.iter().for_each(|place| move_to(environment, home, place));
    }
    if policy.config.is_installed("pnpm") {
        environment.set("npm_config_store_dir", home.join(PNPM_STORE));
    }
}

fn move_to(environment: &mut Environment, home: &Path, place: &str) {
    let place_of_variable = match place {
        ".pip/pip.conf" => ".config/pip/pip.conf",
        ".config/git/config" => ".gitconfig",
        _ => place,
    };
    for (_, name) in MOVED.iter().filter(|(known, _)| *known == place_of_variable) {
        environment.set(name, home.join(place));
    }
}
