//! Where secrets, start-up files, package caches and toolchains usually are.

use std::path::{Path, PathBuf};

use pinion_sandbox::PolicyConfig;

/// Where secrets are. An entry of these lists lies below the home, unless it is absolute or names a variable.
pub(crate) const SECRETS: &[&str] = &[
    ".ssh",
    "$GNUPGHOME",
    ".gnupg",
    ".password-store",
    ".local/share/keyrings",
    "Library/Keychains",
    ".netrc",
    "$NETRC",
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
    ".m2/settings-security.xml",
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

/// What a shell, an editor, a desktop or another agent runs unasked.
pub(crate) const START_UP: &[&str] = &[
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
    ".config/git",
    ".vimrc",
    ".config/nvim",
    ".tmux.conf",
    ".config/autostart",
    ".config/systemd",
    "Library/LaunchAgents",
    ".local/bin",
    ".cargo/bin",
    ".cargo/env",
    ".pinion",
    ".pi",
    ".claude",
    ".codex",
    ".agents",
];

/// Folders that programs download into, each with the program whose presence makes a missing one worth having.
///
/// Commands see the user's files there, and their writes go to a layer of the workspace's own.
pub(crate) const CACHES: &[(&str, &str)] = &[
    (".cargo/registry", "cargo"),
    (".cargo/git", "cargo"),
    (".rustup", ""),
    (".npm", "npm"),
    (".cache/node-gyp", ""),
    (".cache/node/corepack", ""),
    (".cache/yarn", ""),
    (".yarn/berry", "yarn"),
    (".cache/pnpm", ""),
    (".local/share/pnpm/store", "pnpm"),
    (".bun/install/cache", "bun"),
    (".cache/deno", ""),
    (".cache/ms-playwright", ""),
    (".cache/puppeteer", ""),
    (".cache/Cypress", ""),
    (".cache/pip", ""),
    (".cache/uv", ""),
    (".local/share/uv/python", "uv"),
    (".cache/pypoetry", ""),
    (".cache/pre-commit", ""),
    (".cache/huggingface/hub", ""),
    (".cache/go-build", ""),
    ("go/pkg/mod", "go"),
    ("go/pkg/sumdb", "go"),
    (".m2/repository", "java"),
    (".m2/wrapper", "java"),
    (".gradle", "java"),
    (".nuget/packages", "dotnet"),
    (".pub-cache", "dart"),
    (".conda/pkgs", "conda"),
    (".cache/composer", ""),
    (".cache/ccache", ""),
    (".cache/zig", ""),
];
/// Commands get an empty folder here, so that any other program has a cache too.
pub(crate) const OTHER_CACHES: &str = ".cache";

/// What `strict` can read of the rest of the machine.
pub(crate) const SYSTEM: &[&str] = &[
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
];

/// What can be read of the home, besides the caches, the folders on `PATH` and the package managers' settings.
pub(crate) const TOOLCHAINS: &[&str] = &[
    ".cargo/bin",
    ".cargo/env",
    ".pyenv",
    ".python-version",
    ".local/bin",
    ".local/lib",
    ".local/include",
    ".local/pipx",
    ".local/share/pipx",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".local/share/pypoetry",
    ".virtualenvs",
    ".conda/envs",
    "anaconda3",
    "miniconda3",
    "miniforge3",
    "micromamba",
    ".pixi/envs",
    ".nvm",
    ".nvmrc",
    ".volta",
    ".fnm",
    ".local/share/fnm",
    ".local/share/pnpm",
    ".bun/bin",
    ".bun/install/global",
    ".deno/bin",
    ".asdf",
    ".tool-versions",
    ".local/share/mise",
    ".config/mise/config.toml",
    ".sdkman",
    ".jdks",
    ".m2/toolchains.xml",
    "go/bin",
    "sdk",
    ".rbenv",
    ".rvm",
    ".gem/ruby",
    ".local/share/gem",
    ".ghcup",
    ".opam",
    ".elan",
    ".juliaup",
    ".dotnet",
    "flutter",
    "Android/Sdk",
    ".nix-profile",
    "/home/linuxbrew",
    ".terminfo",
    ".editorconfig",
    ".config/git/ignore",
    ".config/git/attributes",
    "$JAVA_HOME",
    "$GOROOT",
    "$PYENV_ROOT",
    "$NVM_DIR",
    "$CONDA_PREFIX",
    "$VIRTUAL_ENV",
    "$ANDROID_HOME",
    "$SSL_CERT_DIR",
    "/etc/resolv.conf",
];

/// Variables that list folders of libraries, which programs on `PATH` and compilers need.
pub(crate) const LIBRARY_PATHS: &[&str] = &["LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH", "NODE_PATH"];

/// Variables that move a file or a folder of the home. The first that is set wins.
pub(crate) const MOVED: &[(&str, &str)] = &[
    (".npm", "npm_config_cache"),
    (".npm", "NPM_CONFIG_CACHE"),
    (".npmrc", "npm_config_userconfig"),
    (".npmrc", "NPM_CONFIG_USERCONFIG"),
    (".cache/yarn", "YARN_CACHE_FOLDER"),
    (".yarn/berry", "YARN_GLOBAL_FOLDER"),
    (".local/share/pnpm/store", "pnpm_config_store_dir"),
    (".local/share/pnpm", "PNPM_HOME"),
    (".bun/install/cache", "BUN_INSTALL_CACHE_DIR"),
    (".cache/pip", "PIP_CACHE_DIR"),
    (".config/pip/pip.conf", "PIP_CONFIG_FILE"),
    (".cache/uv", "UV_CACHE_DIR"),
    (".config/uv/uv.toml", "UV_CONFIG_FILE"),
    (".cache/go-build", "GOCACHE"),
    (".config/go/env", "GOENV"),
    (".cache/ccache", "CCACHE_DIR"),
    (".cache/huggingface", "HF_HOME"),
    ("go/pkg/mod", "GOMODCACHE"),
    ("go", "GOPATH"),
    (".gradle", "GRADLE_USER_HOME"),
    (".nuget/packages", "NUGET_PACKAGES"),
    (".pub-cache", "PUB_CACHE"),
    (".cargo", "CARGO_HOME"),
    (".rustup", "RUSTUP_HOME"),
    (".gitconfig", "GIT_CONFIG_GLOBAL"),
    (".config", "XDG_CONFIG_HOME"),
    (".cache", "XDG_CACHE_HOME"),
    (".local/share", "XDG_DATA_HOME"),
];

/// Where programs look for an entry of these lists.
pub(crate) fn locate(config: &PolicyConfig, place: &str) -> Option<PathBuf> {
    moved(config, place).or_else(|| usual(config, place))
}

/// Each entry both at its usual path and where a variable has moved it.
pub(crate) fn locate_all(config: &PolicyConfig, places: &[&str]) -> Vec<PathBuf> {
    places.iter().flat_map(|place| [usual(config, place), moved(config, place)]).flatten().collect()
}

fn named_path(config: &PolicyConfig, name: &str) -> Option<PathBuf> {
    config.variable(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn usual(config: &PolicyConfig, place: &str) -> Option<PathBuf> {
    match place.strip_prefix('$') {
        Some(name) => named_path(config, name),
        None if place.starts_with('/') => Some(place.into()),
        None => Some(config.home.as_ref()?.join(place)),
    }
}

fn moved(config: &PolicyConfig, place: &str) -> Option<PathBuf> {
    MOVED.iter().find_map(|(folder, name)| {
        let rest = Path::new(place).strip_prefix(folder).ok()?;
        Some(named_path(config, name)?.join(rest).components().collect())
    })
}
