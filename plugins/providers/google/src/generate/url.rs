//! Where a request goes.

use pinion_sdk::provider::Failure;

/// An id can also be a resource's name, in the forms that Google's SDK takes.
pub fn of(is_vertex: bool, base: &str, id: &str) -> Result<String, Failure> {
    if id.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
        return Err(Failure::fatal(format!("The model id {id:?} cannot be part of a URL.")));
    }
    let version = if is_vertex && !base.split('/').skip(3).any(is_version) { "/v1" } else { "" };
    let id = escaped(id);
    let (base, name) = match (is_vertex, id.split_once('/')) {
        (true, Some(("projects", _))) => (base.split_once("/projects/").map_or(base, |(root, _)| root), id),
        (true, Some(("publishers" | "models", _))) | (false, Some(("models" | "tunedModels", _))) => (base, id),
        (true, Some((publisher, model))) => (base, format!("publishers/{publisher}/models/{model}")),
        (true, None) => (base, format!("publishers/google/models/{id}")),
        (false, _) => (base, format!("models/{id}")),
    };
    Ok(format!("{base}{version}/{name}:streamGenerateContent?alt=sse"))
}

/// A version is a segment such as `v1` or `v1beta1`.
fn is_version(segment: &str) -> bool {
    let Some(rest) = segment.strip_prefix('v') else { return false };
    let (major, minor) = rest.split_once("beta").unwrap_or((rest, ""));
    !major.is_empty() && major.bytes().chain(minor.bytes()).all(|byte| byte.is_ascii_digit())
}

fn escaped(id: &str) -> String {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~@/".contains(&byte);
    id.bytes().map(|byte| if is_safe(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

#[test]
fn paths() {
    for (is_vertex, base, id, path) in [
        (false, "/v1beta", "m", "/v1beta/models/m"),
        (false, "", "models/m", "/models/m"),
        (false, "", "tunedModels/m", "/tunedModels/m"),
        (false, "", "a b?c#d%2e:é\\", "/models/a%20b%3Fc%23d%252e%3A%C3%A9%5C"),
        (true, "", "m", "/v1/publishers/google/models/m"),
        (true, "/vertex", "google/m@1", "/vertex/v1/publishers/google/models/m@1"),
        (true, "/v1beta1", "publishers/p/models/m", "/v1beta1/publishers/p/models/m"),
        (true, "/v1/projects/p/locations/l", "m", "/v1/projects/p/locations/l/publishers/google/models/m"),
        (true, "/v1/projects/p/locations/l", "projects/q/endpoints/7", "/v1/projects/q/endpoints/7"),
    ] {
        let url = of(is_vertex, &format!("http://v1{base}"), id).unwrap();
        assert_eq!(url, format!("http://v1{path}:streamGenerateContent?alt=sse"));
    }
    assert!(["", "../files", "a//b", "a/."].iter().all(|id| of(false, "", id).is_err()));
}
