//! The stand-in for `ssh` that git starts in the sandbox. It is the running program, taken over before `main`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};

use base64::prelude::{BASE64_STANDARD, Engine};

/// The variable that makes the executable a stand-in for `ssh`. It holds the proxy's port and git's arguments.
const RELAY_VARIABLE: &str = "PINION_SANDBOX_SSH";
/// The variable that holds the header `Proxy-Authorization`, if the proxy asks for one.
pub(crate) const AUTHORIZATION_VARIABLE: &str = "PINION_PROXY_AUTHORIZATION";
/// The header that brings git's arguments to the proxy.
pub(crate) const HEADER: &str = "pinion-git-ssh";

// SAFETY: the loader calls each pointer in this section before `main`, and this is one to a C function.
#[allow(unsafe_code)]
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = take_over;

#[allow(unsafe_code)]
extern "C" fn take_over() {
    if let Ok(arguments) = std::env::var(RELAY_VARIABLE) {
        let relayed = relay(&arguments).inspect_err(|error| eprintln!("{error}"));
        // SAFETY: `_exit` has no preconditions. It skips the exit handlers of a program that never ran.
        unsafe { libc::_exit(if relayed.is_ok() { 0 } else { 255 }) }
    }
}

/// The value of `GIT_SSH_COMMAND`. Git adds its arguments at the end.
pub(crate) fn command(port: u16) -> io::Result<String> {
    let program = std::env::current_exe()?;
    let program = shlex::try_quote(&program.to_string_lossy()).map_err(io::Error::other)?.into_owned();
    Ok(format!("relay() {{ {RELAY_VARIABLE}=\"{port} $*\" {program}; }}; relay"))
}

/// Runs in the sandbox, with the value of [`RELAY_VARIABLE`].
fn relay(value: &str) -> io::Result<()> {
    let (port, arguments) = value.split_once(' ').ok_or(io::ErrorKind::InvalidInput)?;
    let mut proxy = TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().map_err(io::Error::other)?))?;
    proxy.set_nodelay(true)?;
    let arguments = BASE64_STANDARD.encode(arguments);
    let login = std::env::var(AUTHORIZATION_VARIABLE).map(|value| format!("proxy-authorization: {value}\r\n"));
    let login = login.unwrap_or_default();
    proxy.write_all(format!("CONNECT git:22 HTTP/1.1\r\n{login}{HEADER}: {arguments}\r\n\r\n").as_bytes())?;
    let mut answer = BufReader::new(proxy.try_clone()?);
    let head: Vec<_> = (&mut answer).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    match head.first().map(|status| status.splitn(3, ' ').collect::<Vec<_>>()).as_deref() {
        Some([_, "200", ..]) => {}
        refusal => {
            return Err(io::Error::other(refusal.and_then(<[_]>::last).map_or("no answer", |text| text).to_owned()));
        }
    }
    std::thread::spawn(move || copy(&mut io::stdin(), &mut proxy).and_then(|()| proxy.shutdown(Shutdown::Write)));
    copy(&mut answer, &mut io::stdout())
}

/// Copies a stream. `io::copy` would wait in `splice`, which keeps git from reading its own pipe meanwhile.
fn copy(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length]).and_then(|()| to.flush())?,
        }
    }
}
