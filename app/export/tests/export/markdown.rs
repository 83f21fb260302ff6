//! Replies.

use crate::{Page, reply};

#[test]
fn a_reply_is_markdown() {
    let page = Page::of([reply("# The `plan`\n\n- **one**\n\n```rust\nlet a = &b;\n```\n\n| x |\n|---|\n| ~~y~~ |")]);
    assert_eq!(page.texts(".markdown :is(h1, li strong, pre, td del)"), ["The plan", "one", "let a = &b;\n", "y"]);
    assert_eq!(page.texts(".outline a"), ["The plan"]);
}

#[test]
fn raw_html_is_text() {
    let page = Page::of([reply("A Vec<String> <!-- here -->\n\n<script>\nalert(1)\n</script>")]);
    assert_eq!(page.texts(".markdown > *"), ["A Vec<String> <!-- here -->", "<script>\nalert(1)\n</script>"]);
}

#[test]
fn only_web_and_mail_addresses_become_links() {
    for (text, link) in [
        ("[x](https://example.com/a)", Some("https://example.com/a")),
        ("[x](HTTP://example.com)", Some("HTTP://example.com")),
        ("[x](mailto:x@example.com)", Some("mailto:x@example.com")),
        ("<x@example.com>", Some("mailto:x@example.com")),
        ("![x](https://example.com/a.png)", Some("https://example.com/a.png")),
        ("[![x](a.png)](https://example.com)", Some("https://example.com")),
        ("[x](javascript:alert(1))", None),
        ("[x](java&#115;cript:https://example.com)", None),
        ("<javascript:x>", None),
        ("[x]\n\n[x]: data:text/html,a", None),
        ("[x](//example.com)", None),
        ("[x](file:///project/a)", None),
        ("[x](#e1)", None),
        ("![x](data:image/png;base64,AAAA)", None),
    ] {
        let page = Page::of([reply(text)]);
        assert_eq!(page.attributes(".markdown a", "href"), Vec::from_iter(link), "{text}");
        assert!(page.texts(".markdown")[0].contains('x') && page.texts("img").is_empty(), "{text}");
    }
}
