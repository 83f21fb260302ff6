//! The names that the model and the user know a server's things by.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

const MAX_TOOL_CHARS: usize = 64;
const HASH_CHARS: usize = 8;

pub fn hash(text: &str, chars: usize) -> String {
    format!("{:x}", Sha256::digest(text))[..chars].into()
}

fn clean(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

pub fn group(server: &str) -> String {
    format!("mcp__{}", clean(server))
}

/// Names that would collide, or be too long, end in a hash.
pub fn tools<'a>(server: &str, tools: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let plain = |tool| format!("{}__{}", group(server), clean(tool));
    let mut counts = HashMap::<_, usize>::new();
    tools.clone().for_each(|tool| *counts.entry(plain(tool)).or_default() += 1);
    let named = |tool| match plain(tool) {
        name if name.len() <= MAX_TOOL_CHARS && counts[&name] == 1 => name,
        name => {
            let start = &name[..name.len().min(MAX_TOOL_CHARS - HASH_CHARS - 1)];
            format!("{start}_{}", hash(&format!("{server}\0{tool}"), HASH_CHARS))
        }
    };
    tools.map(named).collect()
}

pub fn command(server: &str, prompt: &str) -> String {
    format!("mcp:{server}:{}", prompt.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c), "-"))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::collection::hash_set;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn tools_get_names_that_differ_and_fit(server in "[a_-]{1,64}", tools in hash_set("(x{60})?[a_.é -]{1,3}", 0..20)) {
            let names: HashSet<_> = super::tools(&server, tools.iter().map(String::as_str)).into_iter().collect();
            prop_assert_eq!(names.len(), tools.len());
            prop_assert!(names.iter().all(|name| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')));
        }
    }
}
