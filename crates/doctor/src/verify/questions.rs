//! The questions that are put to the cluster.

use std::thread;

use ekstoken_base::http::TimeBudget;
use ekstoken_base::names::Namespace;
use ekstoken_terraform::HelmDriver;

use crate::api::{Action, ApiError, ApiResult, AuthenticatedClient};
use crate::permissions::LIST_SECRETS;

const LIST_CONFIG_MAPS: Action = Action::new("list", "", "configmaps");
const CREATE_CONFIG_MAPS: Action = Action::new("create", "", "configmaps");
/// How many namespaces are asked about at once.
const PARALLEL_REVIEWS: usize = 8;

/// Where the identity must be able to read Helm's releases.
#[derive(Clone)]
pub enum ReleaseScope {
    EveryNamespace,
    SomeNamespace,
    Named(Namespace),
}

/// Why a token did not pass.
pub enum Objection {
    Unauthorized,
    ReleasesForbidden(HelmDriver, ReleaseScope),
    NoAnswer(ApiError),
}

pub struct Questions {
    pub driver: HelmDriver,
    /// With none, the only question is whether the token is accepted.
    pub scopes: Vec<ReleaseScope>,
}

impl Questions {
    pub fn ask(&self, client: &AuthenticatedClient) -> Option<Objection> {
        match self.review(client) {
            Ok(objection) => objection,
            Err(ApiError::Unauthorized) => Some(Objection::Unauthorized),
            Err(error) => Some(Objection::NoAnswer(error)),
        }
    }

    /// An answer about releases also shows that the token is accepted, which saves a request.
    fn review(&self, client: &AuthenticatedClient) -> ApiResult<Option<Objection>> {
        if self.scopes.is_empty() {
            client.user()?;
        }
        for scope in &self.scopes {
            let is_allowed = match scope {
                ReleaseScope::EveryNamespace => self.can_read(client, None)?,
                ReleaseScope::Named(name) => self.can_read(client, Some(name.as_str()))?,
                ReleaseScope::SomeNamespace => {
                    self.can_read(client, None)? || self.can_read_somewhere(client)?
                }
            };
            if !is_allowed {
                return Ok(Some(Objection::ReleasesForbidden(
                    self.driver,
                    scope.clone(),
                )));
            }
        }
        Ok(None)
    }

    /// Whether the identity can read releases in a namespace, or with `None` in all of them.
    fn can_read(&self, client: &AuthenticatedClient, namespace: Option<&str>) -> ApiResult<bool> {
        match self.driver {
            HelmDriver::Secrets => client.can_i(LIST_SECRETS, namespace),
            HelmDriver::ConfigMaps => client.can_i(LIST_CONFIG_MAPS, namespace),
            HelmDriver::OutsideCluster => client.user().map(|_| true),
            // Every view role reads ConfigMaps, so that counts only where a release is one, or
            // could become one.
            HelmDriver::Unknown => Ok(client.can_i(LIST_SECRETS, namespace)?
                || client.sees_release_in_config_map(namespace)?
                || client.can_i(CREATE_CONFIG_MAPS, namespace)?),
        }
    }

    /// Each namespace is asked about, because EKS leaves its access policies out of a rules review.
    fn can_read_somewhere(&self, client: &AuthenticatedClient) -> ApiResult<bool> {
        let namespaces = client.namespaces()?;
        let time_left = TimeBudget::time_left();
        let can_read_one_of = |names: &[String]| {
            let _budget = time_left.map(TimeBudget::start);
            for name in names {
                if self.can_read(client, Some(name))? {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let share = namespaces.len().div_ceil(PARALLEL_REVIEWS).max(1);
        thread::scope(|scope| {
            let shares = namespaces.chunks(share);
            let workers: Vec<_> = shares
                .map(|names| scope.spawn(|| can_read_one_of(names)))
                .collect();
            for answer in workers.into_iter().flat_map(|worker| worker.join()) {
                if answer? {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }
}
