//! Makes plugins out of `tests/guests/puppet`.

use serde_json::{Value, json};

const IDENTITY: &str = "name and version go here";
const SECTION: &str = "pinion:manifest";

/// Both texts have one length, so the sections keep their sizes.
pub fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    assert_eq!(old.len(), new.len());
    let mut result = bytes.to_owned();
    let places: Vec<_> = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(old.as_bytes())).collect();
    assert!(!places.is_empty(), "the guest does not hold {old}");
    places.into_iter().for_each(|at| result[at..at + new.len()].copy_from_slice(new.as_bytes()));
    result
}

/// The puppet with these fields in its manifest. By default it is version 1 of `p`, with a tool and a command
/// that have its name. A tool can be given as just its name.
pub fn puppet(fields: &Value) -> Vec<u8> {
    let name = fields["name"].as_str().unwrap_or("p");
    let mut manifest = json!({"name": name, "version": "1", "tools": [name], "commands": [{"name": name}]});
    manifest.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    for tool in manifest["tools"].as_array_mut().unwrap() {
        *tool = json!({"name": tool, "description": "Does steps.", "parameters": {"type": "object"}});
    }
    let identity = format!("{name} {}", manifest["version"].as_str().unwrap());
    let bytes = replaced(crate::guest("puppet"), IDENTITY, &format!("{identity:0$}", IDENTITY.len()));
    let section = [&[SECTION.len() as u8], SECTION.as_bytes(), manifest.to_string().as_bytes()].concat();
    // A custom section: its id, its size as three bytes of LEB128, its name and its content.
    let head = [0, section.len() as u8 | 0x80, (section.len() >> 7) as u8 | 0x80, (section.len() >> 14) as u8];
    [&replaced(&bytes, SECTION, &SECTION.replace(':', "-")), &head[..], &section].concat()
}
