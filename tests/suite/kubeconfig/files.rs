//! The care that an edit takes of the file: its form, links, mode and lock.

use std::fs;
use std::time::{Duration, SystemTime};

use super::CONFIG;
use super::convert::{BEFORE, after, commands, holding};
use crate::rig::{Rig, ekstoken, native, path_list, wait_until};

#[test]
fn a_file_keeps_the_form_that_it_was_saved_in() {
    let forms: [fn(&str) -> Vec<u8>; 7] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.trim_end().into(),
        |text| text.replace('\n', "\r\n").trim_end().into(),
        |text| {
            text.lines()
                .map(|line| format!("   {line}\n"))
                .collect::<String>()
                .into()
        },
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for (index, form) in forms.iter().enumerate() {
        let rig = holding(form(BEFORE));
        for (flag, expected) in [("", after()), ("--revert", BEFORE.to_owned())] {
            rig.run(&format!("kubeconfig convert {flag}"))
                .ok()
                .stdout_has("é #1");
            assert!(
                fs::read(rig.path(CONFIG)).unwrap() == form(&expected),
                "form {index} {flag}"
            );
        }
    }
}

#[test]
fn json_stays_json() {
    let data = holding(BEFORE).yaml(CONFIG);
    for text in [
        data.to_string(),
        format!("{data:#}\n"),
        format!("{data:#}")
            .replace("  ", "\t")
            .replace('\n', "\r\n"),
    ] {
        let rig = holding(&text);
        rig.run("kubeconfig convert").ok();
        assert_eq!(
            commands(&serde_json::from_str(&rig.read(CONFIG)).unwrap()),
            ["ekstoken", "aws-vault", "ekstoken"]
        );
        rig.run("kubeconfig convert --revert").ok();
        assert_eq!(rig.read(CONFIG), text);
    }
}

#[test]
fn a_broken_file_gets_its_line_and_no_file_is_touched() {
    let mut rig = holding(BEFORE);
    let secret = rig.aws.world().secret();
    rig.set("KUBECONFIG", path_list(&[CONFIG, "broken"]));
    for (text, words) in [
        (
            format!("users:\n- name: a\n  user: token: {secret}\n"),
            "broken, line 3: this is not valid YAML",
        ),
        (
            format!("{BEFORE}users: []\n"),
            "broken, line 32: this key is given twice",
        ),
        (
            "kind: Config\nusers: {a: b}\n".to_owned(),
            "line 2: clusters, contexts and users are lists",
        ),
        (
            format!("users:\n- user:\n    exec: {secret}\n"),
            "line 3: a map of settings is expected",
        ),
        (
            "apiVersion: v1\nkind: Pod\n".to_owned(),
            "line 2: the kind of a kubeconfig is Config",
        ),
        (secret.clone(), "line 1: a kubeconfig is a map"),
    ] {
        rig.write("broken", &text);
        rig.run("kubeconfig convert").fails(3, words);
        assert_eq!(
            [rig.read(CONFIG), rig.read("broken")],
            [BEFORE.to_owned(), text]
        );
    }
    fs::File::create(rig.path("broken"))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    rig.run("kubeconfig convert")
        .fails(3, "over the limit of 64 MiB");
}

#[test]
fn one_read_only_file_leaves_every_file_as_it_was() {
    let mut rig = Rig::with_clusters(&["prod"]);
    rig.write("one", BEFORE);
    rig.write("readonly", BEFORE.replace("name: prod", "name: theirs"));
    rig.make_read_only("readonly");
    rig.set("KUBECONFIG", path_list(&["one", "readonly"]));
    for command in ["convert", "add --name prod --alias theirs"] {
        rig.run(&format!("kubeconfig {command}"))
            .fails(3, "cannot write readonly: it is read-only");
        assert_eq!(rig.read("one"), BEFORE);
        assert!(!fs::exists(rig.path(".ekstoken-draft-one")).unwrap());
    }
    rig.run("kubeconfig convert --context prod").ok();
}

#[test]
#[cfg(unix)]
fn links_and_modes_survive() {
    let rig = Rig::new();
    rig.write("dotfiles/kube", BEFORE);
    fs::create_dir(rig.path(".kube")).unwrap();
    std::os::unix::fs::symlink("../dotfiles/kube", rig.path(CONFIG)).unwrap();
    rig.set_mode("dotfiles/kube", 0o440);
    rig.run("kubeconfig convert").fails(3, "it is read-only");
    rig.set_mode("dotfiles/kube", 0o640);
    rig.run("kubeconfig convert").ok();
    assert_eq!(
        (rig.read("dotfiles/kube"), rig.mode("dotfiles/kube")),
        (after(), 0o640)
    );
    assert!(fs::symlink_metadata(rig.path(CONFIG)).unwrap().is_symlink());
}

#[test]
fn anothers_lock_is_awaited_and_never_removed() {
    let rig = holding(BEFORE);
    let lock = fs::File::create(rig.path(".kube/config.lock")).unwrap();
    lock.set_modified(SystemTime::now() - Duration::from_secs(60))
        .unwrap();
    rig.run("kubeconfig convert")
        .fails(3, "is locked by another program")
        .stderr_has(&native(".kube/config.lock"));
    rig.run("kubeconfig convert --dry-run").ok();

    // Locks are taken in the order of their names, so the first shows that the second is being
    // waited for.
    lock.set_modified(SystemTime::now() + Duration::from_secs(60))
        .unwrap();
    let waiting = rig.start(
        rig.command(ekstoken(), "kubeconfig convert")
            .env("KUBECONFIG", path_list(&[CONFIG, ".kube/a"])),
    );
    wait_until("it takes the first lock", || {
        fs::exists(rig.path(".kube/a.lock")).unwrap()
    });
    assert_eq!(rig.read(CONFIG), BEFORE);
    rig.write(CONFIG, format!("# Theirs\n{BEFORE}"));
    drop(lock);
    fs::remove_file(rig.path(".kube/config.lock")).unwrap();
    waiting.finish().ok();
    assert_eq!(rig.read(CONFIG), format!("# Theirs\n{}", after()));
}

/// A limit on file size has the system kill the process inside its write, which no timed signal
/// could be sure of.
#[test]
#[cfg(unix)]
fn a_kill_in_mid_write_leaves_the_old_file_and_the_next_run_recovers() {
    let padding = "# Padding\n".repeat(2_000);
    let rig = holding(format!("{padding}{BEFORE}"));
    let killed = rig.shell("ulimit -c 0; ulimit -f 8; exec ekstoken kubeconfig convert");
    assert_eq!(
        (killed.code, rig.read(CONFIG)),
        (None, format!("{padding}{BEFORE}")),
        "{killed}"
    );
    let mut names = rig
        .files(".kube")
        .into_iter()
        .map(|path| path.display().to_string());
    let draft = &names
        .find(|name| name.contains(".ekstoken-draft-config"))
        .unwrap();
    assert!(
        rig.read(draft).starts_with("# Padding")
            && rig.mode(draft) == 0o600
            && rig.files(".kube").len() == 3
    );
    rig.run("kubeconfig convert").ok();
    assert_eq!(
        (rig.read(CONFIG), rig.files(".kube").len()),
        (format!("{padding}{}", after()), 1)
    );
}
