//! Calling the EKS API as whichever identity at hand is allowed to.

use std::cell::OnceCell;

use ekstoken_base::error::{Error, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::names::Region;
use ekstoken_broker::{AwsClient, Credentials, Eks, ResolvedCredentials, Resolver, Session};

use crate::check::{Cause, CheckResult};
use crate::target::TargetCluster;

pub struct EksLookup<'a> {
    session: &'a Session<'a>,
    /// A client for the cluster's region, which need not be the one that tokens are signed for.
    aws: AwsClient<'a>,
    signers: Vec<EksCaller<'a>>,
    /// The cluster's account. An identity from another would find nothing, or a different cluster
    /// of the same name.
    account: Option<String>,
    caller: OnceCell<Option<ResolvedCredentials>>,
}

/// An identity that may be able to call EKS.
#[derive(Clone, Copy)]
pub struct EksCaller<'a> {
    pub identity: &'a Identity,
    pub credentials: &'a Credentials,
}

pub enum LookupError {
    /// No identity at hand may make the call.
    NotAsked(CheckResult),
    Failed(Error),
}

impl<'a> EksLookup<'a> {
    pub fn new(
        session: &'a Session<'a>,
        target: &TargetCluster,
        signers: Vec<EksCaller<'a>>,
    ) -> Self {
        let aws = match &target.region {
            Some(region) => session.broker().aws().for_region(region),
            None => session.broker().aws().clone(),
        };
        let own_account = signers
            .first()
            .map(|signer| signer.identity.account().to_owned());
        Self {
            session,
            aws,
            signers,
            account: target.account.clone().or(own_account),
            caller: OnceCell::new(),
        }
    }

    pub fn region(&self) -> Option<&Region> {
        self.aws.region()
    }

    pub fn first_signer(&self) -> Option<&Identity> {
        Some(self.signers.first()?.identity)
    }

    pub fn account(&self) -> Option<&str> {
        self.account.as_deref()
    }

    /// Makes the call as each signer in turn, and then as the caller that assumed their roles. A
    /// role that was made for the cluster often has no IAM permissions at all.
    pub fn ask<T>(&self, call: impl Fn(&Eks) -> Result<T>) -> Result<T, LookupError> {
        let (Some(account), Some(first)) = (self.account(), self.signers.first()) else {
            return Err(LookupError::NotAsked(CheckResult::blocked(
                "needs credentials",
            )));
        };
        let mut denials: Vec<Error> = Vec::new();
        for signer in &self.signers {
            if signer.identity.account() != account {
                continue;
            }
            match self.call_as(signer.credentials, &call) {
                Err(error) if error.is_access_denied() => denials.push(error),
                answer => return answer.map_err(LookupError::Failed),
            }
        }
        match self.ask_as_caller(call) {
            Some(Err(error)) if error.is_access_denied() => denials.push(error),
            Some(answer) => return answer.map_err(LookupError::Failed),
            None => {}
        }

        let own_account = first.identity.account();
        let result = match denials.into_iter().next() {
            Some(denial) => Cause::NoPermission.prevents(denial.cause, denial.remedy),
            None => Cause::OtherAccount.prevents(
                format!(
                    "the cluster is in account {account}, and this identity is in {own_account}"
                ),
                "If that is not intended, `ekstoken whoami` shows where the identity comes from",
            ),
        };
        Err(LookupError::NotAsked(result))
    }

    /// Makes the call as the caller alone. `None` if there is none in the cluster's account.
    fn ask_as_caller<T>(&self, call: impl Fn(&Eks) -> Result<T>) -> Option<Result<T>> {
        let caller = self.caller.get_or_init(|| self.find_caller()).as_ref()?;
        if caller.identity()?.account() != self.account()? {
            return None;
        }
        Some(self.call_as(caller.credentials(), call))
    }

    fn call_as<T>(&self, credentials: &Credentials, call: impl Fn(&Eks) -> Result<T>) -> Result<T> {
        let eks = Eks::new(
            &self.aws,
            credentials,
            self.session.request().endpoint_url(),
        )?;
        call(&eks)
    }

    /// The identified credentials that assume the signers' roles, if any do.
    fn find_caller(&self) -> Option<ResolvedCredentials> {
        let mut caller = self.session.role_assumer()?;
        Resolver::new(self.session.broker())
            .identify(&mut caller)
            .ok()?;
        Some(caller)
    }
}
