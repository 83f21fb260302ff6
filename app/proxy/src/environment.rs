//! The variables that send commands to the proxy, and make them trust its authority.

use std::path::PathBuf;
use std::{fs, io};

use pinion_sandbox::extension::Environment;

use crate::authority::{Authority, JAVA_PASSWORD, java_trust_store};
use crate::password::{Password, USER};
use crate::ssh_relay;
use crate::upstream::Upstream;

/// Each of these variables names a file that takes the place of the system's authorities.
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
/// Java's build tools take their options from these. `JAVA_TOOL_OPTIONS` would make every Java program print a line.
const JAVA_OPTION_LISTS: [&str; 3] = ["MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS"];
/// On Linux the servers that commands start are inside, and need no proxy. On macOS the loopback is the user's own.
const DIRECT_HOSTS: &str = if cfg!(target_os = "linux") { "localhost,127.0.0.1,::1,0.0.0.0" } else { "" };

/// The files in the layer that hold the authorities which commands trust.
pub(crate) struct TrustFiles {
    folder: PathBuf,
    bundle: PathBuf,
    /// Node.js parses its file at each start, so it gets no more than it lacks.
    added: PathBuf,
    java_store: Option<PathBuf>,
}

impl TrustFiles {
    pub fn write(upstream: &Upstream, authority: &Authority) -> io::Result<Self> {
        let policy = &upstream.access.policy;
        let (config, folder) = (&policy.config, policy.layer()?.scratch("trust"));
        let added = [authority.issuer.pem().as_bytes(), &upstream.users_authorities].concat();
        let all = [&added[..], &upstream.system_authorities].concat();
        fs::create_dir_all(&folder)?;
        let save = |name: &str, data: &[u8]| fs::write(folder.join(name), data).map(|()| folder.join(name));
        let has_java = config.is_installed("java") || config.variable("JAVA_HOME").is_some();
        let java_store = has_java.then(|| save("java.jks", &java_trust_store(&all))).transpose()?;
        Ok(Self { bundle: save("bundle.pem", &all)?, added: save("added.pem", &added)?, java_store, folder })
    }
}

/// Sets the variables for a proxy at this port of the loopback.
pub(crate) fn configure(
    trust: &TrustFiles,
    port: u16,
    password: Option<&Password>,
    environment: &mut Environment,
) -> io::Result<()> {
    let login = password.map(|Password(password)| format!("{USER}:{password}@")).unwrap_or_default();
    let url = format!("http://{login}127.0.0.1:{port}");
    environment.readable.push(trust.folder.clone());
    BUNDLE_VARIABLES.iter().for_each(|name| environment.set(name, &trust.bundle));
    environment.set("NODE_EXTRA_CA_CERTS", &trust.added);
    for (name, value) in [("HTTP_PROXY", &*url), ("HTTPS_PROXY", &url), ("ALL_PROXY", &url), ("NO_PROXY", DIRECT_HOSTS)]
    {
        environment.set(name, value);
        environment.set(&name.to_lowercase(), value);
    }
    environment.set("NODE_USE_ENV_PROXY", "1");
    // Yarn reads only its own, and npm would let a system-wide setting win.
    for name in ["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "npm_config_proxy", "npm_config_https_proxy"] {
        environment.set(name, &url);
    }
    environment.set("GIT_SSH_COMMAND", ssh_relay::command(port)?);
    environment.set("GIT_SSH_VARIANT", "ssh");
    password.iter().for_each(|password| environment.set(ssh_relay::AUTHORIZATION_VARIABLE, password.authorization()));
    if let Some(store) = &trust.java_store {
        let mut options = format!(
            "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={port} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port} \
             -Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true \
             -Djavax.net.ssl.trustStore={} -Djavax.net.ssl.trustStorePassword={JAVA_PASSWORD}",
            store.display()
        );
        if let Some(Password(password)) = password {
            // These options become arguments, which other users can list. So Java reads the password from a file.
            let login = |scheme| format!("-D{scheme}.proxyUser={USER} -D{scheme}.proxyPassword={password}\n");
            let file = trust.folder.join("java-options");
            pinion_files::replace_private(&file, ["http", "https"].map(login).concat().as_bytes())?;
            options += &format!(" -Djdk.http.auth.tunneling.disabledSchemes= @{}", file.display());
        }
        JAVA_OPTION_LISTS.iter().for_each(|name| environment.add_options(name, &options));
    }
    Ok(())
}
