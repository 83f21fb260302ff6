//! Where secrets, start-up files, package caches and toolchains usually are.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::{PolicyConfig, git};

/// Below the home folder, or the folder that a variable names.
const SECRETS: &[&str] = &[
    ".ssh",
    "$GNUPGHOME",
    ".gnupg",
    ".password-store",
    ".local/share/keyrings",
    "Library/Keychains",
    ".netrc",
    ".pgpass",
    ".my.cnf",
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
    // Clouds and forges
    ".aws",
    "$AWS_SHARED_CREDENTIALS_FILE",
    ".azure",
    ".config/gcloud",
    "$GOOGLE_APPLICATION_CREDENTIALS",
    ".config/doctl",
    ".config/rclone",
    ".config/op",
    ".kube",
    "$KUBECONFIG",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".git-credentials",
    ".config/git/credentials",
    ".config/gh",
    ".config/glab-cli",
    // Registries
    ".docker/config.json",
    ".config/containers/auth.json",
    ".pypirc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".local/share/uv/credentials",
    ".composer/auth.json",
    ".config/composer/auth.json",
    // Browsers and mail
    ".mozilla",
    ".config/mozilla",
    ".thunderbird",
    ".config/google-chrome",
    ".config/chromium",
    ".config/BraveSoftware",
    ".config/microsoft-edge",
    ".config/vivaldi",
    "snap/firefox",
    "snap/chromium",
    ".var/app",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Firefox",
    "Library/Cookies",
    // Agents
    ".pinion/auth.json",
    ".pinion/models.json",
    ".pinion/mcp.json",
    ".pinion/endpoint-auth.json",
    ".pinion/endpoints",
    ".pi/agent/auth.json",
    ".pi/agent/models.json",
    ".pi/agent/mcp.json",
    ".pi/agent/mcp-auth.json",
    ".codex/auth.json",
    ".claude/.credentials.json",
    ".claude.json",
    ".gemini/oauth_creds.json",
    ".local/share/opencode/auth.json",
    ".config/github-copilot",
    // Root can read these
    "/etc/shadow",
    "/etc/gshadow",
    "/etc/ssl/private",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/etc/ssh/ssh_host_rsa_key",
];

/// These also name the registry that a package manager needs, so they are hidden only if they hold a credential.
const MAYBE_SECRETS: &[&str] = &[
    ".npmrc",
    ".yarnrc.yml",
    ".bunfig.toml",
    ".pip/pip.conf",
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
];
const CREDENTIAL_WORDS: [&str; 3] = ["_auth", "token", "password"];
const GIT_CONFIGS: &[&str] = &[".gitconfig", ".config/git/config"];

/// What a shell, an editor, a desktop or another agent runs unasked.
const START_UP: &[&str] = &[
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".zlogin",
    ".config/fish",
    ".gitconfig",
    ".config/git",
    ".npmrc",
    ".vimrc",
    ".config/nvim",
    ".tmux.conf",
    ".config/autostart",
    ".config/systemd",
    "Library/LaunchAgents",
    ".local/bin",
    ".cargo/bin",
    ".cargo/env",
    ".cargo/config.toml",
    ".pinion",
    ".pi",
    ".claude",
    ".codex",
    ".agents",
];

/// Each with the program that uses it. A missing one is made only if that is installed.
const CACHES: &[(&str, &str)] = &[
    (".cargo/registry", "cargo"),
    (".cargo/git", "cargo"),
    (".npm", "npm"),
    (".cache/node-gyp", "npm"),
    (".cache/yarn", "yarn"),
    (".cache/pnpm", "pnpm"),
    (".local/share/pnpm/store", "pnpm"),
    (".bun/install/cache", "bun"),
    (".cache/deno", "deno"),
    (".cache/pip", "python3"),
    (".cache/uv", "uv"),
    (".cache/go-build", "go"),
    ("go/pkg", "go"),
    (".m2/repository", "mvn"),
    (".gradle/caches", "gradle"),
    (".cache/ccache", "ccache"),
    (".cache/zig", "zig"),
];

/// What `strict` can read, besides what is writable and the folders on `PATH`.
const SYSTEM_AND_TOOLCHAINS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/nix",
    "/snap",
    "/proc",
    "/sys",
    "/dev",
    "/System",
    "/Library",
    "/Applications/Xcode.app",
    "/private/var/db",
    ".cargo",
    ".rustup",
    "$RUSTUP_HOME",
    ".pyenv",
    ".nvm",
    ".asdf",
    ".sdkman",
    ".local/share/mise",
    ".local/share/uv",
    ".gitconfig",
    ".config/git",
];

/// Variables that move a folder of the home.
const MOVED: &[(&str, &str)] = &[
    (".npm", "npm_config_cache"),
    (".npm", "NPM_CONFIG_CACHE"),
    (".cache/yarn", "YARN_CACHE_FOLDER"),
    (".cache/pip", "PIP_CACHE_DIR"),
    (".cache/uv", "UV_CACHE_DIR"),
    (".cache/go-build", "GOCACHE"),
    (".cache/ccache", "CCACHE_DIR"),
    (".cache/huggingface", "HF_HOME"),
    ("go", "GOPATH"),
    (".gradle", "GRADLE_USER_HOME"),
    (".cargo", "CARGO_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".cache", "XDG_CACHE_HOME"),
    (".local/share", "XDG_DATA_HOME"),
];

/// A package cache.
#[derive(Clone, Debug)]
pub struct Cache {
    /// Its folder.
    pub path: PathBuf,
    /// The program that uses it.
    pub program: &'static str,
}

impl PolicyConfig {
    /// Adds the usual secrets, start-up files, caches and toolchains. `variable` reads the user's environment.
    pub fn with_usual_places<'a>(mut self, variable: impl Fn(&str) -> Option<&'a OsStr>) -> Self {
        let home = self.home.clone();
        let named = |name: &str| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let usual = |place: &str| match place.strip_prefix('$') {
            Some(name) => named(name),
            None if place.starts_with('/') => Some(place.into()),
            None => Some(home.as_ref()?.join(place)),
        };
        let moved = |place: &str| {
            MOVED.iter().find_map(|(folder, name)| {
                Some(named(name)?.join(Path::new(place).strip_prefix(folder).ok()?).components().collect())
            })
        };
        let both = |places: &[&str]| -> Vec<PathBuf> {
            places.iter().flat_map(|place| [usual(place), moved(place)]).flatten().collect()
        };

        self.search_path =
            std::env::split_paths(variable("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect();
        self.secrets.extend(both(SECRETS));
        self.secrets.extend(both(MAYBE_SECRETS).into_iter().filter(|file| holds_credential(file)));
        self.guarded.extend(both(START_UP));
        self.readable.extend([both(SYSTEM_AND_TOOLCHAINS), both(MAYBE_SECRETS)].concat());
        let named_by_git: Vec<_> =
            both(GIT_CONFIGS).iter().flat_map(|config| git::files_named(config, home.as_deref())).collect();
        self.readable.extend(named_by_git.clone());
        self.guarded.extend(named_by_git);
        let caches = CACHES
            .iter()
            .filter_map(|&(place, program)| Some(Cache { path: moved(place).or_else(|| usual(place))?, program }));
        self.caches.extend(caches);
        self
    }
}

fn holds_credential(file: &Path) -> bool {
    let text = file.is_file().then(|| std::fs::read(file).ok()).flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&text).to_lowercase();
    // Such as `${NPM_TOKEN}`, which only names one.
    text.lines().filter(|line| !line.contains("${")).any(|line| {
        let in_url = line
            .split_once("://")
            .is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|host| host.contains('@')));
        in_url || CREDENTIAL_WORDS.iter().any(|word| line.contains(word))
    })
}
