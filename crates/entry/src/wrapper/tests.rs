use ekstoken_base::os::env::Environment;
use proptest::prelude::*;

use super::*;

fn unwrapped(line: &str) -> Result<Unwrapped, String> {
    let mut words = line.split(' ').map(str::to_owned);
    Unwrapped::of(&ExecEntry {
        command: words.next().unwrap(),
        args: Some(words.collect()),
        env: None,
    })
}

fn shown(entry: &Unwrapped) -> String {
    let words = entry.wrapper_words().map(|word| match word {
        Word::Public(text) => text.clone(),
        Word::Secret { prefix } => format!("{prefix}*"),
    });
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_command_is_found_inside_each_wrapper() {
    for wrapper in [
        "env",
        "/usr/bin/env -i -u A -uB --unset=C --unset aws -- AWS_PROFILE=aws D=",
        "env - HOME=/h",
        "aws-vault exec aws --",
        "aws-vault --prompt osascript exec -n -d1h p --region=eu-west-1 --",
        r"C:\bin\aws-vault.exe exec p --",
        "aws-okta exec p -t 1h --",
        "saml2aws -a work exec --exec-profile p --",
        "aws-sso exec -A 111122223333 -R aws --",
        "aws2-wrap",
        "aws2-wrap --profile aws",
        "op run --env-file=.env --",
        "direnv exec aws",
        "mise exec --",
        "mise x -C /work awscli@2 python --",
        "env AWS_VAULT= direnv exec . aws-vault exec p -- env -u A",
    ] {
        let entry = unwrapped(&format!("{wrapper} aws --region r -- x")).unwrap();
        assert_eq!(shown(&entry), wrapper);
        assert_eq!(entry.inner.command, "aws");
        assert_eq!(entry.command_index(), Some(wrapper.matches(' ').count()));
        assert_eq!(entry.inner.args.unwrap(), ["--region", "r", "--", "x"]);
    }
    assert_eq!(unwrapped("aws env").unwrap().command_index(), None);
}

#[test]
fn values_that_may_be_secrets_are_not_kept_in_the_words() {
    let line = "env A=hush saml2aws exec --password hush --mfa-token=hush -- \
        aws-vault exec -thush p -- aws";
    assert_eq!(
        shown(&unwrapped(line).unwrap()),
        "env A=* saml2aws exec --password * --mfa-token=* -- aws-vault exec -t* p --"
    );
}

#[test]
fn a_wrapper_that_is_not_understood_gives_a_reason_without_its_values() {
    for (line, words) in [
        ("env A=hush", "gives env no command"),
        ("env -u", "gives env no command"),
        ("env A=b -u hush aws", "where env expects the command"),
        ("env -Shush", "`env -S` as one string"),
        ("env --chdir=hush aws", "env with --chdir in a way"),
        (
            "aws-vault exec p ssh hush -- aws",
            "exec PROFILE -- COMMAND",
        ),
        ("aws-vault exec p aws eks", "but not as"),
        ("aws-vault export p -- aws", "but not as"),
        ("aws-vault exec -t", "but not as"),
        ("aws-vault exec --json p -- aws", "with --json"),
        ("aws-vault exec --new hush -- aws", "with --new"),
        ("aws2-wrap --exec hush", "as one string"),
        ("mise exec -c hush", "as one string"),
        ("op plugin run -- aws", "`op run -- COMMAND`"),
        ("direnv exec . -- aws", "but not as"),
    ] {
        let reason = unwrapped(line).err().expect(line);
        assert!(
            reason.contains(words) && !reason.contains("hush"),
            "{reason}"
        );
    }
}

#[test]
fn variables_change_from_the_outside_in() {
    let line = "env A=1 env -i B=2 C=3 AWS_PROFILE=p aws-vault exec p -- env -u B C=4=5 aws";
    let changes = unwrapped(line).unwrap().expected_variables();
    let env = changes.applied_to(&Environment::default());
    let values = ["A", "B", "C", "AWS_PROFILE"].map(|name| env.get(name));
    assert_eq!(values, [None, None, Some("4=5"), None]);
    assert!(env.get("AWS_ACCESS_KEY_ID").is_some() && !changes.inherits("HOME"));
}

proptest! {
    #![proptest_config(ekstoken_base::testing::seeded())]

    #[test]
    fn the_index_is_that_of_the_inner_command(
        line in "((env|aws-vault exec|mise x|direnv exec|aws2-wrap|--|-u|-t|-é|-i|é=|p|) ){1,8}aws",
    ) {
        if let Ok(entry) = unwrapped(&line) {
            let words: Vec<&str> = line.split(' ').collect();
            let position = entry.command_index().map_or(0, |index| index + 1);
            prop_assert_eq!(words[position], entry.inner.command);
            prop_assert_eq!(entry.inner.args.unwrap(), &words[position + 1..]);
        }
    }
}
