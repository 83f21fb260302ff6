//! What a variable's name says of its value.

/// A word of a name is secret if it is one of these, or ends like one of the next.
const WORDS: [&str; 13] =
    ["KEY", "KEYS", "PASS", "PW", "PAT", "PSK", "AUTH", "COOKIE", "DSN", "JWT", "WEBHOOK", "SALT", "PEPPER"];
const ENDINGS: [&str; 19] = [
    "TOKEN",
    "TOKENS",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "PASSCODE",
    "CREDENTIAL",
    "CREDENTIALS",
    "APIKEY",
    "ACCESSKEY",
    "PRIVATEKEY",
    "SECRETKEY",
    "AUTHORIZATION",
    "MNEMONIC",
    "SSHPASS",
    "DBPASS",
    "CREDS",
];
/// A name that ends in one of these is about a secret, as `TOKEN_TTL` is.
const PROPERTIES: [&str; 62] = [
    "ADDRESS",
    "AGE",
    "ALG",
    "ALGORITHM",
    "ARN",
    "AUDIENCE",
    "BITS",
    "BUCKET",
    "COMMIT",
    "COUNT",
    "DAYS",
    "DIGEST",
    "DIR",
    "DISABLED",
    "DOMAIN",
    "EMAIL",
    "ENABLED",
    "ENDPOINT",
    "EXPIRATION",
    "EXPIRES",
    "EXPIRY",
    "FILE",
    "FORMAT",
    "HEADER",
    "HOST",
    "HOURS",
    "ID",
    "IDS",
    "IN",
    "ISSUER",
    "LENGTH",
    "LIFETIME",
    "LIMIT",
    "METHOD",
    "MINUTES",
    "MODE",
    "MODEL",
    "MS",
    "NAME",
    "PATH",
    "PORT",
    "PREFIX",
    "PROVIDER",
    "REGION",
    "ROUNDS",
    "SAMESITE",
    "SCOPE",
    "SCOPES",
    "SECONDS",
    "SECURE",
    "SHA",
    "SIZE",
    "SOCK",
    "STRATEGY",
    "TIMEOUT",
    "TTL",
    "TYPE",
    "URI",
    "URL",
    "USER",
    "USERNAME",
    "VERSION",
];
/// A secret word after one of these is no secret, as in `MAX_TOKENS` and `SORT_KEY`.
const QUALIFIERS: [&str; 12] =
    ["MAX", "MIN", "NUM", "INPUT", "OUTPUT", "CACHE", "SORT", "PARTITION", "PUBLIC", "PUBLISHABLE", "CONFIG", "USE"];

/// Splits a name into upper-case words. They end at punctuation, and where a capital follows a small letter.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_small) = (String::new(), false);
    for c in name.chars() {
        if follows_small && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_small = c.is_ascii_lowercase();
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_uppercase() } else { ' ' });
    }
    spaced.split_whitespace().map(Into::into).collect()
}

/// Whether a variable's name has a word such as `TOKEN` or `PASSWORD`.
pub fn has_secret_word(name: &str) -> bool {
    let words = words(name);
    // `PWD` alone is the shell's folder.
    words.iter().any(|word| WORDS.contains(&word.as_str()) || ENDINGS.iter().any(|ending| word.ends_with(ending)))
        || matches!(&words[..], [first, .., last] if last == "PWD" && first != "OLD")
        || name == "BW_SESSION"
        || name.starts_with("OTEL_") && name.ends_with("_HEADERS")
}

/// Whether the name says that its value is a property of something, such as a path or an id.
pub(crate) fn is_property(name: &str) -> bool {
    let words = words(name);
    let is_qualified = |[before, word]: &[String; 2]| {
        QUALIFIERS.contains(&before.as_str()) && matches!(word.as_str(), "KEY" | "KEYS" | "TOKENS" | "AUTH")
    };
    words.last().is_some_and(|last| PROPERTIES.contains(&last.as_str())) || words.array_windows().any(is_qualified)
}

/// Whether the name says that its value is a secret.
pub(crate) fn is_secret(name: &str) -> bool {
    has_secret_word(name) && !is_property(name)
}
