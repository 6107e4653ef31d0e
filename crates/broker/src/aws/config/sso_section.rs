//! A new `[sso-session]` section for the config file.

use std::borrow::Cow;
use std::str::FromStr;

use ekstoken_base::encoding::decode;
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::names::{Region, SsoSessionName};
use ekstoken_base::text::shell_word;

use super::profile::SharedFiles;

/// The scope that gives access to the accounts, and a refresh token.
pub const DEFAULT_SSO_SCOPE: &str = "sso:account:access";

/// The address of an access portal, as the user wrote it.
#[derive(Clone, Debug)]
pub struct StartUrl(String);

impl FromStr for StartUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_one_word = text.bytes().all(|byte| byte.is_ascii_graphic());
        let has_no_user = url::Url::parse(text).is_ok_and(|url| !url.authority().contains('@'));
        if !text.starts_with("https://") || !is_one_word || !has_no_user {
            return Err("a start URL is like https://example.awsapps.com/start".to_owned());
        }
        Ok(Self(text.to_owned()))
    }
}

impl StartUrl {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What the newer start URLs say of their portal.
pub struct PortalHost {
    pub region: Region,
    /// Such a portal approves only the sign-ins that the dual-stack endpoints start.
    pub is_dual_stack: bool,
}

impl PortalHost {
    pub fn of(start_url: &str) -> Option<Self> {
        let url = url::Url::parse(start_url).ok()?;
        let labels: Vec<&str> = url
            .host_str()?
            .trim_end_matches('.')
            .splitn(4, '.')
            .collect();
        let (region, is_dual_stack) = match labels[..] {
            [
                _,
                "portal",
                region,
                "app.aws" | "app.amazonwebservices.com.cn" | "api.amazonwebservices.eu",
            ] => (region, true),
            [
                _,
                region,
                "portal",
                "amazonaws.com" | "amazonaws.com.cn" | "amazonaws.eu",
            ] => (region, false),
            _ => return None,
        };
        let region = region.parse().ok()?;
        Some(Self {
            region,
            is_dual_stack,
        })
    }
}

/// Whether two start URLs name one portal. A browser's address bar adds `/#/` to the end.
pub fn is_same_start_url(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|url| url.trim_end_matches(['/', '#']));
    one.eq_ignore_ascii_case(other)
}

pub struct SsoSection<'a> {
    pub name: &'a SsoSessionName,
    pub start_url: &'a StartUrl,
    pub region: Region,
}

impl SsoSection<'_> {
    /// `[sso-session NAME]`. The AWS CLI splits it as a shell would. Other SDKs take quotes as part
    /// of the name, so they are written only where they are needed.
    pub fn header(&self) -> String {
        let mut name = Cow::Borrowed(self.name.as_str());
        if name.contains([' ', '"', '\'', '\\']) {
            name = shell_word(self.name.as_str());
        }
        format!("[sso-session {name}]")
    }

    /// Whether the config file has this section. It is an error if the name stands for another
    /// portal there, since the profiles that refer to it would sign in elsewhere.
    pub fn is_in(&self, files: &SharedFiles) -> Result<bool> {
        let Some(section) = files.named("sso-session", self.name.as_str())? else {
            return Ok(false);
        };
        let value = |key: &str| section.get(key).map_or("", |setting| setting.whole());
        let differing = if !is_same_start_url(value("sso_start_url"), &self.start_url.0) {
            "sso_start_url"
        } else if !value("sso_region").eq_ignore_ascii_case(self.region.as_str()) {
            "sso_region"
        } else {
            return Ok(true);
        };
        let path = files.config.path().display();
        Err(Kind::Input.error(
            format!("{} in {path} has another {differing}", self.header()),
            "Choose another name with --sso-session, or edit that section",
        ))
    }

    /// A config file's bytes with this section after them, in their encoding and line ends.
    pub fn appended_to(&self, file: &[u8]) -> Result<Vec<u8>> {
        if self.name.as_str().contains(['[', ']']) {
            return Err(Kind::Usage.error(
                "AWS's tools disagree on a section whose name has a square bracket",
                "Choose another name with --sso-session",
            ));
        }
        let old = decode(file);
        let mut addition = format!(
            "{}{}\nsso_start_url = {}\nsso_region = {}\nsso_registration_scopes = {}\n",
            gap_after(&old.text),
            self.header(),
            self.start_url.0,
            self.region,
            DEFAULT_SSO_SCOPE,
        );
        if old.text.contains("\r\n") {
            addition = addition.replace('\n', "\r\n");
        }
        Ok([file, &old.encoding.encode(&addition)].concat())
    }
}

/// The line ends that put one blank line after the text.
fn gap_after(text: &str) -> &'static str {
    if text.is_empty() || text.ends_with("\n\n") || text.ends_with("\n\r\n") {
        ""
    } else if text.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::aws::config::Ini;

    proptest! {
        #![proptest_config(ekstoken_base::testing::seeded())]

        #[test]
        fn any_name_reads_back_as_itself(
            name in "[a \"'\\\\#;=$%é\u{a0}]{1,8}",
            old in "(\\[default\\](\r?\n  k = v)?(\r?\n){0,2})?",
        ) {
            let section = SsoSection {
                name: &name.parse().unwrap(),
                start_url: &"https://a.example/start#/".parse().unwrap(),
                region: "eu-west-1".parse().unwrap(),
            };
            let new = section.appended_to(old.as_bytes()).unwrap();
            prop_assert!(new.starts_with(old.as_bytes()));
            let files = SharedFiles {
                config: Ini::parse("config".into(), &new).unwrap().into(),
                credentials: Ini::parse("credentials".into(), b"").unwrap().into(),
            };
            prop_assert_eq!(section.is_in(&files), Ok(true));
            prop_assert_eq!(files.sso_session_names(), [name]);
        }
    }
}
