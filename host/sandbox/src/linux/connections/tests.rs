use std::os::unix::net::UnixListener;

use crate::PolicyConfig;
use crate::extension::RepositoryPaths;

/// Only an older kernel takes this way in a real sandbox.
#[tokio::test]
async fn a_unix_socket_outside_is_refused() {
    let home = tempfile::tempdir().unwrap();
    let (path, allow_sockets) = (|name: &str| home.path().join(name), vec!["../allowed".into()]);
    std::fs::create_dir(path("project")).unwrap();
    std::os::unix::fs::symlink("../daemon", path("project/link")).unwrap();
    let _listeners = ["daemon", "allowed", "project/own"].map(|name| UnixListener::bind(path(name)).unwrap());
    let config = PolicyConfig { workspace: path("project"), allow_sockets, ..Default::default() };
    let policy = crate::tests::policy(config, RepositoryPaths::default());
    for (name, is_allowed) in [("daemon", false), ("project/link", false), ("allowed", true), ("project/own", true)] {
        assert_eq!(super::connect_unix(&policy, &path(name)).await.is_ok(), is_allowed, "{name}");
    }
}
