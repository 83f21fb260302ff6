//! A session as one self-contained HTML page.
//!
//! All of the page is made here, and none by its script. So it reads well with scripts off, and session text
//! meets just two writers, both of which escape it: maud's templates and pulldown-cmark's. The tree is cut into
//! branches that stand one after another, so the page nests no deeper for a longer session. The script only hides
//! what is off the chosen path.
//!
//! The store is read twice, first for the totals and the sidebar. In return, one entry is in memory at a time.

mod branches;
mod content;
mod entry;
mod figures;
mod head;
mod markdown;
mod message;
mod overview;
mod page;
mod sidebar;
mod text;
mod tool;

pub use page::html;

/// This tag stands near the start of every page, and tells it from a file that must not be overwritten.
pub const MARK: &str = r#"<meta name="generator" content="pinion">"#;
