//! What commands' programs are told, by variables and by copies of their settings, so that they work in the sandbox.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::places::MOVED;
use crate::{Mode, Policy, ReadablePath, WritablePath, git, nofollow};

/// These hold a list of options, to which the sandbox adds its own.
pub(crate) const OPTION_LISTS: [&str; 3] = ["MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS"];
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

pub(crate) struct Environment {
    variables: BTreeMap<OsString, OsString>,
    /// Files of the user's, each with the file that commands find in its place.
    pub replaced: Vec<(PathBuf, PathBuf)>,
}

impl Environment {
    /// `given` is what the launcher was given. It writes the copies of the user's settings.
    pub fn prepare(policy: &Policy, given: &[(OsString, OsString)], namespaces: bool) -> io::Result<Self> {
        let (registries, home) = (&policy.paths().registries, policy.storage.layer()?.home());
        let mut environment = Self { variables: given.iter().cloned().collect(), replaced: Vec::new() };
        for (name, value) in &registries.variables {
            environment.variables.entry(name.into()).or_insert_with(|| value.into());
        }
        environment.set("TMPDIR", policy.storage.temp());
        // Chromium does not start without a folder to write to, and its usual one holds the user's profile.
        environment.set("CHROME_CONFIG_HOME", policy.storage.temp().join("chromium"));

        // pnpm puts its store into the project where it cannot link from the usual one, unless that is set.
        let store = policy.config.place(PNPM_STORE).filter(|_| policy.config.is_installed("pnpm"));
        let store = store.map(|usual| if namespaces { usual } else { home.join(PNPM_STORE) });
        let mut copies: Vec<_> = (registries.files.iter())
            .map(|file| {
                (&*file.place, file.path.clone(), file.redacted(&|name| given.iter().any(|(known, _)| known == name)))
            })
            .collect();
        if let Some((store, path)) = store.zip(policy.config.place(PNPM_SETTINGS)) {
            let own = copies.extract_if(.., |(place, ..)| *place == PNPM_SETTINGS).next();
            let (path, text) = own.map_or((path, String::new()), |(_, path, text)| (path, text));
            copies.push((PNPM_SETTINGS, path, format!("{text}\nstore-dir={}\n", store.display())));
            environment.set("pnpm_config_store_dir", store);
        }
        for (place, path, text) in copies {
            // A command may have left a link here.
            let copy = WritablePath::new(home.join(place));
            nofollow::make_own_folder(&home, copy.path().parent().unwrap_or(&home))?;
            let _ = copy.path().is_symlink().then(|| copy.remove());
            let saved = ReadablePath::new(copy.path().into(), Mode::Off).open();
            if saved.and_then(|file| io::read_to_string(file.take(text.len() as u64 + 1))).ok().as_ref() != Some(&text)
            {
                copy.write(text.as_bytes())?;
            }
            environment.replaced.push((path, copy.path().into()));
            if !namespaces {
                environment.move_to(&home, place);
            }
        }
        if !namespaces {
            environment.use_own_caches(policy, &home);
        }
        Ok(environment)
    }

    fn use_own_caches(&mut self, policy: &Policy, home: &Path) {
        // Maven has no variable for its settings.
        self.add([("MAVEN_OPTS".into(), format!("-Duser.home={}", home.display()).into())]);
        if policy.mode() != Mode::ReadOnly {
            MOVED_WITHOUT_MOUNTS.iter().for_each(|place| self.move_to(home, place));
        }
        if policy.config.is_installed("pnpm") {
            self.set("npm_config_store_dir", home.join(PNPM_STORE));
        }
    }

    fn move_to(&mut self, home: &Path, place: &str) {
        let place_of_variable = if place == ".pip/pip.conf" {
            ".config/pip/pip.conf"
        } else if place == ".config/git/config" {
            ".gitconfig"
        } else {
            place
        };
        for (_, name) in MOVED.iter().filter(|(known, _)| *known == place_of_variable) {
            self.set(name, home.join(place));
        }
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn add(&mut self, variables: impl IntoIterator<Item = (OsString, OsString)>) {
        for (name, value) in variables {
            let known = self.variables.get(&name).filter(|_| OPTION_LISTS.iter().any(|list| name == *list));
            let value = known.map_or(value.clone(), |known| [known.as_os_str(), &value].join(OsStr::new(" ")));
            self.variables.insert(name, value);
        }
    }

    /// Covers hidden files that git tracks, and has git accept their covers.
    pub fn cover(&mut self, covers: Vec<(PathBuf, PathBuf)>) {
        for setting in git::index::SETTINGS.into_iter().filter(|_| !covers.is_empty()) {
            add_git_setting(&mut self.variables, setting);
        }
        self.replaced.extend(covers);
    }

    pub fn into_variables(self) -> Vec<(OsString, OsString)> {
        self.variables.into_iter().collect()
    }
}

/// Adds a key and its value to those that git takes from the environment. They beat its files, and yield to `-c`.
pub fn add_git_setting(variables: &mut BTreeMap<OsString, OsString>, (key, value): (&str, &str)) {
    let count = variables.get(OsStr::new("GIT_CONFIG_COUNT")).and_then(|count| count.to_str()?.parse().ok());
    let number: usize = count.unwrap_or(0);
    variables.insert(format!("GIT_CONFIG_KEY_{number}").into(), key.into());
    variables.insert(format!("GIT_CONFIG_VALUE_{number}").into(), value.into());
    variables.insert("GIT_CONFIG_COUNT".into(), (number + 1).to_string().into());
}
