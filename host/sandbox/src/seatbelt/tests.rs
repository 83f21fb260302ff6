use std::fs;

use crate::extension::{Environment, RepositoryPaths};
use crate::plan::Isolation;
use crate::{Mode, Network, PolicyConfig, planner};

fn rules(mode: Mode) -> Vec<String> {
    let root = tempfile::tempdir_in("/var/tmp").unwrap();
    let home = root.path().canonicalize().unwrap();
    let workspace = home.join("a \"b\\");
    fs::create_dir_all(workspace.join(".git/hooks")).unwrap();
    [".git/config", ".git/HEAD", ".env"].iter().for_each(|file| fs::write(workspace.join(file), "").unwrap());
    let executed = [".git/config", ".git/hooks"].map(|path| workspace.join(path)).into();
    let (hidden, variables) = (vec![".env".into()], [("TMPDIR".into(), home.join("temp").into())].into());
    let network = Network::listing(["localhost:5432", "example.com:443"].map(|host| host.parse().unwrap()).into());
    let config =
        PolicyConfig { mode, workspace, home: Some(home.clone()), hidden, variables, network, ..Default::default() };
    let policy = crate::tests::policy(config, RepositoryPaths { executed, ..Default::default() });
    let plan = planner::plan(&policy, &policy.layout(), (Isolation::Intercepted, Some(8080)), &Environment::default());
    super::profile(&plan.unwrap()).replace(home.to_str().unwrap(), "~").lines().map(Into::into).collect()
}

#[test]
fn a_profile_follows_the_policy_with_each_exception_after_its_rule() {
    let in_order = [
        "(deny default)",
        "(allow file-read*)",
        r#"(deny file-read-data file-write* (subpath "~"))"#,
        r#"(allow file-read* file-write* (subpath "~/a \"b\\"))"#,
        r#"(deny file-write* (subpath "~/a \"b\\/.git/config"))"#,
        r#"(deny file-write* (subpath "~/a \"b\\/.git/hooks"))"#,
        r#"(deny file-write-unlink (literal "~/a \"b\\/.git"))"#,
        r#"(deny file-read* file-write* (subpath "~/a \"b\\/.env"))"#,
    ];
    let found = |mode| Vec::from_iter(rules(mode).into_iter().filter(|rule| in_order.contains(&rule.as_str())));
    assert_eq!(found(Mode::Workspace), in_order);
    assert_eq!(found(Mode::ReadOnly), [0, 1, 2, 7].map(|index| in_order[index]));
    assert_eq!(found(Mode::Strict), [0, 2, 3, 4, 5, 6, 7].map(|index| in_order[index]));
}

#[test]
fn commands_reach_only_the_proxy_and_the_listed_local_ports() {
    let expected = [5432, 8080].map(|port| format!(r#"(allow network-outbound (remote tcp "localhost:{port}"))"#));
    for mode in [Mode::Workspace, Mode::ReadOnly, Mode::Strict] {
        assert_eq!(Vec::from_iter(rules(mode).into_iter().filter(|rule| rule.contains("(remote "))), expected);
    }
}
