//! Connections that a test has in its own hands.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use pinion_serve::{Address, wire};
use pinion_test_support::World;
use serde_json::{Value, json};

use super::fixture::token;

/// Speaks frames itself.
pub struct Raw(pub UnixStream);

impl Raw {
    pub fn connect(world: &World) -> Self {
        Self(UnixStream::connect(world.agent_dir.join("server/socket")).unwrap())
    }

    pub fn greeted(world: &World) -> Self {
        let mut raw = Self::connect(world);
        assert_eq!(
            raw.ask(json!({"type": "hello", "version": 1, "token": token(world)})),
            json!({"type": "welcome", "version": 1})
        );
        raw
    }

    pub fn attached(world: &World) -> Self {
        let mut raw = Self::greeted(world);
        raw.send(json!({"type": "attach", "id": 1, "workspace": world.work}));
        raw.next("done");
        raw
    }

    pub fn send(&mut self, value: Value) {
        self.0.write_all(&wire::encode(&value, usize::MAX).unwrap()).unwrap();
    }

    /// Null at the end.
    pub fn read(&mut self) -> Value {
        let mut length = [0; 4];
        let Ok(()) = self.0.read_exact(&mut length) else { return Value::Null };
        let mut body = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut body).unwrap();
        wire::decode(&body).unwrap()
    }

    pub fn next(&mut self, kind: &str) -> Value {
        std::iter::repeat_with(|| self.read())
            .find(|frame| frame["type"].as_str().expect("it has ended") == kind)
            .unwrap()
    }

    pub fn ask(&mut self, value: Value) -> Value {
        self.send(value);
        self.read()
    }
}

/// Stands between a client and a server's port, and can lose what the server says.
#[derive(Default)]
pub struct Relay {
    /// While the port is 0, no connection gets through.
    pub server_port: AtomicU16,
    pub drops_replies: AtomicBool,
    open: Mutex<Vec<TcpStream>>,
}

impl Relay {
    pub fn to(world: &World, port: u16) -> (Arc<Self>, Address) {
        let (relay, listener) =
            (Arc::new(Self { server_port: port.into(), ..Self::default() }), TcpListener::bind("127.0.0.1:0").unwrap());
        let address =
            Address::Tcp { host_and_port: listener.local_addr().unwrap().to_string(), token: token(world), tls: false };
        let own = relay.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|client| own.clone().join(client)));
        (relay, address)
    }

    fn join(self: Arc<Self>, mut client: TcpStream) {
        let port = Some(self.server_port.load(Ordering::SeqCst)).filter(|port| *port != 0);
        let Some(Ok(mut server)) = port.map(|port| TcpStream::connect(("127.0.0.1", port))) else { return };
        let both = || [&client, &server].map(|end| end.try_clone().unwrap());
        self.open.lock().unwrap().extend(both());
        let [mut from_client, mut to_server] = both();
        thread::spawn(move || std::io::copy(&mut from_client, &mut to_server));
        thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = server.read(&mut chunk) {
                _ = client.write_all(&chunk[..if self.drops_replies.load(Ordering::SeqCst) { 0 } else { count }]);
            }
        });
    }

    /// Ends all connections, and refuses new ones until [`restore`](Self::restore).
    pub fn cut(&self) {
        self.server_port.store(0, Ordering::SeqCst);
        self.open.lock().unwrap().drain(..).for_each(|end| _ = end.shutdown(Shutdown::Both));
    }

    pub fn restore(&self, port: u16) {
        self.drops_replies.store(false, Ordering::SeqCst);
        self.server_port.store(port, Ordering::SeqCst);
    }
}
