//! Servers that the tests set up outside the sandbox, on the loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub struct Request {
    /// The request line and the headers, in lower case but for the first.
    pub head: String,
    pub body: Vec<u8>,
}

pub struct Server {
    pub port: u16,
    /// The PEM of the authority that signed its certificate, if it speaks TLS.
    pub authority: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// It answers `served` to everything.
    pub fn plain() -> Self {
        Self::start(&[], |_| (200, "text/plain".into(), "served".into()))
    }

    /// With `names`, it speaks TLS as those hosts. An answer is a status, a content type and a body.
    pub fn start(names: &[&str], answer: impl Fn(&Request) -> (u16, String, Vec<u8>) + Send + Sync + 'static) -> Self {
        let (authority, tls) = (!names.is_empty()).then(|| certify(names)).unzip();
        let (heads, answer) = (Arc::<Mutex<Vec<String>>>::default(), Arc::new(answer));
        let seen = heads.clone();
        let port = listen(move |stream| {
            let serve = |stream: &mut dyn Stream| {
                let request = read_request(stream)?;
                seen.lock().unwrap().push(request.head.clone());
                let (status, kind, body) = answer(&request);
                let length = body.len();
                write!(stream, "HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\nwww-authenticate: Basic\r\n")?;
                write!(stream, "connection: close\r\ncontent-length: {length}\r\n\r\n")?;
                stream.write_all(&body).and_then(|()| stream.flush())
            };
            match &tls {
                Some(tls) => serve(&mut StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream)),
                None => serve(&mut { stream }),
            }
        });
        Self { port, authority: authority.unwrap_or_default(), heads }
    }

    /// A proxy that leads every `CONNECT` to one port.
    pub fn proxy_to(target: u16) -> Self {
        let heads = Arc::<Mutex<Vec<String>>>::default();
        let seen = heads.clone();
        let port = listen(move |mut client| {
            let head = read_request(&mut client)?.head;
            seen.lock().unwrap().push(head);
            let mut server = TcpStream::connect(("127.0.0.1", target))?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
            std::thread::spawn(move || io::copy(&mut from_client, &mut to_server));
            io::copy(&mut server, &mut client).and_then(|_| client.shutdown(std::net::Shutdown::Both))
        });
        Self { port, authority: String::new(), heads }
    }

    /// Serves the repositories in `root` over TLS, to whoever signs in as `me` with the password `planted`.
    pub fn git(root: PathBuf) -> Self {
        Self::start(&["localhost"], move |Request { head, body }| {
            let path = head.split(' ').nth(1).unwrap();
            let service = if path.ends_with("git-receive-pack") { "receive-pack" } else { "upload-pack" };
            if !head.contains("authorization: basic bwu6cgxhbnrlza==") {
                return (401, "text/plain".into(), Vec::new());
            }
            let is_first = head.starts_with("GET");
            let mut git = Command::new("git");
            git.args([service, "--stateless-rpc"]).args(is_first.then_some("--advertise-refs"));
            git.arg(root.join(path.split('/').nth(1).unwrap())).env_clear().env("PATH", crate::world::PATH);
            let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            git.stdin.take().unwrap().write_all(body).unwrap();
            let greeting = format!("{:04x}# service=git-{service}\n0000", service.len() + 19);
            let answer = [if is_first { greeting.into() } else { Vec::new() }, git.wait_with_output().unwrap().stdout];
            let kind = if is_first { "advertisement" } else { "result" };
            (200, format!("application/x-git-{service}-{kind}"), answer.concat())
        })
    }

    /// The heads of the requests since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.heads.lock().unwrap())
    }

    /// Their methods and targets.
    pub fn take_lines(&self) -> Vec<String> {
        self.take().iter().map(|head| head.split(" HTTP/").next().unwrap().into()).collect()
    }
}

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> u16 {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (stream, serve) in listener.incoming().flatten().zip(std::iter::repeat(serve)) {
            std::thread::spawn(move || serve(stream));
        }
    });
    port
}

fn read_request(stream: &mut dyn Stream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let lines: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (first, headers) = lines.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
    let headers = headers.join("\n").to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Request { head: format!("{first}\n{headers}"), body })
}

fn certify(names: &[&str]) -> (String, Arc<ServerConfig>) {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "the user's own authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let (issuer, key) =
        (CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap(), KeyPair::generate().unwrap());
    let names: Vec<_> = names.iter().map(|name| name.to_string()).collect();
    let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &issuer).unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    #[expect(deprecated, reason = "ring is the provider that pinion is built with")]
    let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], key)
        .unwrap();
    (issuer.pem(), Arc::new(config))
}
