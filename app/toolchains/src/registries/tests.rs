use std::fs;

use pinion_sandbox::PolicyConfig;
use proptest::prelude::*;

use super::redact::{Format, copy};
use super::{Registries, basic_auth};

fn read(files: &[(&str, &str)], variables: &[(&str, &str)]) -> Registries {
    let home = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::create_dir_all(home.path().join(name).parent().unwrap()).unwrap();
        fs::write(home.path().join(name), text).unwrap();
    }
    let variables = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
    Registries::read(&PolicyConfig { home: Some(home.path().into()), variables, ..PolicyConfig::default() })
}

/// Each case has files, variables, a URL at the index, and the credential that goes with it.
#[test]
fn the_host_has_each_credential_and_no_copy_does() {
    let login = basic_auth("me", "planted").unwrap();
    let login = login.to_str().unwrap();
    let maven = "<settings xmlns='http://maven.apache.org/SETTINGS/1.0.0'>\n<!-- planted -->\n\
        <servers><server><id>a</id><username>me</username><password>${env.WORD}</password></server></servers>\n\
        <mirrors><mirror><id>a</id><url>https://index.example/maven</url></mirror></mirrors></settings>";
    let cargo = "[registries]\nmy-own = { index = 'sparse+https://index.example/index/' }\n";
    let npmrc =
        "@a:registry=https://index.example/npm/\n//index.example/npm/:_authToken=planted\n# _authToken=planted\n";
    let uv = "[[index]]\nname = 'my-own'\nurl = 'https://index.example/simple'\n";
    type Pairs<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Pairs, Pairs, &str, &str); 11] = [
        (&[(".npmrc", npmrc)], &[], "npm/@a%2fb", "Bearer planted"),
        (&[(".npmrc", "//index.example/:_authToken=${T}\n")], &[("T", "planted")], "b", "Bearer planted"),
        (&[(".npmrc", "//index.example/:username=me\n//index.example/:_password=cGxhbnRlZA==\n")], &[], "b", login),
        (
            &[(".pip/pip.conf", "[global]\nIndex_URL: https://me:planted@index.example/a/simple\n")],
            &[],
            "a/files/b",
            login,
        ),
        (&[(".pip/pip.conf", "[install]\nextra-index-url =\n  https://me:planted@index.example/\n")], &[], "b", login),
        (
            &[(".netrc", "machine index.example\n login me\n password planted\n")],
            &[("PIP_INDEX_URL", "https://index.example/simple")],
            "b",
            login,
        ),
        (
            &[(".config/uv/uv.toml", uv)],
            &[("UV_INDEX_MY_OWN_USERNAME", "me"), ("UV_INDEX_MY_OWN_PASSWORD", "planted")],
            "b",
            login,
        ),
        (
            &[(".cargo/config.toml", cargo), (".cargo/credentials.toml", "[registries.my-own]\ntoken = 'planted'\n")],
            &[],
            "dl/b",
            "planted",
        ),
        (&[(".config/go/env", "GOPROXY=https://me:planted@index.example/go,direct\n")], &[], "go/b", login),
        (&[], &[("GOPROXY", "off|https://me:planted@index.example")], "b", login),
        (&[(".m2/settings.xml", maven)], &[("WORD", "planted")], "maven/b", login),
    ];
    let as_saved: [fn(&str) -> String; 2] =
        [|text| text.into(), |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    for ((files, variables, path, expected), save) in cases.iter().flat_map(|case| as_saved.map(|save| (case, save))) {
        let texts: Vec<_> = files.iter().map(|(name, text)| (*name, save(text))).collect();
        let found = read(&texts.iter().map(|(name, text)| (*name, text.as_str())).collect::<Vec<_>>(), variables);
        let credential = |url: &str| found.credential_for(&url.parse().unwrap());
        assert_eq!(credential(&format!("https://index.example/{path}")).unwrap(), expected, "{files:?}");
        assert_eq!(credential(&format!("http://index.example/{path}")), None);
        assert!(found.indexes.iter().any(|index| index.host_str() == Some("index.example")));
        let copies: String = found.files.iter().map(|file| file.redacted(&|_| false)).collect();
        let given = copies + &format!("{:?}{:?}", found.variables, found.indexes);
        assert!(!given.contains("planted") && !given.contains("cGxhbnRlZA"), "{given}");
    }
}

#[test]
fn a_copy_keeps_what_is_harmless() {
    for (format, text, expected) in [
        (
            Format::Lines,
            "@a:registry=https://token.example/\nproxy=http://p:1\nfund=false",
            "@a:registry=https://token.example/\nfund=false",
        ),
        (Format::Lines, "GOPROXY=https://a.example\n", "GOPROXY=https://a.example\n"),
        (Format::Lines, "npmAuthToken: planted\nnodeLinker: pnp\n", "nodeLinker: pnp\n"),
        (Format::Lines, "signing.password=a\\\n  b\nc=d\n", "c=d\n"),
        (
            Format::Git,
            "[user]\n\tsigningkey = A\n[github]\n\ttoken = planted\n",
            "[user]\n\tsigningkey = A\n[github]\n",
        ),
        (
            Format::Git,
            "[url \"ssh://git@a/\"]\n[credential]\n\thelper = !echo password=a\n",
            "[url \"ssh://git@a/\"]\n[credential]\n",
        ),
        (Format::Toml, "[build]\njobs = 2\n[registry]\ntoken = 'a'\n", "[build]\njobs = 2\n\n[registry]\n"),
        (Format::Maven, "<a><servers><b/></servers><c><gpg.passphrase>d</gpg.passphrase></c></a>", "<a><c></c></a>"),
    ] {
        assert_eq!(copy(format, text, &|_| false).text, expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_password_in_a_url_never_survives(before in r"[a-zé =:#\[\]\n${}]{0,20}", after in r"[a-z@/ \n]{0,20}", is_git: bool) {
        let text = format!("{before}https://me:PLANTED@a.example/{after}");
        let copied = copy(if is_git { Format::Git } else { Format::Lines }, &text, &|_| true);
        prop_assert!(copied.had_credential && !copied.text.contains("PLANTED"));
    }
}
