//! Brings pasted images to the machine that the tools run on.

use std::path::Path;

use anyhow::{Result, ensure};
use base64::prelude::*;
use pinion_rpc::Command;
use pinion_rpc::answer::Answer;

use super::external::insert_pasted;
use crate::commands::path_in;
use crate::session::{Session, answer};
use crate::state::Ui;

const IMAGE_ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
const MAX_IMAGE_BYTES: u64 = 32 << 20;

/// Inserts pasted text. A terminal pastes the path of a file that is dropped on it, and an image's is of no use elsewhere.
pub fn paste(ui: &Ui, session: &Session, text: &str) {
    let path = Some(path_in(text)).filter(|_| !session.has_tools_here()).unwrap_or_default();
    let ending = Path::new(&path).extension().and_then(|ending| ending.to_str()).unwrap_or_default().to_lowercase();
    if !(path.starts_with('/') && IMAGE_ENDINGS.contains(&&*ending) && Path::new(&path).is_file()) {
        return insert_pasted(ui, text);
    }
    session.spawn(async move |ui, session| {
        let limit = MAX_IMAGE_BYTES >> 20;
        ensure!(std::fs::metadata(&path)?.len() <= MAX_IMAGE_BYTES, "{path} is over {limit} MiB. Use a smaller image.");
        paste_image(ui, session, &ending, &std::fs::read(&path)?).await
    });
}

/// Saves an image where the agent can read it, and inserts its path.
pub async fn paste_image(ui: &Ui, session: &Session, ending: &str, bytes: &[u8]) -> Result<()> {
    let saving = Command::SaveTempFile { suffix: format!(".{ending}"), data: BASE64_STANDARD.encode(bytes) };
    let path = answer!(session.work("Saving the image", saving), Answer::SaveTempFile { path } => path);
    insert_pasted(ui, &format!("{} ", path.display()));
    Ok(())
}
