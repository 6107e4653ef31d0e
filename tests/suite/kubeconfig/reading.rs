//! What the commands make of a kubeconfig's bytes and of its further documents.

use super::CONFIG;
use crate::rig::Rig;

const USERS: &str = " users:
 - name: u
   user:
     exec:
       apiVersion: client.authentication.k8s.io/v1beta1
       command: aws
       args: [eks, get-token, --cluster-name, prod]
 contexts: [{name: c, context: {user: u}}]
";

#[test]
fn invalid_bytes_are_an_error_and_the_file_stays_whole() {
    let rig = Rig::signed_in();
    let bytes = [USERS.as_bytes(), b"# caf\xe9\n"].concat();
    let path = rig.write(CONFIG, &bytes);
    for command in ["kubeconfig convert", "whoami --context c"] {
        rig.run(command)
            .fails(3, "config, line 9: this is not valid UTF-8");
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn text_after_the_first_document_is_neither_read_nor_shown() {
    let rig = Rig::signed_in();
    for rest in ["---\ntoken: hush\n", "token: hush\n"] {
        rig.write(CONFIG, format!("{USERS}{rest}"));
        rig.run("whoami --context c").ok();
        let preview = rig.run("kubeconfig convert --dry-run");
        preview
            .ok()
            .stdout_has("would convert 1 user")
            .lacks("hush");
    }
}
