//! What only the Windows build does.

use std::fs;

use crate::kubeconfig::{converted_users, kubeconfig};
use crate::machine::Machine;
use crate::signing::helper_output;
use crate::simulator::Role;

pub fn credential_manager_holds_the_key_to_the_entries(mut machine: Machine) {
    machine.rig.become_user("dev").unset("EKSTOKEN_CACHE");
    let role = format!("--role-arn {}", machine.rig.aws.role("r"));
    for _ in 0..2 {
        assert_eq!(machine.token(&role).principal(), "role/r");
    }
    assert_eq!(machine.rig.aws.count("AssumeRole"), 1);
    let listing = machine.run("cache list");
    listing.ok().stdout_has("role/r  Credential Manager");

    // Clearing the cache deletes the key, so a copy of the entry is of no use.
    let entry = machine.rig.files(".cache/ekstoken/v1").remove(0);
    let copy = fs::read(&entry).unwrap();
    machine.run("cache clear").ok();
    fs::write(entry, copy).unwrap();
    assert_eq!(machine.token(&role).principal(), "role/r");
    assert_eq!(machine.rig.aws.count("AssumeRole"), 2);
    machine.run("cache clear").ok();
}

pub fn the_aws_files_are_under_userprofile_whatever_home_is(mut machine: Machine) {
    for (file, user) in [
        (".aws/credentials", "profile"),
        ("home/.aws/credentials", "home"),
        ("other", "other"),
    ] {
        let keys = machine.rig.aws.user(user).as_settings();
        machine.rig.write(file, format!("[default]\n{keys}"));
    }
    let home = machine.path("home");
    machine.rig.set("HOME", home);
    assert_eq!(machine.token("").principal(), "user/profile");
    for path in [r"%UserProfile%\other", r"~\other", "~/other"] {
        machine.rig.set("aws_shared_credentials_file", path);
        assert_eq!(machine.token("").principal(), "user/other", "{path}");
    }
}

pub fn the_default_kubeconfig_is_where_kubectl_looks(mut machine: Machine) {
    let [home, on_drive, profile] = ["home", "drive", "profile"].map(|name| machine.path(name));
    let (drive, path) = on_drive.split_at(2);
    machine
        .rig
        .set("HOME", home)
        .set("HOMEDRIVE", drive)
        .set("HOMEPATH", path)
        .set("USERPROFILE", profile);
    let files = ["home", "drive", "profile"].map(|name| format!("{name}/.kube/config"));
    for file in &files {
        machine.rig.write(file, kubeconfig(&["a"]));
    }
    for file in &files {
        assert_eq!(converted_users(&machine, file), 0, "{file}");
        machine.run("kubeconfig convert").ok();
        assert_eq!(converted_users(&machine, file), 1, "{file}");
        fs::remove_file(machine.rig.path(file)).unwrap();
    }

    // With no file anywhere, it is the first folder that exists, and USERPROFILE comes second.
    for folder in ["home", "profile", "drive"] {
        let expected = machine.path(&format!("{folder}/.kube/config"));
        machine.run("kubeconfig convert").says(&expected);
        fs::remove_dir_all(machine.rig.path(folder)).unwrap();
    }
}

pub fn kubeconfig_lists_its_files_with_semicolons(mut machine: Machine) {
    machine.rig.write("one", kubeconfig(&["a"]));
    machine.rig.write("two", kubeconfig(&["b"]));
    let list = machine.list(&["one", "two"]);
    machine.rig.set("KUBECONFIG", list);
    machine.run("kubeconfig convert").ok();
    for file in ["one", "two"] {
        assert_eq!(converted_users(&machine, file), 1, "{file}");
    }
}

pub fn a_cmd_helper_is_found_on_the_path(machine: Machine) {
    let output = helper_output(&machine.rig.aws.user("dev"));
    let script = format!("@echo {output}\r\n");
    machine.rig.write("bin/helper.cmd", script);
    for name in ["helper.cmd", "helper"] {
        let profile = format!("[default]\ncredential_process = {name}\n");
        machine.rig.write(".aws/config", profile);
        assert_eq!(machine.token("").principal(), "user/dev", "{name}");
    }
}

pub fn mfa_process_may_be_written_for_cmd(mut machine: Machine) {
    let needs_code = Role {
        mfa_code: Some("123456".into()),
        ..Role::default()
    };
    let role = machine.rig.aws.role_with("admin", needs_code);
    let keys = machine.rig.aws.user("dev").as_settings();
    machine.rig.set("EKSTOKEN_CACHE", "none");
    let lines = ["otp", r#"type "%USERPROFILE%\my code""#, "cd bin && otp"];
    for (index, line) in lines.into_iter().enumerate() {
        machine
            .rig
            .write("bin/otp.cmd", format!("@echo 12345{index}\r\n"));
        machine.rig.write("my code", format!("12345{index}\r\n"));
        machine.rig.write(
            ".aws/config",
            format!(
                "[default]\nrole_arn = {role}\nsource_profile = default\n{keys}\
                 mfa_serial = arn:aws:iam::111122223333:mfa/dev\nmfa_process = {line}\n"
            ),
        );
        assert_eq!(machine.token("").principal(), "role/admin", "{line}");
    }
}

pub fn exec_gives_a_command_its_identity_and_passes_on_its_exit_code(mut machine: Machine) {
    let role = machine.rig.become_user("dev").aws.role("admin");
    let temporary = machine.path("temporary files");
    fs::create_dir(machine.rig.path("temporary files")).unwrap();
    machine.rig.set("TMP", temporary);
    machine.rig.write("bin/seven.cmd", "@exit /b 7\r\n");
    let exec = |command: &str| machine.run(&format!("exec --role-arn {role} -- {command}"));
    let program = machine.ekstoken().remove(0);
    assert_eq!(
        exec(&format!("'{program}' token -i prod")).principal(),
        "role/admin"
    );
    exec("seven").exits(7);
    exec("absent").exits(127);
    assert!(machine.rig.files("temporary files").is_empty());
}
