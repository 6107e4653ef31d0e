//! The static binary with no system around it. It needs root, and `packaging/check` runs it.
#![cfg(target_os = "linux")]
#![allow(
    dead_code,
    unused_imports,
    reason = "the suite uses the rest of the rig"
)]

mod rig;
mod simulator;

use std::net::UdpSocket;

use rig::{Rig, Run, ekstoken};
use simulator::Authority;

/// resolv.conf cannot name a port, so the test's name server has a loopback address to itself.
const NAME_SERVER: &str = "127.53.53.53";

fn in_root<'a>(rig: &'a Rig, options: &str) -> Run<'a> {
    rig.shell(&format!(
        "PATH=$PATH:/usr/sbin chroot root /ekstoken token -i prod {options}"
    ))
}

/// Answers every question for an IPv4 address with 127.0.0.1.
fn serve_dns() {
    let socket = UdpSocket::bind((NAME_SERVER, 53)).unwrap();
    std::thread::spawn(move || {
        let mut question = [0; 512];
        while let Ok((length, asker)) = socket.recv_from(&mut question) {
            let wants_ipv4 = question[length - 3] == 1;
            let mut answer = [
                &question[..2],
                b"\x81\x80\0\x01\0",
                &[wants_ipv4.into(), 0, 0, 0, 0],
                &question[12..length],
            ]
            .concat();
            if wants_ipv4 {
                answer.extend(b"\xc0\x0c\0\x01\0\x01\0\0\0\x3c\0\x04\x7f\0\0\x01");
            }
            socket.send_to(&answer, asker).unwrap();
        }
    });
}

#[test]
fn it_signs_and_calls_https_by_name_in_an_empty_root() {
    let mut rig = Rig::signed_in();
    rig.unset("HOME")
        .write("root/ekstoken", std::fs::read(ekstoken()).unwrap());
    rig.shell("chmod +x root/ekstoken").ok();
    assert_eq!(in_root(&rig, "").principal(), "user/dev");

    let (authority, role) = (Authority::generate(), format!("-r {}", rig.aws.role("r")));
    rig.set("AWS_ENDPOINT_URL", rig.aws.listen(Some(&authority)).url);
    serve_dns();
    rig.write(
        "root/etc/resolv.conf",
        format!("nameserver {NAME_SERVER}\n"),
    );
    // With no system certificates the built-in ones are used, and they do not know the test's authority.
    in_root(&rig, &role).fails(7, "UnknownIssuer");
    rig.set("AWS_CA_BUNDLE", "/ca.pem")
        .write("root/ca.pem", &authority.ca);
    assert_eq!(in_root(&rig, &role).principal(), "role/r");

    rig.write(
        "root/etc/nsswitch.conf",
        "hosts: mdns4_minimal [UNAVAIL=return] files\n",
    );
    assert_eq!(
        in_root(&rig, &role).principal(),
        "role/r",
        "the machine's name-service modules have no say"
    );
}
