//! Takes text from the user's own editor and from the clipboard.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use pinion_console::desktop::{self, Clip};

use crate::config::variable;
use crate::session::Session;
use crate::state::{Holder, Ui};

/// Opens the prompt in the user's editor. That runs outside the sandbox, so no project can name it.
pub async fn edit_externally(ui: &Ui) -> Result<()> {
    let configured =
        ui.settings.config().preferences.own_settings()["externalEditor"].as_str().unwrap_or_default().to_owned();
    let named = [configured, variable("VISUAL"), variable("EDITOR")].into_iter().find(|name| !name.trim().is_empty());
    let editor = named.unwrap_or_else(|| "vi".into());
    let mut file = tempfile::Builder::new().prefix("pinion-prompt-").suffix(".md").tempfile()?;
    file.write_all(ui.composer.get().editor.expanded().as_bytes())?;

    ui.screen.lend(Holder::Program);
    let mut command = tokio::process::Command::new("sh");
    let status = command.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(file.path()).status().await;
    ui.screen.take_back();
    let status = status.context("Cannot start the shell")?;
    ensure!(
        status.success(),
        "{editor} failed ({status}), so your text is unchanged. Set EDITOR, or the setting externalEditor."
    );
    let file = file.into_temp_path();
    let text = match pinion::read_text(&file) {
        Ok(read) => read.unwrap_or_default().replace("\r\n", "\n"),
        Err(error) => bail!("{error} The file is kept at {}.", file.keep()?.display()),
    };
    ui.composer.edit().editor.set_text(text.trim_end_matches('\n'));
    Ok(())
}

pub async fn paste_clipboard(ui: &Ui, session: &Session) -> Result<()> {
    match ui.activity.unless_interrupted("Reading the clipboard", desktop::paste()).await.transpose()? {
        Some(Clip::Text(text)) => insert_pasted(ui, &text.replace("\r\n", "\n")),
        Some(Clip::Png(bytes)) => super::attachments::paste_image(ui, session, "png", &bytes).await?,
        None => {}
    }
    Ok(())
}

/// Inserts text into the search if that is open, and else into the editor.
pub fn insert_pasted(ui: &Ui, text: &str) {
    ui.dialogs.hold_back();
    let mut shown = ui.conversation.edit();
    shown.search.as_mut().unwrap_or(&mut ui.composer.edit().editor).paste(text);
    shown.run_search();
}
