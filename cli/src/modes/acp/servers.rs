//! The MCP servers that an editor passes, as entries of `mcp.json`.

use agent_client_protocol::v1::schema::McpServer;
use pinion::types::Object;
use serde_json::{Value, json};

/// Their tools are direct, since the editor's user has chosen them for this session.
pub fn entries(servers: &[McpServer]) -> Object {
    let mut entries = Object::new();
    for server in servers.iter().map(|server| json!(server)) {
        let pairs = |field: &str| -> Object {
            let listed = server[field].as_array().into_iter().flatten();
            listed.filter_map(|pair| Some((pair["name"].as_str()?.into(), pair["value"].clone()))).collect()
        };
        let mut entry = json!({"exposure": "direct", "env": pairs("env"), "headers": pairs("headers")});
        for field in ["type", "command", "args", "url"] {
            server.get(field).into_iter().for_each(|value: &Value| entry[field] = value.clone());
        }
        let name = server["name"].as_str().unwrap_or_default().chars().take(60);
        let name: String = name.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
        let name = if entries.contains_key(&name) { format!("{name}_{}", entries.len()) } else { name };
        entries.insert(name, entry);
    }
    entries
}
