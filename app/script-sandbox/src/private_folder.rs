//! Makes a script's private folder, which stands for the dot files and dot folders of the home.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use pinion_config::Context;
use pinion_files::nofollow;
use pinion_runtime::{Capabilities, Right, ScriptPlaces};
use pinion_sandbox::Policy;

/// Extensions look for the agent directory here.
const AGENT_DIR: &str = ".pi/agent";

const CONFIG_ENDINGS: [&str; 5] = ["json", "jsonc", "toml", "yaml", "yml"];
/// Many extensions look into these, which are the agent's and no extension's.
const AGENTS_FILES: [&str; 5] = ["settings.json", "models.json", "auth.json", "keybindings.json", "trust.json"];

/// The user's config file that `path` stands for, if the private folder has no such file.
pub(crate) fn real_config(places: &ScriptPlaces, context: &Context, path: &Path) -> Option<PathBuf> {
    let (inside, name) = (path.strip_prefix(&places.private).ok()?, path.file_name()?.to_str()?);
    if !CONFIG_ENDINGS.contains(&name.rsplit_once('.')?.1) || AGENTS_FILES.contains(&name) || path.exists() {
        return None;
    }
    let in_agent_dir = inside.strip_prefix(AGENT_DIR).ok().map(|rest| places.agent_dir.join(rest));
    in_agent_dir.into_iter().chain(context.variables.home().map(|home| home.join(inside))).find(|real| real.is_file())
}

/// Makes the folder, with a link to each part of the real agent directory that the script may read.
pub(crate) fn make(places: &ScriptPlaces, held: &Capabilities, session: &Policy) -> io::Result<()> {
    let own = places.private.join(AGENT_DIR);
    nofollow::make_folder(&places.private, 0o700)?;
    let agent_dir = places.agent_dir.canonicalize()?;
    // In a sandbox, such a link would lead to itself.
    if session.resolve(&format!("~/{AGENT_DIR}")).is_ok_and(|usual| usual == agent_dir) {
        return Ok(());
    }
    for granted in held.0.iter().filter(|it| it.right == Right::Read && it.value.starts_with(['/', '~'])) {
        let Some(real) = session.resolve(&granted.value).ok().filter(|real| *real != places.root) else { continue };
        let named = Path::new(&granted.value).strip_prefix(&places.agent_dir);
        let Ok(inside) = named.or_else(|_| real.strip_prefix(&agent_dir)) else { continue };
        let link = own.join(inside);
        // The script's own file of that name wins.
        if link.parent().is_some_and(|folder| nofollow::make_folder(folder, 0o700).is_ok()) {
            _ = symlink(&real, link);
        }
    }
    Ok(())
}
