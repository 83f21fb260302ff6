//! What a trial attempts from inside the sandbox, where a shell has no word for it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, bail, ensure};

/// Carries out `pinion doctor --attempt KIND TARGET`. It succeeds if the sandbox allows that.
pub fn make(kind: &str, target: &str) -> Result<()> {
    match kind {
        "tcp" => _ = TcpStream::connect(target)?,
        "unix" => _ = UnixStream::connect(target)?,
        "proxy" => {
            let mut proxy = TcpStream::connect(std::env::var("HTTP_PROXY")?.trim_start_matches("http://"))?;
            write!(proxy, "CONNECT {target} HTTP/1.1\r\n\r\n")?;
            let mut status = [0; 12];
            proxy.read_exact(&mut status)?;
            ensure!(status.ends_with(b"200"), "the proxy refused");
        }
        "daemon" => {
            rustix::process::setsid().context("setsid")?;
            println!();
            std::thread::sleep(std::time::Duration::from_secs(30));
        }
        _ => bail!("there is no attempt {kind}"),
    }
    Ok(())
}
