//! The wrappers that we know, other than `env`.

use super::syntax::{CommandFollows, WrapperSyntax};
use super::variables::WrapperEffect;

/// A wrapper that exports keys, and lets through no profile or session token of its parent's.
const REPLACES_IDENTITY: WrapperEffect = WrapperEffect::ExportsKeys {
    replaced: &["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SECURITY_TOKEN"],
};
/// A wrapper that exports keys, and leaves the other variables as they are.
const ADDS_KEYS: WrapperEffect = WrapperEffect::ExportsKeys { replaced: &[] };

/// What most wrappers have in common.
const EXEC: WrapperSyntax = WrapperSyntax {
    usage: "exec -- COMMAND",
    subcommands: &["exec"],
    command_follows: CommandFollows::OperandsAndSeparator(0),
    switches: &[],
    options_with_value: &[],
    options_with_secret: &[],
    shell_options: &[],
    options_with_unknown_effect: &[],
    effect: WrapperEffect::Unknown,
};

pub fn syntax_of(program: &str) -> Option<WrapperSyntax> {
    Some(match program {
        "aws-vault" => WrapperSyntax {
            usage: "exec PROFILE -- COMMAND",
            command_follows: CommandFollows::OperandsAndSeparator(1),
            switches: &[
                "--debug",
                "--biometrics",
                "-n",
                "--no-session",
                "--stdout",
                "--lazy",
                "-s",
                "--server",
                "--ec2-server",
                "--ecs-server",
            ],
            options_with_value: &[
                "--backend",
                "--prompt",
                "--keychain",
                "--secret-service-collection",
                "--pass-dir",
                "--pass-cmd",
                "--pass-prefix",
                "--file-dir",
                "-d",
                "--duration",
                "--region",
                "--session-ttl",
                "--assume-role-ttl",
            ],
            options_with_secret: &["-t", "--mfa-token"],
            // With a server it exports no keys, so a profile or a file may come first.
            options_with_unknown_effect: &["-s", "--server", "--ec2-server", "--ecs-server"],
            effect: REPLACES_IDENTITY,
            ..EXEC
        },
        "aws-okta" => WrapperSyntax {
            usage: "exec PROFILE -- COMMAND",
            command_follows: CommandFollows::OperandsAndSeparator(1),
            switches: &["-d", "--debug"],
            options_with_value: &[
                "-b",
                "--backend",
                "-t",
                "--session-ttl",
                "-a",
                "--assume-role-ttl",
                "--mfa-provider",
                "--mfa-factor-type",
                "--mfa-duo-device",
            ],
            effect: REPLACES_IDENTITY,
            ..EXEC
        },
        "saml2aws" => WrapperSyntax {
            switches: &[
                "--verbose",
                "--quiet",
                "-s",
                "--skip-verify",
                "--skip-prompt",
                "--disable-keychain",
            ],
            options_with_value: &[
                "-a",
                "--idp-account",
                "--idp-provider",
                "--config",
                "--mfa",
                "--url",
                "--username",
                "--role",
                "--aws-urn",
                "--session-duration",
                "-r",
                "--region",
                "-p",
                "--profile",
                "--exec-profile",
                "--credentials-file",
            ],
            options_with_secret: &["--password", "--mfa-token"],
            // Some versions then export a profile in place of keys.
            options_with_unknown_effect: &["--exec-profile"],
            effect: REPLACES_IDENTITY,
            ..EXEC
        },
        "aws-sso" => WrapperSyntax {
            switches: &["-n", "--no-region"],
            options_with_value: &[
                "-a",
                "--arn",
                "-A",
                "--account",
                "-R",
                "--role",
                "-p",
                "--profile",
                "-S",
                "--sso",
                "-b",
                "--browser",
                "--config",
                "-L",
                "--level",
                "-u",
                "--url-action",
            ],
            effect: ADDS_KEYS,
            ..EXEC
        },
        "aws2-wrap" => WrapperSyntax {
            usage: "[--profile PROFILE] COMMAND",
            subcommands: &[],
            command_follows: CommandFollows::Operands(0),
            options_with_value: &["--profile"],
            shell_options: &["--exec"],
            effect: ADDS_KEYS,
            ..EXEC
        },
        "op" => WrapperSyntax {
            usage: "run -- COMMAND",
            subcommands: &["run"],
            switches: &["--no-masking", "--cache", "--debug", "--no-color"],
            options_with_value: &["--env-file", "--account", "--config"],
            options_with_secret: &["--session"],
            ..EXEC
        },
        "direnv" => WrapperSyntax {
            usage: "exec DIR COMMAND",
            command_follows: CommandFollows::Operands(1),
            ..EXEC
        },
        "mise" => WrapperSyntax {
            usage: "exec [TOOL...] -- COMMAND",
            subcommands: &["exec", "x"],
            command_follows: CommandFollows::Separator,
            switches: &[
                "-q",
                "--quiet",
                "-y",
                "--yes",
                "--raw",
                "--fresh-env",
                "--no-prepare",
            ],
            options_with_value: &["-C", "--cd", "-E", "--env", "-j", "--jobs"],
            shell_options: &["-c", "--command"],
            ..EXEC
        },
        _ => return None,
    })
}
