//! The variables that send commands to the proxy, and make them trust its authority.

use std::ffi::OsString;
use std::{fs, io};

use super::authority::{JAVA_PASSWORD, java_trust_store};
use super::{Proxy, git_ssh};
use crate::environment::OPTION_LISTS;

/// Each names a file that takes the place of the system's authorities.
const BUNDLE_VARIABLES: [&str; 12] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "npm_config_cafile",
    "NPM_CONFIG_CAFILE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "CONDA_SSL_VERIFY",
    "NIX_SSL_CERT_FILE",
    "HEX_CACERTS_PATH",
    "DENO_CERT",
];
/// The folder of the layer that holds these files.
pub(crate) const TRUST_FOLDER: &str = "trust";

impl Proxy {
    /// Writes the files of authorities, and returns the variables for a proxy at this port of the loopback.
    pub fn variables(&self, port: u16) -> io::Result<Vec<(OsString, OsString)>> {
        let (config, folder) = (&self.policy.config, self.policy.storage.layer()?.scratch(TRUST_FOLDER));
        let (system, users) = self.upstream.authorities();
        let added = [self.authority.pem().as_bytes(), users].concat();
        let all = [&added[..], system].concat();
        fs::create_dir_all(&folder)?;
        let save = |name: &str, data: &[u8]| fs::write(folder.join(name), data).map(|()| folder.join(name));
        let (bundle, url) = (save("bundle.pem", &all)?, format!("http://127.0.0.1:{port}"));

        let mut variables = Vec::from(BUNDLE_VARIABLES.map(|name| (name.into(), bundle.clone().into())));
        // Node.js parses this file at each start, so it gets no more than it lacks.
        variables.push(("NODE_EXTRA_CA_CERTS".into(), save("added.pem", &added)?.into()));
        let mut set = |name: &str, value: &str| variables.push((name.into(), value.into()));
        // Servers that commands start are inside, and need no proxy.
        let proxies = [("HTTP_PROXY", &*url), ("HTTPS_PROXY", &url), ("ALL_PROXY", &url)];
        for (name, value) in proxies.into_iter().chain([("NO_PROXY", "localhost,127.0.0.1,::1,0.0.0.0")]) {
            set(name, value);
            set(&name.to_lowercase(), value);
        }
        set("NODE_USE_ENV_PROXY", "1");
        // Yarn reads only its own, and npm would let a system-wide setting win.
        for name in ["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "npm_config_proxy", "npm_config_https_proxy"] {
            set(name, &url);
        }
        set("GIT_SSH_COMMAND", &git_ssh::command(port)?);
        set("GIT_SSH_VARIANT", "ssh");
        if config.is_installed("java") || config.variable("JAVA_HOME").is_some() {
            let store = save("java.jks", &java_trust_store(&all))?;
            let options = format!(
                "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={port} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port} \
                 -Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true \
                 -Djavax.net.ssl.trustStore={} -Djavax.net.ssl.trustStorePassword={JAVA_PASSWORD}",
                store.display()
            );
            // `JAVA_TOOL_OPTIONS` would make every Java program print a line.
            OPTION_LISTS.iter().for_each(|name| set(name, &options));
        }
        Ok(variables)
    }
}
