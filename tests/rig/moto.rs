//! moto on loopback: an AWS that shares no code, and so no mistake, with our simulator.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use super::{Rig, tools, wait_until};

pub struct Moto {
    pub url: String,
    address: std::net::SocketAddr,
    server: Child,
}

impl Moto {
    /// Points the rig at it, with keys that it takes until [`Self::check_signatures`].
    pub fn start(rig: &mut Rig) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let mut command = rig.command(
            tools().join("moto/bin/moto_server"),
            &format!("-H 127.0.0.1 -p {}", address.port()),
        );
        command.env("MOTO_ACCOUNT_ID", crate::simulator::ACCOUNT);
        let server = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let moto = Self {
            url: format!("http://{address}"),
            address,
            server,
        };
        wait_until("moto listens", || TcpStream::connect(address).is_ok());
        rig.become_user("set-up").set("AWS_ENDPOINT_URL", &moto.url);
        moto
    }

    /// From here on it checks each call's signature and IAM policies.
    pub fn check_signatures(&self) {
        let mut stream = TcpStream::connect(self.address).unwrap();
        let head = "POST /moto-api/reset-auth HTTP/1.0\r\ncontent-type: text/plain\r\ncontent-length: 1\r\n\r\n0";
        stream.write_all(head.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.contains(" 200 "), "{reply}");
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).ok();
    }
}
