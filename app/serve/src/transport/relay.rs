//! Joins a pair of pipes to the local server.

use std::path::PathBuf;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use crate::directory::ServerDir;
use crate::error::IoContext;
use crate::protocol::Request;
use crate::wire::{self, Frames, MAX_HELLO_BYTES};
use crate::{Error, Result};

/// Passes frames on until the server hangs up. It adds the token, which whoever can start this could read anyway.
pub async fn relay(folder: PathBuf, input: impl AsyncRead + Unpin, mut output: impl AsyncWrite + Unpin) -> Result<()> {
    let directory = ServerDir(folder);
    let mut frames = Frames::new(input, MAX_HELLO_BYTES);
    let version = match frames.next().await.map_err(Error::Refused)? {
        Some(Request::Hello { version, .. }) => version,
        Some(_) => return Err(Error::Refused("The first frame must be a hello.".into())),
        None => return Ok(()),
    };
    let hello = wire::encode(&Request::Hello { version, token: Some(directory.token()?) }, MAX_HELLO_BYTES);
    let (hello, (ahead, mut input)) = (hello.map_err(Error::Refused)?, frames.into_rest());
    let (mut from_server, mut to_server) = directory.connect().await.context("The server disconnected")?.into_split();
    let sending = async {
        to_server.write_all(&[hello, ahead].concat()).await?;
        tokio::io::copy(&mut input, &mut to_server).await?;
        to_server.shutdown().await?;
        std::future::pending().await
    };
    let ended = tokio::select! {
        ended = sending => ended,
        ended = tokio::io::copy(&mut from_server, &mut output) => ended,
    };
    ended.map(drop).context("The connection was lost")
}
