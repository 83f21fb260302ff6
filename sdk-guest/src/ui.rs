//! The user. With nobody there, a dialog gets no answer and only notices are shown.

pub use crate::bindings::pinion::plugin::ui::{
    Dialog, Display, Form, Key, Notice, Size, Spinner, Status, Surface, SurfaceEvent, Tone, Widget, ask,
    is_interactive, is_terminal, open_surface, show, terminal_size,
};

/// Tells the user something.
pub fn notify(text: impl Into<String>) {
    show(&Display::Notice(Notice { text: text.into(), tone: Tone::Info }));
}

/// Tells the user that something is wrong.
pub fn warn(text: impl Into<String>) {
    crate::log::log(crate::log::Level::Warning, &text.into());
}

/// Sets or clears a few words in the footer.
pub fn set_status(key: &str, text: Option<String>) {
    show(&Display::Status(Status { key: key.into(), text }));
}

/// Sets or clears lines above the editor.
pub fn set_widget(key: &str, lines: Option<Vec<String>>) {
    show(&Display::Widget(Widget { key: key.into(), lines, below_editor: false }));
}

/// True only if the user says yes.
pub fn confirm(title: &str, message: &str) -> bool {
    dialog(title, Form::Confirm(message.into())).is_some_and(|answer| answer == "yes")
}

/// The option that the user picks.
pub fn select(title: &str, options: &[&str]) -> Option<String> {
    dialog(title, Form::Select(options.iter().map(|option| (*option).into()).collect()))
}

/// The line that the user types.
pub fn input(title: &str, placeholder: &str) -> Option<String> {
    dialog(title, Form::Input(placeholder.into()))
}

fn dialog(title: &str, form: Form) -> Option<String> {
    ask(&Dialog { title: title.into(), form, timeout_ms: None })
}
