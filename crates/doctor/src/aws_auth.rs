//! What the aws-auth ConfigMap says of an identity.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::os::files::MIB;
use serde::de::{Deserialize, DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor};

/// The data of the aws-auth ConfigMap.
pub struct AwsAuth(BTreeMap<String, String>);

/// How aws-auth lists an identity.
#[derive(Debug, PartialEq, Eq)]
pub enum AwsAuthListing {
    Exact,
    /// Under an ARN that the cluster never looks up, such as one with the role's path.
    Misspelled(Identity),
    Absent,
}

/// The ARNs in one item of `mapRoles` or `mapUsers`. Its other fields are not kept, so that they
/// take no memory.
#[derive(Default)]
struct AwsAuthItem {
    role_arn: Option<String>,
    user_arn: Option<String>,
}

impl<'de> Deserialize<'de> for AwsAuthItem {
    fn deserialize<D: Deserializer<'de>>(item: D) -> Result<Self, D::Error> {
        item.deserialize_map(Self::default())
    }
}

/// Reads the keys in any letter case, as the cluster does.
impl<'de> Visitor<'de> for AwsAuthItem {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.to_ascii_lowercase().as_str() {
                "rolearn" => self.role_arn = map.next_value()?,
                "userarn" => self.user_arn = map.next_value()?,
                _ => {
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(self)
    }
}

impl From<BTreeMap<String, String>> for AwsAuth {
    fn from(data: BTreeMap<String, String>) -> Self {
        Self(data)
    }
}

impl AwsAuth {
    /// Looks an identity up as the cluster does, which compares whole ARNs in lower case.
    pub fn listing(&self, identity: &Identity) -> Result<AwsAuthListing> {
        let mut misspelled = None;
        for listed in self.arns_for(identity)? {
            if listed
                .to_string()
                .eq_ignore_ascii_case(&identity.canonical_arn())
            {
                return Ok(AwsAuthListing::Exact);
            }
            misspelled = Some(listed);
        }
        let accounts: Vec<String> = self.list("mapAccounts")?;
        if accounts.iter().any(|account| account == identity.account()) {
            return Ok(AwsAuthListing::Exact);
        }
        Ok(misspelled.map_or(AwsAuthListing::Absent, AwsAuthListing::Misspelled))
    }

    /// The listed ARNs that mean this identity's role or user, however they are written.
    fn arns_for(&self, identity: &Identity) -> Result<Vec<Identity>> {
        let is_role = identity.role_arn().is_some();
        let key = if is_role { "mapRoles" } else { "mapUsers" };
        let mut arns = Vec::new();
        for item in self.list::<AwsAuthItem>(key)? {
            let arn = if is_role {
                item.role_arn
            } else {
                item.user_arn
            };
            if let Some(text) = arn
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
        if text.len() as u64 > MIB {
            return Err(Kind::Input.error(
                format!("{name} is over the 1 MiB that a ConfigMap can hold"),
                "Check that nothing but the cluster answers at its address",
            ));
        }
        let items: Option<Vec<Option<T>>> = ekstoken_yaml::parse(text, Path::new(&name))?;
        Ok(items.unwrap_or_default().into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SESSION: &str = "arn:aws:sts::011122223333:assumed-role/Deploy/job";

    fn listing(key: &str, text: &str, arn: &str) -> Result<AwsAuthListing> {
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
            assert_eq!(
                listing(key, text, SESSION),
                Ok(AwsAuthListing::Exact),
                "{text}"
            );
        }
        let user = "arn:aws:iam::011122223333:user/ci/bot";
        assert_eq!(
            listing("mapUsers", &format!("- userarn: {user}"), user),
            Ok(AwsAuthListing::Exact)
        );
    }

    #[test]
    fn a_path_or_a_session_is_a_misspelling() {
        for arn in ["arn:aws:iam::011122223333:role/team/Deploy", SESSION] {
            let expected = AwsAuthListing::Misspelled(arn.parse().unwrap());
            assert_eq!(
                listing("mapRoles", &format!("- rolearn: {arn}"), SESSION),
                Ok(expected)
            );
        }
    }

    #[test]
    fn a_list_that_no_config_map_could_hold_is_refused() {
        let error = listing("mapRoles", &"- {}\n".repeat(300_000), SESSION).unwrap_err();
        assert!(error.cause.contains("over the 1 MiB"), "{error}");
    }

    #[test]
    fn another_accounts_role_is_not_ours() {
        for text in ["", "[]", "- rolearn: arn:aws:iam::999999999999:role/Deploy"] {
            assert_eq!(
                listing("mapRoles", text, SESSION),
                Ok(AwsAuthListing::Absent),
                "{text}"
            );
        }
    }
}
