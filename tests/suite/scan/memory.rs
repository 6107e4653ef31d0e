//! `scan` streams its input. Only Linux shows the peak memory of a running process.

use super::findings;
use crate::rig::Rig;

/// Reads the peak of resident memory while the scan still waits for the rest of its input.
#[test]
fn memory_does_not_grow_with_the_state() {
    use std::io::Write;

    const MIB: usize = 1 << 20;
    let rig = Rig::signed_in();
    let token = rig.token("").token();
    let mut command = rig.command(crate::rig::ekstoken(), "scan - --output json");
    let mut scan = rig.start(command.stdin(std::process::Stdio::piped()));
    let (mut stdin, status) = (
        scan.child.stdin.take().unwrap(),
        format!("/proc/{}/status", scan.child.id()),
    );
    let mut peak_after = move |text: String| -> usize {
        stdin.write_all(text.as_bytes()).unwrap();
        let status = std::fs::read_to_string(&status).unwrap();
        1024 * status
            .split_once("VmHWM:")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    let resources = |size: usize| {
        let resource =
            r#"{"type":"t","name":"n","instances":[{"attributes":{"id":"a value","n":1}}]},"#;
        resource.repeat(size / resource.len())
    };

    let early = peak_after(format!(
        r#"{{"version":4,"lineage":"l","resources":[{}"#,
        resources(MIB)
    ));
    peak_after(resources(12 * MIB));
    peak_after(r#"{"type":"t","name":"last","instances":[{"attributes":{"a":""#.to_owned());
    let late = peak_after(format!(r#"{token}"}}}}]}}]}}"#));
    drop(peak_after);
    assert_eq!(findings(&scan.finish()), ["stored t.last"]);
    assert!(
        late < early + 2 * MIB && late < 64 * MIB,
        "from {early} to {late} bytes"
    );
}
