//! Decides whether a folder is a project, all of whose files are worth saving.

use std::path::{Path, PathBuf};

use pinion_config::read_text;

/// The most that is copied of a folder with no sign of a project.
pub(crate) const SMALL_FILES: u64 = 10_000;
pub(crate) const SMALL_MB: u64 = 32;

const REPOSITORIES: [&str; 5] = [".git", ".hg", ".jj", ".svn", ".fslckout"];
const PROJECT_FILES: [&str; 24] = [
    ".gitignore",
    ".pinion",
    "AGENTS.md",
    "CLAUDE.md",
    "CMakeLists.txt",
    "Cargo.toml",
    "Gemfile",
    "MODULE.bazel",
    "Makefile",
    "Package.swift",
    "build.gradle",
    "build.gradle.kts",
    "build.zig",
    "composer.json",
    "deno.json",
    "flake.nix",
    "go.mod",
    "meson.build",
    "mix.exs",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "requirements.txt",
    "setup.py",
];
const TEMP_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const SYSTEM_FOLDERS: [&str; 10] =
    ["/home", "/Users", "/mnt", "/media", "/Volumes", "/etc", "/opt", "/srv", "/usr", "/var"];
const HOME_FOLDERS: [&str; 17] = [
    "Desktop",
    "Documents",
    "Downloads",
    "Movies",
    "Music",
    "Pictures",
    "Public",
    "Templates",
    "Videos",
    "Library",
    "Dropbox",
    "OneDrive",
    ".cache",
    ".config",
    ".local",
    ".local/share",
    ".local/state",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FolderKind {
    Project,
    /// The user and other programs put all sorts of things there, such as in a home folder.
    General,
    /// The folder counts as a project while it is small.
    Unmarked,
}

/// A folder, and what it is judged by.
pub(crate) struct Folder {
    /// The folder's real path. It is the top of the repository, if there is one below the home folder.
    pub path: PathBuf,
    pub home: Option<PathBuf>,
    pub temp_dir: Option<PathBuf>,
}

impl Folder {
    /// A prompt can make a project of a folder, so this looks each time.
    pub fn kind(&self) -> FolderKind {
        let has_any = |names: &[&str]| names.iter().any(|name| self.path.join(name).symlink_metadata().is_ok());
        let is_it = |other: &Path| other.canonicalize().is_ok_and(|other| other == self.path);
        let real_home = self.home.as_ref().and_then(|home| home.canonicalize().ok());
        let holds_home = self.path.parent().is_none() || real_home.is_some_and(|home| home.starts_with(&self.path));
        // A home can be a repository of dotfiles, and anybody can make one in a temp folder.
        let mut temp_dirs = TEMP_FOLDERS.iter().map(Path::new).chain(self.temp_dir.as_deref());
        if holds_home || temp_dirs.any(is_it) {
            FolderKind::General
        } else if has_any(&REPOSITORIES) {
            FolderKind::Project
        } else if SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(self.home_folders()).any(|other| is_it(&other)) {
            FolderKind::General
        } else if has_any(&PROJECT_FILES) {
            FolderKind::Project
        } else {
            FolderKind::Unmarked
        }
    }

    /// The usual folders of a home, with those that the desktop has named in the user's language.
    fn home_folders(&self) -> Vec<PathBuf> {
        let Some(home) = &self.home else { return Vec::new() };
        let listed = read_text(&home.join(".config/user-dirs.dirs")).ok().flatten().unwrap_or_default();
        let listed = listed.lines().filter_map(|line| line.strip_prefix("XDG_")?.split('"').nth(1));
        listed.map(|path| path.trim_start_matches("$HOME/")).chain(HOME_FOLDERS).map(|path| home.join(path)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::FolderKind::*;
    use super::*;

    #[test]
    fn a_folder_is_judged_by_its_place_and_then_by_its_files() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("home/.config")).unwrap();
        std::fs::write(root.join("home/.config/user-dirs.dirs"), "XDG_DOWNLOAD_DIR=\"$HOME/Téléchargements\"\n")
            .unwrap();
        for (path, content, kind) in [
            ("", ".git", General),
            ("home", ".git", General),
            ("temp", ".git", General),
            ("home/Downloads", "Makefile", General),
            ("home/Téléchargements", "a", General),
            ("home/Downloads/tool", "Makefile", Project),
            ("home/.config", ".git", Project),
            ("home/app", "package.json", Project),
            ("home/notes", "a", Unmarked),
        ] {
            std::fs::create_dir_all(root.join(path).join(content)).unwrap();
            let folder =
                Folder { path: root.join(path), home: Some(root.join("home")), temp_dir: Some(root.join("temp")) };
            assert_eq!(folder.kind(), kind, "{path}");
        }
    }
}
