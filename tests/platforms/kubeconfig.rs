//! Editing a kubeconfig under its lock, in every build.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::machine::Machine;
use crate::rig::wait_until;

const CONFIG: &str = ".kube/config";
const LOCK: &str = ".kube/config.lock";

/// A kubeconfig with a context and a user of each name, which run the AWS CLI.
pub fn kubeconfig(names: &[&str]) -> String {
    let mut contexts = String::new();
    let mut users = String::new();
    for name in names {
        contexts += &format!("- {{name: {name}, context: {{cluster: c, user: {name}}}}}\n");
        users += &format!(
            "- name: {name}
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: aws # slow
      args: [eks, get-token, --cluster-name, prod]
"
        );
    }
    format!("# Café\napiVersion: v1\nkind: Config\ncontexts:\n{contexts}users:\n{users}")
}

pub fn converted_users(machine: &Machine, file: &str) -> usize {
    let text = machine.rig.read(file);
    // Where ekstoken is not on `PATH`, the command is its full path.
    let commands = text.lines().filter(|line| line.contains("command: "));
    commands
        .filter(|line| line.contains("ekstoken") && line.contains(" # slow"))
        .count()
}

pub fn convert_and_revert_keep_the_files_form(machine: Machine) {
    let before = format!("\u{feff}{}", kubeconfig(&["a"]).replace('\n', "\r\n"));
    machine.rig.write(CONFIG, &before);
    let run = machine.run("kubeconfig convert");
    run.ok().stdout_has(&machine.path(CONFIG));
    assert_eq!(converted_users(&machine, CONFIG), 1);
    machine.run("kubeconfig convert --revert").ok();
    assert_eq!(machine.rig.read(CONFIG), before);
    assert_eq!(machine.rig.files(".kube").len(), 1);
}

pub fn anothers_lock_is_awaited_and_never_removed(mut machine: Machine) {
    let minutes = Duration::from_secs(300);
    machine.rig.write(CONFIG, kubeconfig(&["a"]));
    let lock = fs::File::create(machine.rig.path(LOCK)).unwrap();
    lock.set_modified(SystemTime::now() - minutes).unwrap();
    machine
        .run("kubeconfig convert")
        .fails(3, "is locked by another program")
        .stderr_has(&machine.path(LOCK));

    // Locks are taken in the order of their names, so the first shows that the second is awaited.
    lock.set_modified(SystemTime::now() + minutes).unwrap();
    let list = machine.list(&[CONFIG, ".kube/a"]);
    machine.rig.set("KUBECONFIG", list);
    let waiting = machine.start(&[], "kubeconfig convert");
    wait_until("it takes the first lock", || {
        fs::exists(machine.rig.path(".kube/a.lock")).unwrap()
    });
    assert_eq!(converted_users(&machine, CONFIG), 0);
    machine.rig.write(CONFIG, kubeconfig(&["a", "theirs"]));
    fs::remove_file(machine.rig.path(LOCK)).unwrap();
    waiting.finish().ok();
    assert_eq!(converted_users(&machine, CONFIG), 2);
    assert_eq!(machine.rig.files(".kube").len(), 1);
}

pub fn parallel_edits_are_all_kept(machine: Machine) {
    let names = ["a", "b", "c", "d", "e", "f"];
    machine.rig.write(CONFIG, kubeconfig(&names));
    let convert = |name| machine.start(&[], &format!("kubeconfig convert --context {name}"));
    for edit in names.map(convert) {
        edit.finish().ok();
    }
    assert_eq!(converted_users(&machine, CONFIG), names.len());
    assert_eq!(machine.rig.files(".kube").len(), 1);
}
