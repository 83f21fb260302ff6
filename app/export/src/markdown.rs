//! Markdown that can neither add markup of its own nor make the browser fetch anything.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::text::plain;

/// Footnotes and heading attributes stay off, since they would let the text choose ids.
const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

pub fn render(source: &str) -> Markup {
    let source = plain(source);
    // For each link or image that is open, whether it became a link.
    let mut linked = Vec::new();
    let events = Parser::new_ext(&source, OPTIONS).filter_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        // A fence's language would become a class.
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::CodeBlock)),
        Event::Start(Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id }) => {
            let allowed = link_type == LinkType::Email || has_safe_scheme(&dest_url);
            linked.push(allowed);
            allowed.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => linked.pop()?.then_some(Event::End(TagEnd::Link)),
        other => Some(other),
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    html! { div.markdown { (PreEscaped(rendered)) } }
}

fn has_safe_scheme(url: &str) -> bool {
    let starts_with = |scheme: &str| url.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    ["http://", "https://", "mailto:"].into_iter().any(starts_with)
}

/// The words of the first paragraph or heading, without their marks.
pub fn opening_words(source: &str) -> String {
    let mut words = String::new();
    for event in Parser::new_ext(&plain(source), OPTIONS) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => words += &text,
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => break,
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Item | TagEnd::TableCell) => words.push(' '),
            _ => {}
        }
    }
    words
}
