//! Helm's releases in a cluster: whether an identity can read them, and whether any is new.

use std::thread;

use chrono::{DateTime, Utc};
use ekstoken_base::http::TimeBudget;
use ekstoken_base::names::Namespace;
use ekstoken_base::os::env::Environment;
use ekstoken_broker::{Request, VerifyMode};

use crate::api::{Action, ApiError, ApiResult, AuthenticatedClient};
use crate::decision::Writes;
use crate::server::SIDE_CALL_TIME;

const SECRETS: &str = "secrets";
const CONFIG_MAPS: &str = "configmaps";
/// The label on each revision of a release, as a selector in a URL.
/// <https://github.com/helm/helm/blob/release-3.18/pkg/storage/driver/secrets.go>
const OWNED_BY_HELM: &str = "owner%3Dhelm";
/// A revision's other labels: seconds, by the writer's own clock. An update may keep only the second.
const TIME_LABELS: [&str; 2] = ["createdAt", "modifiedAt"];
/// How many namespaces are asked about at once.
const PARALLEL_CALLS: usize = 8;

/// Helm's storage driver. The provider tells its plugin nothing of `helm_driver`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Secrets,
    ConfigMaps,
    /// In memory or in a database, where the cluster has no say.
    OutsideCluster,
    Unknown,
}

impl Driver {
    fn of(env: &Environment) -> Self {
        let name = env.get("HELM_DRIVER").unwrap_or_default();
        match name.to_ascii_lowercase().as_str() {
            "secret" | "secrets" => Self::Secrets,
            "configmap" | "configmaps" => Self::ConfigMaps,
            "memory" | "sql" => Self::OutsideCluster,
            _ => Self::Unknown,
        }
    }
}

/// Where the identity must be able to read releases.
pub enum Scope {
    EveryNamespace,
    SomeNamespace,
    Named(Namespace),
}

/// The releases as one identity sees them.
pub struct Releases<'a> {
    client: &'a AuthenticatedClient,
    pub driver: Driver,
    /// Those of `--namespace`.
    namespaces: &'a [Namespace],
    verify: VerifyMode,
}

impl<'a> Releases<'a> {
    pub fn new(client: &'a AuthenticatedClient, request: &'a Request, env: &Environment) -> Self {
        Self {
            client,
            driver: Driver::of(env),
            namespaces: &request.options.verify.namespace,
            verify: request.verify_mode,
        }
    }

    /// Where the identity should be able to read releases and cannot. One that can read them in
    /// every namespace pays one request.
    pub fn unreadable_scope(&self) -> ApiResult<Option<Scope>> {
        if let [only] = self.namespaces {
            return self.first_unreadable(std::slice::from_ref(only));
        }
        if self.can_read(None)? {
            return Ok(None);
        }
        if !self.namespaces.is_empty() {
            return self.first_unreadable(self.namespaces);
        }
        if self.verify == VerifyMode::Strict {
            return Ok(Some(Scope::EveryNamespace));
        }
        // The cluster has answered, so a search that cannot be finished is no failure.
        match self.can_read_somewhere() {
            Ok(false) => Ok(Some(Scope::SomeNamespace)),
            Ok(true) | Err(_) => Ok(None),
        }
    }

    /// Whether any revision was written in that second or later, by the provider or anyone else.
    pub fn written_since(&self, time: DateTime<Utc>) -> Writes {
        let resources: &[&str] = match self.driver {
            Driver::Secrets => &[SECRETS],
            Driver::ConfigMaps => &[CONFIG_MAPS],
            Driver::Unknown => &[SECRETS, CONFIG_MAPS],
            Driver::OutsideCluster => return Writes::Unknown,
        };
        let mut writes = Writes::Nothing;
        for resource in resources {
            match self.has_revision_anywhere(resource, time) {
                Ok(true) => return Writes::Found,
                Ok(false) => {}
                Err(_) => writes = Writes::Unknown,
            }
        }
        writes
    }

    fn first_unreadable(&self, namespaces: &[Namespace]) -> ApiResult<Option<Scope>> {
        for name in namespaces {
            if !self.can_read(Some(name.as_str()))? {
                return Ok(Some(Scope::Named(name.clone())));
            }
        }
        Ok(None)
    }

    /// Whether the identity can read releases in a namespace, or with `None` in all of them.
    fn can_read(&self, namespace: Option<&str>) -> ApiResult<bool> {
        let client = self.client;
        let can = |verb, resource| client.can_i(Action::new(verb, "", resource), namespace);
        match self.driver {
            Driver::Secrets => can("list", SECRETS),
            Driver::ConfigMaps => can("list", CONFIG_MAPS),
            Driver::OutsideCluster => client.user().map(|_| true),
            // Every view role reads ConfigMaps, so that counts only where a release is one, or
            // could become one.
            Driver::Unknown => Ok(can("list", SECRETS)?
                || false_if_forbidden(client.has_any(CONFIG_MAPS, namespace, OWNED_BY_HELM))?
                || can("create", CONFIG_MAPS)?),
        }
    }

    /// Each namespace is asked about, because EKS leaves its access policies out of a rules review.
    fn can_read_somewhere(&self) -> ApiResult<bool> {
        let _budget = TimeBudget::start(SIDE_CALL_TIME);
        holds_in_any(&self.client.namespaces()?, |name| self.can_read(Some(name)))
    }

    /// Helm reads a namespace's releases before it writes one, so the identity has written nothing
    /// where it cannot look.
    fn has_revision_anywhere(&self, resource: &str, since: DateTime<Utc>) -> ApiResult<bool> {
        match self.has_revision(resource, None, since) {
            Err(ApiError::Forbidden) => {}
            answer => return answer,
        }
        let names = match self.client.namespaces() {
            Err(ApiError::Forbidden) if !self.namespaces.is_empty() => {
                self.namespaces.iter().map(ToString::to_string).collect()
            }
            listed => listed?,
        };
        holds_in_any(&names, |name| {
            false_if_forbidden(self.has_revision(resource, Some(name), since))
        })
    }

    fn has_revision(
        &self,
        resource: &str,
        namespace: Option<&str>,
        since: DateTime<Utc>,
    ) -> ApiResult<bool> {
        let second_before = since.timestamp() - 1;
        for label in TIME_LABELS {
            let selector = format!("{OWNED_BY_HELM},{label}%3E{second_before}");
            if self.client.has_any(resource, namespace, &selector)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn false_if_forbidden(answer: ApiResult<bool>) -> ApiResult<bool> {
    match answer {
        Err(ApiError::Forbidden) => Ok(false),
        answer => answer,
    }
}

/// Asks about several namespaces at a time, within this thread's time budget.
fn holds_in_any(
    namespaces: &[String],
    holds_in: impl Fn(&str) -> ApiResult<bool> + Sync,
) -> ApiResult<bool> {
    let time_left = TimeBudget::time_left();
    let holds_in_one_of = |names: &[String]| {
        let _budget = time_left.map(TimeBudget::start);
        for name in names {
            if holds_in(name)? {
                return Ok(true);
            }
        }
        Ok(false)
    };
    let share = namespaces.len().div_ceil(PARALLEL_CALLS).max(1);
    thread::scope(|scope| {
        let shares = namespaces.chunks(share);
        let workers: Vec<_> = shares
            .map(|names| scope.spawn(|| holds_in_one_of(names)))
            .collect();
        for answer in workers.into_iter().flat_map(|worker| worker.join()) {
            if answer? {
                return Ok(true);
            }
        }
        Ok(false)
    })
}
