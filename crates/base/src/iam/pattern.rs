//! The patterns that `--plan-role` and `--apply-role` take.

use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatchPattern;

use super::arn::{AccountId, Identity, MAX_ARN, Principal, RoleArn};
use crate::names::is_iam_text;

/// A glob whose only wildcard is `*`. The one for a single character is NUL, which no pattern has.
type Glob = WildMatchPattern<'*', '\0'>;

/// A role ARN, a session ARN, a user ARN or a bare role name, with `*` for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RolePattern {
    text: String,
    principal: Principal,
}

impl RolePattern {
    /// Whether the identity matches, whatever its path, session and letter case.
    pub fn matches(&self, identity: &Identity) -> bool {
        self.takes_in(&identity.principal)
    }

    /// Whether it matches everything that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.takes_in(&other.principal)
    }

    /// Whether both can match one identity.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.principal, &other.principal);
        let agree = |one: &str, other: &str| glob_matches(one, other) || glob_matches(other, one);
        ours.kind == theirs.kind
            && agree(&ours.partition, &theirs.partition)
            && agree(&ours.account, &theirs.account)
            && agree(&ours.name, &theirs.name)
    }

    fn takes_in(&self, actual: &Principal) -> bool {
        let wanted = &self.principal;
        wanted.kind == actual.kind
            && glob_matches(&wanted.partition, &actual.partition)
            && glob_matches(&wanted.account, &actual.account)
            && glob_matches(&wanted.name, &actual.name)
    }

    pub fn join(patterns: &[Self], separator: &str) -> String {
        let texts: Vec<&str> = patterns
            .iter()
            .map(|pattern| pattern.text.as_str())
            .collect();
        texts.join(separator)
    }

    /// The one role that this names, when it is a full ARN with no wildcard.
    pub fn role(&self) -> Option<RoleArn> {
        if self.principal.session.is_some() {
            return self.principal.pathless_role_arn().parse().ok();
        }
        if self.text.contains('*') {
            return None;
        }
        self.text.parse().ok()
    }

    /// Whether this is the ARN of one role, in one account or in each of several.
    pub fn names_one_role_per_account(&self) -> bool {
        self.role().is_some() || self.role_resource().is_some()
    }

    /// The one role that this names in an account. A wildcard may stand for the account, and for
    /// the partition, which is taken to be `aws` unless one is given.
    pub fn role_in(&self, account: &AccountId, partition: Option<&str>) -> Option<RoleArn> {
        let wanted = &self.principal;
        let partition = match partition {
            Some(partition) => partition,
            None if wanted.partition.contains('*') => "aws",
            None => &wanted.partition,
        };
        if !glob_matches(&wanted.partition, partition)
            || !glob_matches(&wanted.account, account.as_str())
        {
            return None;
        }
        if let Some(role) = self.role() {
            return Some(role);
        }
        let resource = self.role_resource()?;
        format!("arn:{partition}:iam::{account}:{resource}")
            .parse()
            .ok()
    }

    /// The `role/PATH/NAME` of an ARN, unless it holds a wildcard.
    fn role_resource(&self) -> Option<&str> {
        let (_, resource) = self.text.rsplit_once(':')?;
        let is_one_role = resource.starts_with("role/") && !resource.contains('*');
        is_one_role.then_some(resource)
    }
}

impl FromStr for RolePattern {
    type Err = String;

    /// Parses strictly: a pattern that can match nothing would turn the guard off in silence.
    fn from_str(text: &str) -> Result<Self, String> {
        const SHAPE: &str = "a role is a name, or an ARN like arn:aws:iam::111122223333:role/NAME";
        let text = text.trim();
        if text.is_empty() {
            return Err("it is empty".to_owned());
        }
        if text.len() > MAX_ARN {
            return Err(format!("a role has at most {MAX_ARN} characters"));
        }
        let is_bare_name = !text.contains(':');
        let arn = if is_bare_name {
            format!("arn:*:iam::*:role/{text}")
        } else {
            text.to_owned()
        };
        let principal = Principal::parse(&arn).ok_or(SHAPE)?;
        let is_one_arn = arn.matches(':').count() == 5;
        if !is_one_arn || !can_match(&principal) {
            return Err(SHAPE.to_owned());
        }
        // IAM allows a comma in a name, but a bare name with one is far more likely to be a list.
        if is_bare_name && text.contains(',') {
            return Err(
                "repeat the flag for each role, and give a name that holds a comma as an ARN"
                    .to_owned(),
            );
        }
        Ok(Self {
            text: text.to_owned(),
            principal,
        })
    }
}

impl fmt::Display for RolePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Whether a real principal could have the parts of this pattern.
fn can_match(pattern: &Principal) -> bool {
    let account = &pattern.account;
    let is_numeric = account.chars().all(|c| c.is_ascii_digit() || c == '*');
    let has_account_length = account.len() == 12 || account.contains('*');
    is_numeric
        && has_account_length
        && is_iam_text(&pattern.partition, "*")
        && is_iam_text(&pattern.name, "*")
}

fn glob_matches(pattern: &str, text: &str) -> bool {
    Glob::new_case_insensitive(pattern).matches(text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn matches(pattern: &str, arn: &str) -> bool {
        pattern
            .parse::<RolePattern>()
            .unwrap()
            .matches(&arn.parse().unwrap())
    }

    fn slow_glob(pattern: &[u8], text: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'*', rest @ ..] => (0..=text.len()).any(|skip| slow_glob(rest, &text[skip..])),
            [first, rest @ ..] => {
                text.first().is_some_and(|c| c.eq_ignore_ascii_case(first))
                    && slow_glob(rest, &text[1..])
            }
        }
    }

    #[test]
    fn sso_roles_match_by_wildcard_whatever_their_path() {
        let session =
            "arn:aws:sts::111122223333:assumed-role/AWSReservedSSO_Plan_0123456789abcdef/ana";
        assert!(matches("AWSReservedSSO_Plan_*", session));
        assert!(matches(
            "arn:aws:iam::*:role/aws-reserved/sso.amazonaws.com/*/AWSReservedSSO_Plan_*",
            session
        ));
        assert!(matches("arn:aws:iam::111122223333:*", session));
        assert!(!matches("AWSReservedSSO_Plan", session));
        assert!(!matches("ana", session));
    }

    #[test]
    fn a_user_matches_only_a_user_arn() {
        assert!(!matches("plan", "arn:aws:iam::111122223333:user/plan"));
        assert!(matches(
            "arn:aws:iam::111122223333:user/ci/plan",
            "arn:aws:iam::111122223333:user/Plan"
        ));
    }

    #[test]
    fn a_pattern_that_could_never_match_is_an_error() {
        let two = "arn:aws:iam::111122223333:role/a,arn:aws:iam::111122223333:role/b";
        for text in [
            "",
            " ",
            "a b",
            "a,b",
            "a?",
            two,
            "role/",
            "arn:aws:iam::123:role/a",
            "arn:aws:iam:111122223333:role/a",
            "${var.role}",
        ] {
            assert!(text.parse::<RolePattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_full_arn_names_one_role() {
        let role = |text: &str| {
            text.parse::<RolePattern>()
                .unwrap()
                .role()
                .map(|role| role.to_string())
        };
        assert_eq!(
            role("arn:aws:iam::111122223333:role/p/a").unwrap(),
            "arn:aws:iam::111122223333:role/p/a"
        );
        assert_eq!(
            role("arn:aws:sts::111122223333:assumed-role/a/s").unwrap(),
            "arn:aws:iam::111122223333:role/a"
        );
        for text in [
            "a",
            "arn:aws:iam::*:role/a",
            "arn:aws:iam::111122223333:role/*/a",
            "arn:aws:iam::111122223333:user/a",
        ] {
            assert_eq!(role(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn glob_agrees_with_backtracking(pattern in "[abB*?]{0,7}", text in "[abA?]{0,8}") {
            let expected = slow_glob(pattern.as_bytes(), text.as_bytes());
            prop_assert_eq!(glob_matches(&pattern, &text), expected);
        }

        #[test]
        fn path_session_and_case_never_matter_but_account_partition_and_name_do(
            name in "[a-zA-Z0-9_+=.@-]{1,20}",
            path in "([a-z.]{1,5}/){0,3}",
            session in "[a-z0-9@]{2,9}",
            account in "1[0-9]{11}",
        ) {
            let caller = format!("arn:aws:sts::{account}:assumed-role/{name}/{session}");
            let upper = name.to_uppercase();
            let same = [
                upper.clone(),
                format!("arn:aws:iam::{account}:role/{path}{upper}"),
                format!("arn:aws:sts::{account}:assumed-role/{upper}/x"),
            ];
            let other = [
                format!("{name}x"),
                format!("arn:aws:iam::222222222222:role/{name}"),
                format!("arn:aws-cn:iam::{account}:role/{name}"),
            ];
            prop_assert!(same.iter().all(|pattern| matches(pattern, &caller)));
            prop_assert!(!other.iter().any(|pattern| matches(pattern, &caller)));
        }

        #[test]
        fn any_text_is_parsed_or_refused(text in "(arn:)?[a-z:/*é0-9]{0,40}") {
            if let Ok(pattern) = text.parse::<RolePattern>() {
                prop_assert_eq!(pattern.to_string(), text);
            }
        }
    }
}
