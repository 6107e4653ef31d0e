//! The identity that an AWS provider signs as, for the `exec` block that replaces its token.

use std::str::FromStr;

use ekstoken_base::iam::{RoleArn, RolePattern};
use ekstoken_base::names::{ProfileName, SessionName};

use super::scanned::SignerFlags;
use crate::analysis::{Provider, Value};

/// The AWS provider's settings that choose credentials, and that `token` has no flag for.
const SETTINGS_WITHOUT_FLAGS: [&str; 4] = [
    "access_key",
    "assume_role_with_web_identity",
    "shared_config_files",
    "shared_credentials_files",
];

/// Who signs through one of `candidates`. A value that is unknown, or may be a secret, is given as
/// a placeholder in capitals.
pub(super) fn flags(candidates: &[Provider], plan_roles: &[RolePattern]) -> SignerFlags {
    let settings = candidates.iter().flat_map(|aws| &aws.settings);
    let mut signers = settings.map(|aws| flags_of(aws, plan_roles));
    let first = signers.next().unwrap_or_default();
    if signers.all(|other| other == first) {
        return first;
    }
    SignerFlags::NeedsProfile
}

fn flags_of(aws: &Value, plan_roles: &[RolePattern]) -> SignerFlags {
    // The provider ignores a block that names no role.
    let mut roles = aws.blocks("assume_role");
    roles.retain(|block| block.setting("role_arn").is_some());
    let is_set = |name: &&str| !aws.blocks(name).iter().all(Value::is_unset);
    if roles.len() > 1 || SETTINGS_WITHOUT_FLAGS.iter().any(is_set) {
        return SignerFlags::NeedsProfile;
    }
    let mut flags: Vec<String> = Vec::new();
    let mut add = |flag: &str, value: &str| flags.extend([flag.to_owned(), value.to_owned()]);
    if let Some(profile) = aws.setting("profile") {
        add("--profile", valid::<ProfileName>(&profile, "PROFILE"));
    }
    if let Some(assumption) = roles.first() {
        let role = assumption.get("role_arn");
        let role = valid::<RoleArn>(&role, "ROLE_ARN");
        if role
            .parse()
            .is_ok_and(|arn: RoleArn| plan_roles.iter().any(|plan| plan.matches(arn.identity())))
        {
            add("--plan-role", role);
            add("--apply-role", "APPLY_ROLE_ARN");
        } else {
            add("--role-arn", role);
        }
        if let Some(name) = assumption.setting("session_name") {
            add(
                "--session-name",
                valid::<SessionName>(&name, "SESSION_NAME"),
            );
        }
        if assumption.setting("external_id").is_some() {
            add("--external-id", "EXTERNAL_ID");
        }
    }
    SignerFlags::Flags(flags)
}

/// The value's text if that is a valid `T`, and otherwise `placeholder`.
fn valid<'a, T: FromStr>(value: &'a Value, placeholder: &'a str) -> &'a str {
    value
        .as_text()
        .filter(|text| text.parse::<T>().is_ok())
        .unwrap_or(placeholder)
}
