//! Asking the EKS API as whichever identity at hand may ask.

use std::cell::OnceCell;

use super::cluster::TargetCluster;
use super::credentials::{Part, SignedIn};
use super::outcome::{Cause, Outcome};
use crate::aws::AwsClient;
use crate::aws::credentials::Credentials;
use crate::aws::eks::Eks;
use crate::aws::iam::Identity;
use crate::base::error::{Error, Result};
use crate::base::names::{Endpoint, Region};
use crate::broker::Resolver;
use crate::session::{RoleChoice, Session};

pub struct Lookup<'a> {
    session: &'a Session<'a>,
    /// A client for the cluster's region, which need not be the one that tokens are signed for.
    aws: AwsClient<'a>,
    flag: Option<&'a Endpoint>,
    players: Vec<&'a SignedIn>,
    /// The cluster's. An identity of another account would find nothing, or a stranger of the same name.
    pub account: Option<&'a str>,
    caller: OnceCell<Option<(Identity, Credentials)>>,
}

pub enum LookupError {
    /// No identity at hand can ask.
    NotAsked(Outcome),
    Failed(Error),
}

impl<'a> Lookup<'a> {
    /// `flag` is `--endpoint-url`.
    pub fn new(
        session: &'a Session<'a>,
        sought: &'a TargetCluster,
        parts: &'a [Part],
        flag: Option<&'a Endpoint>,
    ) -> Self {
        let aws = match &sought.region {
            Some(region) => session.broker().aws().for_region(region),
            None => session.broker().aws().clone(),
        };
        let players: Vec<&SignedIn> = parts
            .iter()
            .filter_map(|part| part.player.as_ref())
            .collect();
        let account = players.first().map(|player| {
            sought
                .account
                .as_deref()
                .unwrap_or(player.identity.account())
        });
        Self {
            session,
            aws,
            flag,
            players,
            account,
            caller: OnceCell::new(),
        }
    }

    pub fn region(&self) -> Option<&Region> {
        self.aws.region()
    }

    /// Tries the signers, then the caller that assumed their roles: a role made for the cluster often has no IAM
    /// permissions at all.
    pub fn ask<T>(&self, call: impl Fn(&Eks) -> Result<T>) -> std::result::Result<T, LookupError> {
        let Some((account, first)) = self.account.zip(self.players.first()) else {
            return Err(LookupError::NotAsked(Outcome::blocked("needs credentials")));
        };
        let signers = self
            .players
            .iter()
            .map(|player| (&player.identity, player.permit.credentials()));
        let caller = std::iter::once_with(|| self.caller())
            .flatten()
            .map(|(identity, keys)| (identity, keys));
        let mut denial: Option<Error> = None;
        for (_, credentials) in signers
            .chain(caller)
            .filter(|(identity, _)| identity.account() == account)
        {
            match Eks::new(&self.aws, credentials, self.flag).and_then(|eks| call(&eks)) {
                Err(error) if error.is_access_denied() => denial = denial.or(Some(error)),
                answer => return answer.map_err(LookupError::Failed),
            }
        }
        Err(LookupError::NotAsked(match denial {
            Some(error) => Cause::NoPermission.prevents(error.cause, error.remedy),
            None => Cause::OtherAccount.prevents(
                format!(
                    "the cluster is in account {account}, and this identity is in {}",
                    first.identity.account()
                ),
                "If that is not intended, `ekstoken whoami` shows where the identity comes from",
            ),
        }))
    }

    fn caller(&self) -> Option<&(Identity, Credentials)> {
        let (request, broker) = (self.session.request(), self.session.broker());
        let find = || {
            let assumes =
                request.oidc.is_none() && !matches!(self.session.role_choice(), RoleChoice::Caller);
            let mut resolver = Resolver::new(broker);
            let mut caller = assumes.then(|| resolver.caller())?.ok()?;
            Some((
                resolver.identify(&mut caller).ok()?,
                caller.into_credentials(),
            ))
        };
        self.caller.get_or_init(find).as_ref()
    }
}
