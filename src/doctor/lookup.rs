//! Asking the EKS API as whichever identity at hand may ask.

use std::cell::OnceCell;

use super::cluster::TargetCluster;
use super::credentials::{Part, SignedIn};
use super::outcome::{Cause, Outcome};
use crate::aws::Origin;
use crate::aws::credentials::Credentials;
use crate::aws::eks::Eks;
use crate::aws::iam::Identity;
use crate::base::error::{Error, Result};
use crate::base::names::{Endpoint, Region};
use crate::broker::{self, Broker};
use crate::session::Session;

pub struct Lookup<'a> {
    session: &'a Session<'a>,
    /// For the cluster's region, where that is not the region that tokens are signed for.
    regional: Option<Broker<'a>>,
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
    ) -> Result<Self> {
        let signed_for = session.broker.region.as_ref().map(|(region, _)| region);
        let regional = sought
            .region
            .clone()
            .filter(|region| Some(region) != signed_for)
            .map(|region| {
                let options = broker::Options {
                    region: Some((region, Origin::Default)),
                    ..session.request.broker.clone()
                };
                Broker::new(session.broker.host, &options)
            });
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
        Ok(Self {
            session,
            regional: regional.transpose()?,
            flag,
            players,
            account,
            caller: OnceCell::new(),
        })
    }

    fn broker(&self) -> &Broker<'a> {
        self.regional.as_ref().unwrap_or(&self.session.broker)
    }

    pub fn region(&self) -> Option<&Region> {
        Some(&self.broker().endpoints)
            .filter(|endpoints| !endpoints.is_global)
            .map(|endpoints| &endpoints.region)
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
            match Eks::new(self.broker(), credentials, self.flag).and_then(|eks| call(&eks)) {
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
        let (request, broker) = (self.session.request, &self.session.broker);
        let find = || {
            let assumes = request.oidc.is_none()
                && (request.role.is_some() || request.policy.pair().is_some());
            let mut caller = assumes.then(|| broker.caller())?.ok()?;
            Some((broker.identify(&mut caller).ok()?, caller.credentials))
        };
        self.caller.get_or_init(find).as_ref()
    }
}
