//! No signal but SIGKILL, and no full volume, leaves a file cut short or locked.
#![cfg(target_os = "linux")]

use rustix::process::{Pid, Signal, kill_process};

use crate::rig::{Rig, ekstoken};

fn kubeconfig(users: usize) -> String {
    let user = |number| {
        format!(
            "- name: u{number}\n  user:\n    exec:\n      command: aws\n      \
             apiVersion: client.authentication.k8s.io/v1beta1\n      \
             args: [eks, get-token, --cluster-name, c]\n"
        )
    };
    "users:\n".to_owned() + &(0..users).map(user).collect::<String>()
}

/// Sends the signal once `has_begun` holds, unless the command has ended by then.
fn interrupt(rig: &Rig, args: &str, signal: Signal, has_begun: impl Fn() -> bool) {
    let mut started = rig.start(&mut rig.command(ekstoken(), args));
    while !has_begun() && started.child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    if started.child.try_wait().unwrap().is_none() {
        kill_process(Pid::from_child(&started.child), signal).unwrap();
    }
    started.finish();
}

#[test]
fn an_interrupted_conversion_leaves_no_lock() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let rig = Rig::new();
        rig.write(".kube/config", kubeconfig(300));
        let lock = rig.path(".kube/config.lock");
        interrupt(&rig, "kubeconfig convert", signal, || {
            std::fs::exists(&lock).unwrap()
        });
        assert_eq!(rig.files(".kube").len(), 1);
        assert_eq!(
            rig.read(".kube/config").matches("ekstoken/revert").count(),
            300
        );
    }
}

#[test]
fn terraform_convert_finishes_once_it_has_begun_to_write() {
    let rig = Rig::new();
    let source = "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n\
                  data \"aws_eks_cluster_auth\" \"c\" {\n  name = \"prod\"\n}\n\
                  provider \"kubernetes\" {\n  token = data.aws_eks_cluster_auth.c.token\n}\n";
    for number in 10..60 {
        rig.write(&format!("infra/{number}/main.tf"), source);
    }
    let has_begun = || rig.read("infra/10/main.tf").contains("ekstoken");
    interrupt(&rig, "terraform convert infra", Signal::INT, has_begun);
    assert_eq!(rig.files("infra").len(), 50);
    rig.shell("! grep -r aws_eks_cluster_auth infra").ok();
}

#[test]
#[ignore = "needs mount namespaces: run tests/run"]
fn a_mounted_file_on_a_full_volume_is_unchanged() {
    let rig = Rig::new();
    rig.write(".kube/config", "");
    rig.write("original", kubeconfig(50));
    rig.write(
        "script",
        "set -e; mkdir small; mount -t tmpfs -o size=8k none small; cp original small/config
         mount --bind small/config .kube/config
         if ekstoken kubeconfig convert; then exit 1; fi
         cmp original .kube/config",
    );
    rig.shell("unshare --map-root-user --mount sh script")
        .ok()
        .stderr_has("No space left");
    assert_eq!(rig.files(".kube").len(), 1);
}

#[test]
fn data_that_is_cut_short_is_named_by_its_line() {
    let rig = Rig::signed_in();
    rig.aws.cluster("prod", "https://any.example", "Q0E=");
    let text = "clusters:\n- name: other\n  cluster:\n    certificate-authority-data: LS0tL\n";
    rig.write(".kube/config", text);
    rig.run("kubeconfig add --name prod")
        .fails(3, "line 4: kubectl refuses this value");
    assert_eq!(rig.read(".kube/config"), text);
}
