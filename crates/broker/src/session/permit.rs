//! The permit, which signing a token takes. Only this file can make one, from the guard's verdict.

use ekstoken_base::error::{Error, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::names::ClusterName;
use ekstoken_base::time::timestamp;
use ekstoken_guard::Guard;
use serde_json::{Value, json};

use super::Session;
use super::mint::{SignedToken, mint};
use crate::aws::credentials::{Credentials, ResolvedCredentials};

/// Credentials that the guard has let through. It borrows the session whose guard did so, and so
/// signs only for that session's request, which cannot change meanwhile.
pub struct Permit<'a> {
    session: &'a Session<'a>,
    signer: ResolvedCredentials,
    withheld_refusal: Option<Error>,
}

impl<'a> Permit<'a> {
    /// Gets the guard's verdict on credentials. If a rule needs to know their principal, `identify`
    /// is called to attach it.
    pub(super) fn issue(
        session: &'a Session<'a>,
        mut signer: ResolvedCredentials,
        identify: impl FnMut(&mut ResolvedCredentials) -> Result<Identity>,
    ) -> Result<Self> {
        let withheld_refusal = judge(session.guard(), &mut signer, identify)?;
        Ok(Self {
            session,
            signer,
            withheld_refusal,
        })
    }

    pub fn session(&self) -> &'a Session<'a> {
        self.session
    }

    /// Signs a token for the request's cluster.
    pub fn mint(&self) -> Result<SignedToken> {
        self.mint_for(self.session.request().required_cluster()?)
    }

    /// Signs a token for that cluster under the name that EKS has for it. `doctor` needs this to go
    /// on when the request has the name wrong.
    pub fn mint_for(&self, cluster: &ClusterName) -> Result<SignedToken> {
        let aws = self.session.broker().aws();
        let url = match self.session.request().token_url() {
            Some(url) => url.clone(),
            None => aws.token_endpoint(),
        };
        mint(
            self.credentials(),
            cluster,
            &url,
            aws.signing_region(),
            aws.now(),
        )
    }

    /// The credentials with their secrets, as a `credential_process` prints them.
    pub fn process_output(&self) -> Value {
        let credentials = self.credentials();
        let mut output = json!({
            "Version": 1,
            "AccessKeyId": credentials.key_id,
            "SecretAccessKey": credentials.expose_secret_key(),
        });
        if !credentials.expose_session_token().is_empty() {
            output["SessionToken"] = credentials.expose_session_token().into();
        }
        if let Some(expires) = credentials.expires {
            output["Expiration"] = timestamp(expires).into();
        }
        output
    }

    /// The credentials, for a call to AWS. Their secrets stay inside this crate.
    pub fn credentials(&self) -> &Credentials {
        self.signer.credentials()
    }

    /// The signer's identity, if STS has named it.
    pub fn identity(&self) -> Option<&Identity> {
        self.signer.identity()
    }

    /// The refusal that the guard would have given, had it been enforcing.
    pub fn withheld_refusal(&self) -> Option<&Error> {
        self.withheld_refusal.as_ref()
    }
}

/// Fails if the guard refuses the signer, and returns a refusal that it only warns of. The guard
/// sees the identity that STS attached to the credentials, so `identify` cannot name another.
fn judge(
    guard: &Guard,
    signer: &mut ResolvedCredentials,
    mut identify: impl FnMut(&mut ResolvedCredentials) -> Result<Identity>,
) -> Result<Option<Error>> {
    guard.judge(|| {
        // A replacement that `identify` made must not slip past a rule that has already run.
        if signer.identity().is_none() {
            identify(signer)?;
        }
        let attached = signer.identity().cloned();
        attached.ok_or_else(|| Error::internal("the guard was given no identity"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aws::credentials::Credentials;
    use crate::aws::credentials::ResolvedCredentials;
    use ekstoken_base::error::Kind;
    use ekstoken_base::iam::Identity;
    use ekstoken_base::os::host::Host;
    use ekstoken_base::os::process::Process;
    use ekstoken_guard::Guard;
    use ekstoken_guard::GuardFlags;

    fn identity(role: &str) -> Identity {
        let arn = format!("arn:aws:sts::111122223333:assumed-role/{role}/s");
        arn.parse().unwrap()
    }

    /// For no phase, a plan, an apply and an unknown phase: y for a permit, - for a refusal.
    fn verdicts([plan, apply, expect]: [&str; 3], role: Option<&str>) -> String {
        let variables = [
            ("EKSTOKEN_PLAN_ROLE", plan),
            ("EKSTOKEN_APPLY_ROLE", apply),
            ("EKSTOKEN_EXPECT_ROLE", expect),
        ];
        let parents = ["kubectl", "tofu plan", "tofu apply", "tofu rpcapi"];
        let verdict = |parent| {
            let host = Host::simulated(&variables, vec![Process::typed(parent)]);
            let guard = Guard::new(&GuardFlags::default(), &host).unwrap();
            let credentials = Credentials::new("id", "secret", None, None);
            let mut signer = ResolvedCredentials::for_test(credentials, role.map(identity));
            // This claims an identity that it does not attach.
            match judge(&guard, &mut signer, |_| Ok(identity("apply"))) {
                Ok(_) => 'y',
                Err(error) if error.kind == Kind::Refused => '-',
                Err(_) => '?',
            }
        };
        String::from_iter(parents.map(verdict))
    }

    #[test]
    fn phase_against_identity() {
        for (declared, expected) in [
            (["", "", ""], ["yyyy", "yyyy", "yyyy"]),
            (["plan", "", ""], ["yy--", "yyyy", "yyyy"]),
            (["", "apply", ""], ["yy--", "yyyy", "yy--"]),
            (["plan", "apply", ""], ["yy--", "yyyy", "yy--"]),
            (["plan", "*", ""], ["yy--", "yyyy", "yyyy"]),
            (["plan,apply", "apply", ""], ["yy--", "yy--", "yy--"]),
            (["", "", "other"], ["----", "----", "yyyy"]),
            (["plan", "apply", "plan,other"], ["yy--", "----", "yy--"]),
        ] {
            let found = ["plan", "apply", "other"].map(|role| verdicts(declared, Some(role)));
            assert_eq!(found, expected, "{declared:?}");
        }
    }

    #[test]
    fn an_identity_that_sts_did_not_give_gets_no_permit_where_it_matters() {
        assert_eq!(verdicts(["plan", "", ""], None), "yy??");
        assert_eq!(verdicts(["", "", "apply"], None), "????");
    }
}
