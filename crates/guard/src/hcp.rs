//! The plan roles that HCP Terraform's dynamic credentials name in a workspace's variables.

use std::collections::BTreeSet;

use ekstoken_base::iam::{RoleArn, RolePattern};
use ekstoken_base::os::env::Environment;

/// A workspace may have several configurations. The variables of each end in its `_TAG`.
const TAGGED_VARIABLES: [&str; 4] = [
    "TFC_AWS_PROVIDER_AUTH",
    "TFC_AWS_PLAN_ROLE_ARN",
    "TFC_AWS_APPLY_ROLE_ARN",
    "TFC_AWS_RUN_ROLE_ARN",
];

/// The roles that some configuration plans with, and that none applies with.
pub(super) fn plan_roles(env: &Environment) -> Vec<RolePattern> {
    let tags = tags(env);
    let roles_for = |stage: &str| -> Vec<RoleArn> {
        tags.iter()
            .filter_map(|tag| role(env, stage, tag))
            .collect()
    };
    let apply_roles = roles_for("APPLY");
    let mut patterns: Vec<RolePattern> = Vec::new();
    for role in roles_for("PLAN") {
        if let Ok(pattern) = role.as_str().parse::<RolePattern>()
            && !apply_roles
                .iter()
                .any(|apply| pattern.matches(apply.identity()))
        {
            patterns.push(pattern);
        }
    }
    patterns
}

/// The ending of each configuration's variables. It is empty for the default configuration.
fn tags(env: &Environment) -> BTreeSet<&str> {
    let mut tags: BTreeSet<&str> = BTreeSet::new();
    for (name, _) in env.iter() {
        let name = name.to_str().unwrap_or_default();
        tags.extend(
            TAGGED_VARIABLES
                .iter()
                .find_map(|start| name.strip_prefix(start)),
        );
    }
    if tags.is_empty() {
        tags.insert("");
    }
    tags
}

/// A stage's own variable, or else the one for the whole run. Each has a default for every tag.
/// HCP Terraform itself reports a value that is no role's ARN.
fn role(env: &Environment, stage: &str, tag: &str) -> Option<RoleArn> {
    let names = [
        format!("TFC_AWS_{stage}_ROLE_ARN{tag}"),
        format!("TFC_DEFAULT_AWS_{stage}_ROLE_ARN"),
        format!("TFC_AWS_RUN_ROLE_ARN{tag}"),
        "TFC_DEFAULT_AWS_RUN_ROLE_ARN".to_owned(),
    ];
    let value = names.iter().find_map(|name| env.get(name))?;
    value.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_that_only_plans_is_a_plan_role() {
        for (variables, expected) in [
            ("AWS_PLAN=p", "p"),
            ("AWS_PLAN=p AWS_APPLY=a", "p"),
            ("AWS_PLAN=p AWS_APPLY=P", ""),
            ("AWS_PLAN=p AWS_RUN=p", ""),
            ("AWS_PLAN=p AWS_RUN=p AWS_APPLY=a", "p"),
            ("AWS_RUN=r", ""),
            ("AWS_RUN=r AWS_APPLY=a", "r"),
            ("DEFAULT_AWS_PLAN=p DEFAULT_AWS_RUN=r", "p"),
            ("AWS_PLAN=p DEFAULT_AWS_APPLY=p", ""),
            ("AWS_PLAN=p AWS_PLAN_east=e AWS_APPLY_east=a", "p e"),
            ("AWS_PLAN=p AWS_APPLY=a AWS_RUN_east=p", ""),
            ("DEFAULT_AWS_RUN=r AWS_APPLY_east=a", "r"),
        ] {
            let env = Environment::from_iter(variables.split(' ').map(|variable| {
                let (name, role) = variable.split_once('=').unwrap();
                let stage = name.trim_end_matches("_east");
                let tag = &name[stage.len()..];
                (
                    format!("TFC_{stage}_ROLE_ARN{tag}"),
                    format!("arn:aws:iam::111122223333:role/{role}"),
                )
            }));
            let found = RolePattern::join(&plan_roles(&env), " ");
            assert_eq!(
                found.replace("arn:aws:iam::111122223333:role/", ""),
                expected,
                "{variables}"
            );
        }
    }
}
