//! What a value's own characters say of it.

/// The starts of well-known issuers' tokens.
const ISSUERS: [&str; 22] = [
    "sk-",
    "sk_",
    "rk_live_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "eyJ",
    "npm_",
    "pypi-",
    "hf_",
    "SG.",
];
/// What stand-ins and default passwords are made of. A word comes before any that it begins with.
const STOCK_WORDS: [&str; 62] = [
    "password",
    "passwd",
    "pass",
    "p@ssw0rd",
    "passw0rd",
    "secret",
    "token",
    "key",
    "api",
    "access",
    "private",
    "client",
    "auth",
    "jwt",
    "session",
    "your",
    "mysql",
    "my",
    "here",
    "goes",
    "change",
    "replace",
    "insert",
    "me",
    "this",
    "please",
    "example",
    "sample",
    "dummy",
    "fake",
    "mock",
    "placeholder",
    "default",
    "testing",
    "test",
    "development",
    "dev",
    "production",
    "prod",
    "localhost",
    "local",
    "administrator",
    "admin",
    "root",
    "user",
    "postgresql",
    "postgres",
    "redis",
    "minio",
    "super",
    "very",
    "not",
    "needed",
    "insecure",
    "value",
    "qwerty",
    "openai",
    "app",
    "in",
    "db",
    "sk",
    "x",
];
/// With one of these, a value of stock words is a stand-in at any length.
const STAND_IN_WORDS: [&str; 6] = ["your", "here", "change", "replace", "example", "placeholder"];
const MAX_STOCK_BYTES: usize = 13;
const MIN_RUN_BYTES: usize = 16;
const MIN_RANDOM_BYTES: usize = 20;

/// Whether the value is unlikely to be in any text by chance, so that it can be masked wherever it stands.
pub(crate) fn is_distinctive(value: &str) -> bool {
    let count = |kind: fn(&u8) -> bool| value.bytes().filter(kind).count();
    let (small, capitals, digits) =
        (count(u8::is_ascii_lowercase), count(u8::is_ascii_uppercase), count(u8::is_ascii_digit));
    let symbols = count(|byte| !byte.is_ascii_alphanumeric() && !b" -_./".contains(byte));
    let is_mixed = small + capitals > 0 && digits + symbols > 0 || small > 0 && capitals >= 4;
    let kinds = value.bytes().fold(0u128, |seen, byte| seen | 1 << (byte & 0x7f)).count_ones();
    // The more a value could pass for an identifier, the longer it has to be.
    let min_bytes = match () {
        () if is_mixed => 8,
        () if value.contains(['-', ' ']) => 12,
        () if value.contains(['_', '.']) => 20,
        () => 16,
    };
    value.len() >= min_bytes && kinds >= 4 && !is_stock(value)
}

/// Whether the value is made only of stock words, as `changeme123` and `your-api-key-here` are.
fn is_stock(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    if lower.len() > MAX_STOCK_BYTES && !STAND_IN_WORDS.iter().any(|word| lower.contains(word)) {
        return false;
    }
    let letters = lower.trim_end_matches('!').trim_end_matches(|c: char| c.is_ascii_digit());
    let number = lower[letters.len()..].trim_end_matches('!');
    let mut rest = letters;
    loop {
        rest = rest.trim_start_matches([' ', '-', '_', '.', '<', '>']);
        match STOCK_WORDS.iter().find_map(|word| rest.strip_prefix(word)) {
            Some(after) => rest = after,
            None => return rest.is_empty() && "12345678".starts_with(number),
        }
    }
}

/// Whether the value looks generated: a long run of hex, or of letters and digits that keep changing their kind.
pub(crate) fn is_random(value: &str) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let has = |wanted: fn(&u8) -> bool| value.as_bytes().iter().any(wanted);
    let plain: Vec<_> = value.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let changes = plain.array_windows().filter(|[a, b]| kind(a) != kind(b)).count();
    let is_hex = value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    let longest_run = value.split(['-', '_', '.']).map(str::len).max().unwrap_or(0);
    value.len() >= MIN_RANDOM_BYTES
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=-_.".contains(&byte))
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
        && (is_hex || longest_run >= MIN_RUN_BYTES && changes * 3 >= plain.len())
}

/// Whether the value is a private key, or a token of a well-known issuer.
pub(crate) fn is_credential(value: &str) -> bool {
    let is_token = value.len() >= MIN_RANDOM_BYTES && !value.contains(char::is_whitespace);
    is_token && ISSUERS.iter().any(|start| value.starts_with(start)) || value.contains("PRIVATE KEY-----")
}

/// Whether the value is a switch, a path or a reference to another variable, none of which is secret under any name.
pub(crate) fn is_plain_setting(value: &str) -> bool {
    const SWITCHES: [&str; 13] =
        ["", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null", "enabled", "disabled"];
    let is_name = |name: &str| name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let is_reference = value.strip_prefix('$').is_some_and(|rest| {
        let braced = rest.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        is_name(braced.unwrap_or(rest)) || rest.starts_with('(') && rest.ends_with(')')
    });
    // Base64 can begin with a slash too.
    let is_path = ["./", "../", "~/"].iter().any(|start| value.starts_with(start))
        || value.starts_with('/') && (value.contains('.') || value[1..].contains('/') && !is_random(value));
    SWITCHES.iter().any(|switch| value.eq_ignore_ascii_case(switch)) || is_reference || is_path
}
