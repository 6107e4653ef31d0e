//! What the aws-auth ConfigMap says of an identity.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::aws::iam::Identity;
use crate::base::error::Result;

#[derive(Clone)]
pub struct AwsAuth(BTreeMap<String, String>);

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
    /// The cluster compares whole ARNs, in lower case.
    pub fn listing(&self, identity: &Identity) -> Result<Listing> {
        let (key, field) = if identity.role_arn().is_some() {
            ("mapRoles", "rolearn")
        } else {
            ("mapUsers", "userarn")
        };
        let items = self.list::<BTreeMap<String, Value>>(key)?;
        let arns = items
            .iter()
            .flatten()
            .filter(|(name, _)| name.eq_ignore_ascii_case(field));
        let mut namesakes: Vec<Identity> = arns
            .filter_map(|(_, arn)| arn.as_str()?.parse().ok())
            .collect();
        namesakes.retain(|listed| listed.is_same_principal(identity));

        let is_exact = namesakes.iter().any(|listed| {
            listed
                .to_string()
                .eq_ignore_ascii_case(&identity.canonical_arn())
        });
        if is_exact
            || self
                .list::<String>("mapAccounts")?
                .iter()
                .any(|account| account == identity.account())
        {
            return Ok(Listing::Exact);
        }
        Ok(namesakes.pop().map_or(Listing::Absent, Listing::Misspelled))
    }

    fn list<T: DeserializeOwned>(&self, key: &str) -> Result<Vec<T>> {
        let text = self.0.get(key).map_or("", String::as_str);
        let items = crate::kube::yaml::parse::<Option<Vec<Option<T>>>>(
            text,
            Path::new(&format!("aws-auth's {key}")),
        )?;
        Ok(items.into_iter().flatten().flatten().collect())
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
                "- rolearn: arn:aws:iam::011122223333:role/deploy\n  username: a:{{SessionName}}\n  groups: [a]",
            ),
            (
                "mapRoles",
                "  - \"roleARN\": \"arn:aws:iam::011122223333:role/Deploy\"\r\n  -\r\n",
            ),
            (
                "mapRoles",
                r#"[{"rolearn":"arn:aws:iam::011122223333:role/a/Deploy"},{"rolearn":"arn:aws:iam::011122223333:role/Deploy"}]"#,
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
