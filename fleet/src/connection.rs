//! Connects to Temporal.

use std::error::Error;
use std::time::Duration;

use anyhow::{Result, anyhow};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};
use temporalio_common::envconfig::load_client_config_profile;

use crate::args::Server;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// TLS and the API key come from the variables and the file that all of Temporal's tools read.
pub async fn connect(server: &Server) -> Result<Client> {
    let bad_settings = |error| anyhow!("{error}. Check --temporal, the TEMPORAL_* variables and temporal.toml");
    let mut profile = load_client_config_profile(Default::default(), None).map_err(bad_settings)?;
    profile.address = Some(server.address.clone());
    let namespace = server.namespace.clone().or(profile.namespace.take()).unwrap_or_else(|| "default".into());
    let options = ConnectionOptions::try_from(profile).map_err(bad_settings)?;
    let cause = match tokio::time::timeout(CONNECT_TIMEOUT, Connection::connect(options)).await {
        Ok(Ok(connection)) => return Ok(Client::new(connection, ClientOptions::new(namespace).build())?),
        Ok(Err(error)) => root_cause(&error),
        Err(_) => "it did not answer".into(),
    };
    Err(anyhow!("cannot reach Temporal at {}: {cause}. Check the address, and that the server runs", server.address))
}

/// The SDK's outer errors repeat the inner ones in their debug form.
pub fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    match error.downcast_ref::<temporalio_client::tonic::Status>() {
        Some(status) => status.message().trim_end_matches('.').into(),
        None => error.to_string(),
    }
}
