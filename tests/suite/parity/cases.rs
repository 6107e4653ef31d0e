//! The set-ups, in the notation that `Case` explains.

use super::{Case, case};

pub const SSO_ROLE: &str = "role/AWSReservedSSO_Dev_0123456789abcdef";

const WEB: &str = "AWS_WEB_IDENTITY_TOKEN_FILE=~/jwt AWS_ROLE_ARN=ROLE/web";

#[rustfmt::skip]
pub const ALIKE: &[Case] = &[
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
pub const DIFFERENT: &[(Case, Option<&str>)] = &[
    (case("\u{feff}[default]\n<a>", "", "", Ok("user/a")), None),
    (case("[default]\nrole_arn = ROLE/r\n  source_profile = s", "[s]\n<a>", "", Ok("role/r")), None),
    (case("[profile p]\nrole_arn = ROLE/r\ncredential_source = environment", "", "KEYS=a FLAG=p", Ok("role/r")), None),
    (case("", "[default]\n<a>", "AWS_SECRET_ACCESS_KEY=half", Err((3, "AWS_ACCESS_KEY_ID is not"))), Some("user/a")),
    (case("[default]\n<a>", "[default]\naws_secret_access_key = half", "", Err((3, "no aws_access_key_id"))), Some("user/a")),
];
