//! The same set-up under the real AWS CLI and under ekstoken gives the same identity, or fails in both.

use serde_json::json;

use crate::rig::Rig;
use crate::simulator::{ACCOUNT, Role, canonical};

/// A set-up is its files and variables. `<a>` stands for the keys of user `a`, `ROLE/` for a role ARN's start, and
/// `~` for the home. In variables, `KEYS=a` exports a's keys, and `FLAG=p` passes `--profile p`.
struct Case {
    config: &'static str,
    credentials: &'static str,
    variables: &'static str,
    /// A user or role, or ekstoken's exit code and words.
    ours: Result<&'static str, (i32, &'static str)>,
}

const fn case(
    config: &'static str,
    credentials: &'static str,
    variables: &'static str,
    ours: Result<&'static str, (i32, &'static str)>,
) -> Case {
    Case {
        config,
        credentials,
        variables,
        ours,
    }
}

const SSO_ROLE: &str = "role/AWSReservedSSO_Dev_0123456789abcdef";
const WEB: &str = "AWS_WEB_IDENTITY_TOKEN_FILE=~/jwt AWS_ROLE_ARN=ROLE/web";

#[rustfmt::skip]
const ALIKE: &[Case] = &[
    // Variables against profiles.
    case("", "", "KEYS=a", Ok("user/a")),
    case("", "", "", Err((4, "no AWS credentials"))),
    case("", "[default]\n<b>", "KEYS=a", Ok("user/a")),
    case("", "[p]\n<b>", "KEYS=a AWS_PROFILE=p", Ok("user/a")),
    case("", "[p]\n<b>", "KEYS=a FLAG=p", Ok("user/b")),
    case("[profile p]\nregion = eu-west-1", "", "KEYS=a FLAG=p", Err((4, "the profile p"))),
    case("", "[p]\n<a>[q]\n<b>", "AWS_DEFAULT_PROFILE=q", Ok("user/b")),
    case("", "[p]\n<a>[q]\n<b>", "AWS_PROFILE=p AWS_DEFAULT_PROFILE=q", Ok("user/a")),
    case("", "[default]\n<a>", "AWS_PROFILE=typo AWS_EC2_METADATA_DISABLED=false", Err((3, "names the profile typo"))),
    case("", "[default]\n<a>", "KEYS=b AWS_PROFILE=typo", Err((3, "names the profile typo"))),
    case("", "[default]\n<a>", "AWS_PROFILE=", Err((3, "AWS_PROFILE is set but empty"))),
    case("", "[default]\n<a>", "AWS_ACCESS_KEY_ID=AKIAHALF", Err((3, "AWS_SECRET_ACCESS_KEY is not"))),
    case("", "[default]\n<a>", "AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY=", Ok("user/a")),
    case("", "[default]\n<b>", "KEYS=a AWS_CREDENTIAL_EXPIRATION=2020-01-01T00:00:00Z", Err((5, "expired"))),
    case("", "", "KEYS=a AWS_CREDENTIAL_EXPIRATION=2999-01-01T00:00:00+00:00", Ok("user/a")),
    case("", "", "KEYS=job AWS_SECURITY_TOKEN=JOB_TOKEN AWS_SESSION_TOKEN=wrong", Ok("role/job")),
    case("", "[default]\n<a>", "AWS_SHARED_CREDENTIALS_FILE=$HOME/elsewhere", Ok("user/elsewhere")),
    // The two files.
    case("[default]\n<a>", "", "", Ok("user/a")),
    case("[default]\n<a>", "[default]\n<b>", "", Ok("user/b")),
    case("[default]\n<a>[profile default]\n<b>", "", "", Ok("user/b")),
    case("[p]\n<a>", "", "FLAG=p", Err((3, "add [profile p]"))),
    case("", "[profile p]\n<a>", "FLAG=p", Err((3, "names the profile p"))),
    case("[profile \"a,b=é\"]\n<a>", "", "FLAG=a,b=é", Ok("user/a")),
    case("", "[DEFAULT]\n<a>[p]\nregion = eu-west-1", "FLAG=p", Ok("user/a")),
    case("[default]\n<b>", "[default]\naws_access_key_id = AKIAHALF", "", Err((3, "credentials, line 2"))),
    case("[default]\r\n  Role_ARN: ROLE/r\r\n    # note\r\n  source_profile: s", "[s]\n<a>", "", Ok("role/r")),
    case("[default]\noutput = json\n  role_arn = ROLE/r\n  source_profile = s", "[default]\n<a>[s]\n<b>", "AWS_DEFAULT_OUTPUT=json", Ok("user/a")),
    case("[default]\ns3 =\n  role_arn = ROLE/r\n<a>", "", "", Ok("user/a")),
    case("[default]\nrole_arn = ROLE/r\nsource_profile = s # note", "[s]\n<a>", "", Err((3, "config, line 3"))),
    case("[default]\nrole_arn = 'ROLE/r'\nsource_profile = s", "[s]\n<a>", "", Err((3, "with no quotes"))),
    case("[profile x]\nnonsense", "", "KEYS=a", Err((3, "config, line 2"))),
    case("", "[default]\n<a>[default]\n<b>", "", Err((3, "credentials, line 4"))),
    // Roles.
    case("[default]\nrole_arn = ROLE/r\nsource_profile = s", "[s]\n<a>[default]\n<b>", "", Ok("role/r")),
    case("", "[default]\nrole_arn = ROLE/r\nsource_profile = default\n<a>", "", Ok("role/r")),
    case("[default]\nrole_arn = ROLE/after-r\nsource_profile = m\n[profile m]\nrole_arn = ROLE/r\nsource_profile = s", "[s]\n<a>", "", Ok("role/after-r")),
    case("[default]\nrole_arn = ROLE/after-r\nsource_profile = m\n[profile m]\nrole_arn = ROLE/r\nsource_profile = m\n<a>", "", "", Err((6, "user/a is not authorized"))),
    case("[default]\nrole_arn = ROLE/r\nsource_profile = m\n[profile m]\nrole_arn = ROLE/r\nsource_profile = default", "", "", Err((3, "loop"))),
    case("[default]\nrole_arn = ROLE/r\nsource_profile = typo", "", "AWS_EC2_METADATA_DISABLED=false", Err((3, "the profile typo is not in"))),
    case("[default]\nrole_arn = ROLE/r\nsource_profile = s\n[profile s]", "", "AWS_EC2_METADATA_DISABLED=false", Err((4, "s has no credentials"))),
    case("[default]\nrole_arn = ROLE/r", "[default]\n<a>", "", Err((3, "also needs source_profile"))),
    case("[default]\nrole_arn = ROLE/shared\nsource_profile = s\nexternal_id = id-1\nrole_session_name = mine\nduration_seconds = 7200", "[s]\n<a>", "", Ok("role/shared")),
    case("[default]\nrole_arn = ROLE/shared\nsource_profile = s", "[s]\n<a>", "", Err((6, "AccessDenied"))),
    case("[default]\nrole_arn = ROLE/r\nsource_profile = s\nduration_seconds = 1h", "[s]\n<a>", "", Ok("role/r")),
    case("[profile p]\nrole_arn = ROLE/r\ncredential_source = Environment", "", "KEYS=a FLAG=p", Ok("role/r")),
    case("[profile p]\nrole_arn = ROLE/r\ncredential_source = Environment", "", "KEYS=a AWS_PROFILE=p", Ok("user/a")),
    case("[default]\nrole_arn = ROLE/r\ncredential_source = Ec2InstanceMetadata", "", "AWS_EC2_METADATA_DISABLED=false", Ok("role/r")),
    case("[default]\nrole_arn = ROLE/r\ncredential_source = EcsContainer", "", "AWS_CONTAINER_CREDENTIALS_FULL_URI=AWS/container", Ok("role/r")),
    case("[default]\nrole_arn = ROLE/r\ncredential_source = Environment\nsource_profile = s", "[s]\n<a>", "", Err((3, "not both"))),
    case("[default]\ncredential_source = Ec2InstanceMetadata\n<a>", "", "AWS_EC2_METADATA_DISABLED=false", Ok("user/a")),
    // Web identity.
    case("", "[default]\n<a>", WEB, Ok("role/web")),
    case("", "[p]\n<a>", "AWS_WEB_IDENTITY_TOKEN_FILE=~/jwt AWS_ROLE_ARN=ROLE/web FLAG=p", Ok("user/a")),
    case("[default]\nrole_arn = ROLE/r\nsource_profile = s", "[s]\n<a>", WEB, Ok("role/r")),
    case("[default]\nrole_arn = ROLE/r\nweb_identity_token_file = ~/jwt", "", "AWS_ROLE_ARN=ROLE/web", Ok("role/web")),
    case("[default]\nrole_arn = ROLE/r\nsource_profile = w\n[profile w]\nrole_arn = ROLE/web\nweb_identity_token_file = ~/jwt", "", "", Ok("role/r")),
    case("", "[default]\n<a>", "AWS_WEB_IDENTITY_TOKEN_FILE=~/jwt", Err((3, "but no role"))),
    case("", "[default]\n<a>", "AWS_WEB_IDENTITY_TOKEN_FILE=~/absent AWS_ROLE_ARN=ROLE/web", Err((3, "does not exist"))),
    // SSO and `aws login`.
    case("[default]\nSSO_ROLE\nSSO_PLACE", "[default]\n<a>", "", Ok(SSO_ROLE)),
    case("[default]\nSSO_ROLE\nsso_session = s\n[sso-session s]\nSSO_PLACE", "", "", Ok(SSO_ROLE)),
    case("[default]\nSSO_ROLE\nSSO_PLACE\nsso_session = s\n[sso-session s]\nSSO_PLACE", "", "", Ok(SSO_ROLE)),
    case("[default]\nSSO_ROLE\nsso_region = us-east-1\nsso_session = s\n[sso-session s]\nSSO_PLACE", "", "", Err((3, "differs"))),
    case("[default]\nSSO_ROLE\nsso_session = expired\n[sso-session expired]\nSSO_PLACE", "", "", Ok(SSO_ROLE)),
    case("[default]\nSSO_ROLE\nsso_session = never\n[sso-session never]\nSSO_PLACE", "[default]\n<a>", "", Err((5, "Run `ekstoken login`"))),
    case("[default]\nSSO_ROLE\nsso_session = typo", "", "", Err((3, "no [sso-session typo]"))),
    case("[default]\nSSO_PLACE\n<a>", "", "", Ok("user/a")),
    case("[default]\nsso_role_name = Dev\n<a>", "", "", Err((3, "also needs sso_account_id"))),
    case("[default]\nrole_arn = ROLE/after-sso\nsource_profile = s\n[profile s]\nSSO_ROLE\nSSO_PLACE\n<a>", "", "", Ok("role/after-sso")),
    case("[default]\nlogin_session = fresh\ncredential_process = cat ~/process\n<a>", "", "", Ok("role/console")),
    case("[default]\nlogin_session = fresh", "[default]\n<a>", "", Ok("user/a")),
    case("[default]\nlogin_session = expired", "", "", Ok("role/console")),
    case("[default]\nlogin_session = never\n<a>", "", "", Err((5, "Run `aws login`"))),
    // Helper programs, older files, and the platform.
    case("[default]\ncredential_process = cat '~/process'\n<a>", "", "", Ok("user/process")),
    case("[default]\ncredential_process = cat ~/process", "[default]\n<a>", "", Ok("user/a")),
    case("[default]\ncredential_process = cat ~/process | cat\n<a>", "", "", Err((4, "credential_process cat failed"))),
    case("[default]\ncredential_process = sed s/:1,/:1.0,/ ~/process", "", "", Ok("user/process")),
    case("[default]\ncredential_process = echo {}\n<a>", "", "", Err((3, "Version"))),
    case("", "", "AWS_CREDENTIAL_FILE=~/ec2 BOTO_CONFIG=~/boto AWS_EC2_METADATA_DISABLED=false", Ok("user/ec2")),
    case("", "", "BOTO_CONFIG=~/boto AWS_EC2_METADATA_DISABLED=false", Ok("user/boto")),
    case("", "", "AWS_CONTAINER_CREDENTIALS_FULL_URI=AWS/container AWS_EC2_METADATA_DISABLED=false", Ok("role/task")),
    case("", "", "AWS_CONTAINER_CREDENTIALS_FULL_URI=AWS/container AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=~/jwt AWS_CONTAINER_AUTHORIZATION_TOKEN=wrong", Ok("role/task")),
    case("", "", "AWS_CONTAINER_CREDENTIALS_FULL_URI=AWS/absent AWS_EC2_METADATA_DISABLED=false", Err((6, "container's credentials were refused"))),
    case("", "", "AWS_EC2_METADATA_DISABLED=false", Ok("role/node")),
];

/// Each with what the CLI does. `docs/differences.md` lists them.
#[rustfmt::skip]
const DIFFERENT: &[(Case, Option<&str>)] = &[
    (case("\u{feff}[default]\n<a>", "", "", Ok("user/a")), None),
    (case("[default]\nrole_arn = ROLE/r\n  source_profile = s", "[s]\n<a>", "", Ok("role/r")), None),
    (case("[profile p]\nrole_arn = ROLE/r\ncredential_source = environment", "", "KEYS=a FLAG=p", Ok("role/r")), None),
    (case("", "[default]\n<a>", "AWS_SECRET_ACCESS_KEY=half", Err((3, "AWS_ACCESS_KEY_ID is not"))), Some("user/a")),
    (case("[default]\n<a>", "[default]\naws_secret_access_key = half", "", Err((3, "no aws_access_key_id"))), Some("user/a")),
];

impl Case {
    /// The rig, and the option that chooses the profile.
    fn stage(&self) -> (Rig, String) {
        let mut rig = Rig::new();
        let keys = [
            ("a", rig.aws.user("a")),
            ("b", rig.aws.user("b")),
            ("job", rig.aws.session("job")),
        ];
        stage_world(&rig);
        let mut words = vec![
            ("~".to_owned(), rig.env["HOME"].clone()),
            ("AWS/".into(), format!("{}/", rig.aws.url)),
            (
                "SSO_ROLE".into(),
                format!("sso_account_id = {ACCOUNT}\nsso_role_name = Dev"),
            ),
            (
                "SSO_PLACE".into(),
                "sso_start_url = https://made-up.awsapps.com/start\nsso_region = eu-west-1".into(),
            ),
            ("ROLE/".into(), format!("arn:aws:iam::{ACCOUNT}:role/")),
            ("JOB_TOKEN".into(), keys[2].1.token.clone().unwrap()),
        ];
        words.extend(
            keys.iter()
                .map(|(name, keys)| (format!("<{name}>"), keys.as_settings())),
        );
        let fill = |text: &str| {
            words.iter().fold(text.to_owned(), |text, (word, value)| {
                text.replace(word, value)
            })
        };
        rig.write(".aws/config", fill(self.config));
        rig.write(".aws/credentials", fill(self.credentials));
        let mut flag = String::new();
        for (name, value) in self
            .variables
            .split_whitespace()
            .map(|pair| pair.split_once('=').unwrap())
        {
            match name {
                "FLAG" => flag = format!("--profile {value}"),
                "KEYS" => _ = rig.export(&keys.iter().find(|(name, _)| *name == value).unwrap().1),
                _ => _ = rig.set(name, fill(value)),
            }
        }
        if rig
            .env
            .contains_key("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
        {
            rig.aws.world().platform.authorization = Some(rig.read("jwt"));
        }
        (rig, flag)
    }

    fn name(&self) -> String {
        format!(
            "{:?} {:?} {}",
            self.config, self.credentials, self.variables
        )
    }

    fn check_ours(&self) {
        let (rig, flag) = self.stage();
        #[expect(
            clippy::print_stdout,
            reason = "it names the set-up when an assertion fails"
        )]
        {
            println!("{}", self.name());
        }
        match self.ours {
            Ok(principal) => assert_eq!(rig.token(&flag).principal(), principal),
            Err((code, words)) => _ = rig.token(&flag).fails(code, words),
        }
    }

    fn check_theirs(&self, expected: Option<&str>) {
        let (rig, flag) = self.stage();
        let run = rig.tool("aws", &format!("sts get-caller-identity {flag}"));
        let found = (run.code == Some(0)).then(|| canonical(run.json()["Arn"].as_str().unwrap()));
        assert_eq!(
            found.as_deref().and_then(|arn| arn.rsplit(':').next()),
            expected,
            "{}\n{run}",
            self.name()
        );
    }
}

/// The roles, sign-ins and files that set-ups may refer to.
fn stage_world(rig: &Rig) {
    let trusting = |name: &str| Role {
        trusts: Some(vec![name.to_owned()]),
        ..Role::default()
    };
    rig.aws.role("r");
    rig.aws.role_with("web", trusting("oidc"));
    rig.aws.role_with("after-r", trusting("r"));
    rig.aws.role_with("after-sso", trusting(&SSO_ROLE[5..]));
    rig.aws.role_with(
        "shared",
        Role {
            external_id: Some("id-1".into()),
            ..Role::default()
        },
    );
    let jwt = rig.aws.world().jwt();
    rig.write("jwt", jwt);
    for (name, seconds) in [
        ("https://made-up.awsapps.com/start", 3600),
        ("s", 3600),
        ("expired", -60),
    ] {
        rig.sso_sign_in(name, seconds);
    }
    rig.aws_login("fresh", 900);
    rig.aws_login("expired", -60);
    let (process, ec2) = (rig.aws.user("process"), rig.aws.user("ec2"));
    rig.write(
        "process",
        json!({ "Version": 1, "AccessKeyId": process.id, "SecretAccessKey": process.secret })
            .to_string(),
    );
    rig.write(
        "ec2",
        format!("AWSAccessKeyId={}\nAWSSecretKey={}\n", ec2.id, ec2.secret),
    );
    rig.write(
        "boto",
        format!("[Credentials]\n{}", rig.aws.user("boto").as_settings()),
    );
    rig.write(
        "elsewhere",
        format!("[default]\n{}", rig.aws.user("elsewhere").as_settings()),
    );
}

#[test]
fn each_set_up_gives_its_identity_or_its_error() {
    ALIKE
        .iter()
        .chain(DIFFERENT.iter().map(|(case, _)| case))
        .for_each(Case::check_ours);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_gives_the_same_identity_or_fails_too() {
    ALIKE
        .iter()
        .for_each(|case| case.check_theirs(case.ours.ok()));
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_differs_only_as_documented() {
    DIFFERENT
        .iter()
        .for_each(|(case, theirs)| case.check_theirs(*theirs));
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let rig = Rig::new();
    let config = format!(
        "# café\n[profile équipe]\nrole_arn = {}\nsource_profile = base\n",
        rig.aws.role("r")
    );
    let credentials = format!("[base]\n{}", rig.aws.user("a").as_settings());
    let savers: [fn(&str) -> Vec<u8>; 7] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', " \r\n").into(),
        |text| text.trim_end().into(),
        |text| {
            text.lines()
                .flat_map(|line| ["\t ", line, "\n\n"])
                .collect::<String>()
                .into()
        },
        |text| {
            text.lines()
                .enumerate()
                .map(|(depth, line)| format!("{:depth$}{line}\n", ""))
                .collect::<String>()
                .into()
        },
        |text| text.chars().map(|c| c as u8).collect(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for save in savers {
        rig.write(".aws/config", save(&config));
        rig.write(".aws/credentials", save(&credentials));
        assert_eq!(rig.token("--profile équipe").principal(), "role/r");
    }
    rig.shell("ln -sf /dev/zero .aws/config").ok();
    rig.token("").fails(3, "over the limit of 32 MiB");
}
