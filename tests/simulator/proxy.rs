//! The ways through to a server on loopback, which reach nothing else: an HTTP CONNECT proxy, a
//! SOCKS proxy and a port forward.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::Request;

pub struct Proxy {
    pub url: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Proxy {
    /// The name of a cluster that only a proxy can look up.
    pub const PRIVATE_HOST: &str = "private.invalid";

    pub fn start() -> Self {
        Self::speaking("http", read_connect)
    }

    pub fn socks() -> Self {
        Self::speaking("socks5", read_socks)
    }

    /// Each request for a connection. Its path is the host and port asked for.
    pub fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }

    fn speaking(scheme: &str, read: fn(&mut TcpStream) -> io::Result<Handshake>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            url: format!("{scheme}://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let seen = proxy.seen.clone();
        accept(listener, move |mut client| {
            let handshake = read(&mut client)?;
            seen.lock().unwrap().push(handshake.request.clone());
            let Some(("localhost" | "127.0.0.1" | Self::PRIVATE_HOST, port)) =
                handshake.request.path.rsplit_once(':')
            else {
                return client.write_all(handshake.refusal);
            };
            let server = TcpStream::connect(format!("127.0.0.1:{port}"))?;
            client.write_all(handshake.consent)?;
            relay(client, server)
        });
        proxy
    }
}

struct Handshake {
    request: Request,
    consent: &'static [u8],
    refusal: &'static [u8],
}

fn read_connect(client: &mut TcpStream) -> io::Result<Handshake> {
    Ok(Handshake {
        request: Request::read(client)?,
        consent: b"HTTP/1.1 200 OK\r\n\r\n",
        refusal: b"HTTP/1.1 403 Forbidden\r\n\r\n",
    })
}

/// RFC 1928, with no authentication.
fn read_socks(client: &mut TcpStream) -> io::Result<Handshake> {
    let read = |client: &mut TcpStream, count: u8| {
        let mut bytes = vec![0; count.into()];
        client.read_exact(&mut bytes).map(|()| bytes)
    };
    let methods = read(client, 2)?[1];
    read(client, methods)?;
    client.write_all(&[5, 0])?;
    let host = if read(client, 4)?[3] == 1 {
        Ipv4Addr::from(<[u8; 4]>::try_from(read(client, 4)?).unwrap()).to_string()
    } else {
        let length = read(client, 1)?[0];
        String::from_utf8_lossy(&read(client, length)?).into_owned()
    };
    let port = u16::from_be_bytes(read(client, 2)?.try_into().unwrap());
    Ok(Handshake {
        request: Request {
            path: format!("{host}:{port}"),
            ..Request::default()
        },
        consent: &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
        refusal: &[5, 2, 0, 1, 0, 0, 0, 0, 0, 0],
    })
}

/// Another address for an https server, which a test can cut.
pub struct PortForward {
    pub url: String,
    is_down: Arc<AtomicBool>,
    clients: Arc<Mutex<Vec<TcpStream>>>,
}

impl PortForward {
    /// The servers' certificates name 127.0.0.1, and no other loopback address.
    pub fn start(address: &str, server_url: &str) -> Self {
        let listener = TcpListener::bind((address, 0)).unwrap();
        let forward = Self {
            url: format!("https://{}", listener.local_addr().unwrap()),
            is_down: Arc::default(),
            clients: Arc::default(),
        };
        let server = server_url.trim_start_matches("https://").to_owned();
        let (is_down, clients) = (forward.is_down.clone(), forward.clients.clone());
        accept(listener, move |client| {
            clients.lock().unwrap().push(client.try_clone()?);
            if is_down.load(Ordering::SeqCst) {
                return client.shutdown(Shutdown::Both);
            }
            relay(client, TcpStream::connect(&server)?)
        });
        forward
    }

    /// Drops every connection, and each new one until [`Self::restore`].
    pub fn cut(&self) {
        self.is_down.store(true, Ordering::SeqCst);
        for client in self.clients.lock().unwrap().drain(..) {
            client.shutdown(Shutdown::Both).ok();
        }
    }

    pub fn restore(&self) {
        self.is_down.store(false, Ordering::SeqCst);
    }
}

impl Drop for PortForward {
    fn drop(&mut self) {
        self.cut();
    }
}

fn accept(
    listener: TcpListener,
    serve: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static,
) {
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let serve = serve.clone();
            std::thread::spawn(move || serve(client));
        }
    });
}

fn relay(mut client: TcpStream, mut server: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
    std::thread::spawn(move || {
        io::copy(&mut from_client, &mut to_server).ok();
        to_server.shutdown(Shutdown::Write)
    });
    io::copy(&mut server, &mut client)?;
    client.shutdown(Shutdown::Write)
}
