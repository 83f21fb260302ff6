//! The mirrors and repositories in Maven's `settings.xml`.

use pinion_sandbox::PolicyConfig;
use roxmltree::{Document, Node};

use super::{Registries, basic_auth, expand};

pub(super) fn read(found: &mut Registries, config: &PolicyConfig, text: &str) {
    let Ok(document) = Document::parse(text) else { return };
    let named = |name: &'static str| document.descendants().filter(move |node| node.tag_name().name() == name);
    let field = |node: Node, name: &str| {
        Some(expand(node.children().find(|child| child.tag_name().name() == name)?.text()?.trim(), config))
    };
    for repository in named("mirror").chain(named("repository")).chain(named("pluginRepository")) {
        let server = named("server").find(|server| field(*server, "id") == field(repository, "id"));
        let credential = server.and_then(|server| basic_auth(&field(server, "username")?, &field(server, "password")?));
        found.add_index(&field(repository, "url").unwrap_or_default(), credential);
    }
    for proxy in named("proxy").filter(|proxy| field(*proxy, "active").is_none_or(|active| active == "true")) {
        let Some(host) = field(proxy, "host") else { continue };
        let port = field(proxy, "port").unwrap_or("8080".into());
        let Ok(mut url) = url::Url::parse(&format!("http://{host}:{port}")) else { continue };
        let _ = url.set_username(&field(proxy, "username").unwrap_or_default());
        let _ = url.set_password(field(proxy, "password").as_deref());
        found.add_proxy(url.as_str());
    }
}
