//! A terminal, and widgets for it. Nothing here knows of agents.
//!
//! A widget turns its content into [`Row`]s for a width. Rows can be kept, scrolled and searched, so a frame costs what
//! is on the screen and not what came before. They are drawn on a [`Canvas`], which is a ratatui buffer with links and
//! pictures beside it, and the [`Terminal`] writes the lines that differ from the last frame.
//!
//! A canvas takes no control character, so no text can drive the terminal, whichever way it came.

mod canvas;
pub mod diff;
mod editor;
pub mod fuzzy;
mod highlight;
mod inline_image;
pub mod keys;
mod list;
mod markdown;
mod terminal;
pub mod text;
mod theme;
mod viewport;

pub use canvas::{Canvas, Frame};
pub use editor::Editor;
pub use highlight::Highlighter;
pub use inline_image::InlineImage;
pub use list::{Choice, List};
pub use markdown::{Markdown, table};
pub use ratatui::layout::Rect;
pub use ratatui::style::{Modifier, Style};
pub use termina::event::{MouseEvent, MouseEventKind};
pub use terminal::{Capabilities, Decoder, ImageProtocol, Input, Keyboard, Terminal, restore};
pub use text::{Row, Run};
pub use theme::{Appearance, Role, Theme};
pub use viewport::{Document, Viewport};
