//! The identity that an AWS provider signs as, for the `exec` block that replaces its token.

use ekstoken_base::iam::{RoleArn, RolePattern};
use ekstoken_base::names::{ProfileName, SessionName};

use super::provider::PlannedProvider;
use crate::scan::scanned::SignerFlags;
use crate::scan::value::Value;

/// The AWS provider's settings that choose credentials, and that `token` has no flag for.
const SETTINGS_WITHOUT_FLAGS: [&str; 4] = [
    "access_key",
    "assume_role_with_web_identity",
    "shared_config_files",
    "shared_credentials_files",
];

/// Who signs through one of `candidates`. A value that is unknown, or may be a secret, is given as
/// a placeholder in capitals.
pub(super) fn signer(candidates: &[PlannedProvider], plan_roles: &[RolePattern]) -> SignerFlags {
    let mut signers = candidates.iter().map(|aws| of(&aws.settings, plan_roles));
    let first = signers.next().unwrap_or_default();
    if signers.all(|other| other == first) {
        return first;
    }
    SignerFlags::NeedsProfile
}

fn of(aws: &Value, plan_roles: &[RolePattern]) -> SignerFlags {
    let roles = assumed_roles(aws);
    let is_set = |name: &&str| !aws.blocks(name).is_empty();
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
        if role.parse().is_ok_and(|arn| is_plan_role(&arn, plan_roles)) {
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

/// The `assume_role` blocks that name a role. The provider ignores the others.
fn assumed_roles(aws: &Value) -> Vec<Value> {
    let mut blocks = aws.blocks("assume_role");
    blocks.retain(|block| block.setting("role_arn").is_some());
    blocks
}

/// The value's text if that is a valid `T`, and otherwise `placeholder`.
fn valid<'a, T: std::str::FromStr>(value: &'a Value, placeholder: &'a str) -> &'a str {
    match value.as_text() {
        Some(text) if text.parse::<T>().is_ok() => text,
        _ => placeholder,
    }
}

pub(super) fn is_plan_role(role: &RoleArn, plan_roles: &[RolePattern]) -> bool {
    plan_roles.iter().any(|plan| plan.matches(role.identity()))
}
