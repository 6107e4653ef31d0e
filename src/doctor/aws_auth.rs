//! What the aws-auth ConfigMap says of an identity.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::aws::iam::Identity;
use crate::base::error::Result;
use crate::kube::yaml;

/// The data of the aws-auth ConfigMap.
pub struct AwsAuth(BTreeMap<String, String>);

/// How aws-auth lists an identity.
#[derive(Debug, PartialEq, Eq)]
pub enum Listing {
    Exact,
    /// Under an ARN that the cluster never looks up, such as one with the role's path.
    Misspelled(Identity),
    Absent,
}

impl From<BTreeMap<String, String>> for AwsAuth {
    fn from(data: BTreeMap<String, String>) -> Self {
        Self(data)
    }
}

impl AwsAuth {
    /// Looks an identity up as the cluster does, which compares whole ARNs in lower case.
    pub fn listing(&self, identity: &Identity) -> Result<Listing> {
        let mut misspelled = None;
        for listed in self.arns_for(identity)? {
            if listed
                .to_string()
                .eq_ignore_ascii_case(&identity.canonical_arn())
            {
                return Ok(Listing::Exact);
            }
            misspelled = Some(listed);
        }
        let accounts: Vec<String> = self.list("mapAccounts")?;
        if accounts.iter().any(|account| account == identity.account()) {
            return Ok(Listing::Exact);
        }
        Ok(misspelled.map_or(Listing::Absent, Listing::Misspelled))
    }

    /// The listed ARNs that mean this identity's role or user, however they are written.
    fn arns_for(&self, identity: &Identity) -> Result<Vec<Identity>> {
        let (key, field) = match identity.role_arn() {
            Some(_) => ("mapRoles", "rolearn"),
            None => ("mapUsers", "userarn"),
        };
        let items: Vec<BTreeMap<String, Value>> = self.list(key)?;
        let mut arns = Vec::new();
        for (name, value) in items.iter().flatten() {
            if name.eq_ignore_ascii_case(field)
                && let Some(text) = value.as_str()
                && let Ok(listed) = text.parse::<Identity>()
                && listed.is_same_principal(identity)
            {
                arns.push(listed);
            }
        }
        Ok(arns)
    }

    /// The items of the YAML list under one key. Empty items are left out.
    fn list<T: DeserializeOwned>(&self, key: &str) -> Result<Vec<T>> {
        let text = self.0.get(key).map_or("", String::as_str);
        let name = format!("aws-auth's {key}");
        let items: Option<Vec<Option<T>>> = yaml::parse(text, Path::new(&name))?;
        Ok(items.unwrap_or_default().into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SESSION: &str = "arn:aws:sts::011122223333:assumed-role/Deploy/job";

    fn listing(key: &str, text: &str, arn: &str) -> Result<Listing> {
        AwsAuth([(key.to_owned(), text.to_owned())].into()).listing(&arn.parse().unwrap())
    }

    #[test]
    fn an_identity_is_found_however_the_list_is_written() {
        for (key, text) in [
            (
                "mapRoles",
                "- rolearn: arn:aws:iam::011122223333:role/deploy\n  \
                 username: a:{{SessionName}}\n  groups: [a]",
            ),
            (
                "mapRoles",
                "  - \"roleARN\": \"arn:aws:iam::011122223333:role/Deploy\"\r\n  -\r\n",
            ),
            (
                "mapRoles",
                r#"[{"rolearn":"arn:aws:iam::011122223333:role/a/Deploy"},
                    {"rolearn":"arn:aws:iam::011122223333:role/Deploy"}]"#,
            ),
            ("mapAccounts", "- 011122223333"),
        ] {
            assert_eq!(listing(key, text, SESSION), Ok(Listing::Exact), "{text}");
        }
        let user = "arn:aws:iam::011122223333:user/ci/bot";
        assert_eq!(
            listing("mapUsers", &format!("- userarn: {user}"), user),
            Ok(Listing::Exact)
        );
    }

    #[test]
    fn a_path_or_a_session_is_a_misspelling() {
        for arn in ["arn:aws:iam::011122223333:role/team/Deploy", SESSION] {
            let expected = Listing::Misspelled(arn.parse().unwrap());
            assert_eq!(
                listing("mapRoles", &format!("- rolearn: {arn}"), SESSION),
                Ok(expected)
            );
        }
    }

    #[test]
    fn another_accounts_role_is_not_ours() {
        for text in ["", "[]", "- rolearn: arn:aws:iam::999999999999:role/Deploy"] {
            assert_eq!(
                listing("mapRoles", text, SESSION),
                Ok(Listing::Absent),
                "{text}"
            );
        }
    }
}
