//! Asking the cluster which of some actions are allowed, and where.
//!
//! Each right is asked about by itself, because a rules review leaves out what access policies
//! grant.

use ekstoken_guard::Guard;

use crate::access_entry::AccessPolicy;
use crate::check::Check;
use ekstoken_helm::api::{Action, ApiResult, AuthenticatedClient};

const MAX_NAMESPACES: usize = 10;

/// Which of some actions are allowed in one place.
#[derive(Clone)]
pub struct Rights {
    pub allowed: Vec<Action>,
    pub denied: Vec<Action>,
    /// The place in words, such as "in every namespace".
    pub place: String,
}

/// The rights in all the places that were tried.
pub struct Survey {
    /// The rights in the place where most are allowed.
    pub most: Rights,
    /// The rights that the identity can count on: the fewest in any named namespace. With none
    /// named, one place is enough.
    pub assured: Rights,
    /// The named namespaces in which some action is denied.
    pub lacking: Vec<String>,
}

pub struct Surveyor<'a> {
    pub client: &'a AuthenticatedClient,
    pub scope: &'a RightsScope,
    pub policies: &'a [AccessPolicy],
}

impl Survey {
    fn of_one_place(rights: Rights) -> Self {
        Self {
            most: rights.clone(),
            assured: rights,
            lacking: Vec::new(),
        }
    }
}

impl Surveyor<'_> {
    pub fn survey(&self, actions: &[Action]) -> ApiResult<Survey> {
        let Some((first, others)) = self.scope.namespaces.split_first() else {
            return Ok(Survey::of_one_place(self.best_rights(actions)?));
        };
        if self.scope.workload == Workload::Any {
            let everywhere = self.rights_in(None, actions)?;
            if everywhere.denied.is_empty() {
                return Ok(Survey::of_one_place(everywhere));
            }
        }

        let mut survey = Survey::of_one_place(self.rights_in(Some(first), actions)?);
        if !survey.assured.denied.is_empty() {
            survey.lacking.push(first.clone());
        }
        for namespace in others {
            let rights = self.rights_in(Some(namespace), actions)?;
            if !rights.denied.is_empty() {
                survey.lacking.push(namespace.clone());
            }
            if rights.allowed.len() < survey.assured.allowed.len() {
                survey.assured = rights;
            } else if rights.allowed.len() > survey.most.allowed.len() {
                survey.most = rights;
            }
        }
        if survey.lacking.is_empty() {
            survey.assured.place = format!("in namespace {}", self.scope.namespaces.join(" and "));
        }
        Ok(survey)
    }

    /// The rights in the place where most are allowed: the whole cluster, or a likely namespace.
    fn best_rights(&self, actions: &[Action]) -> ApiResult<Rights> {
        let namespaces = self.likely_namespaces();
        let mut best = self.rights_in(None, actions)?;
        for namespace in &namespaces {
            if best.denied.is_empty() {
                break;
            }
            let rights = self.rights_in(Some(namespace), actions)?;
            if rights.allowed.len() > best.allowed.len() {
                best = rights;
            }
        }
        if best.allowed.is_empty() {
            best.place = format!("in namespace {}", namespaces.join(" or "));
        }
        Ok(best)
    }

    /// `default`, and those in the access policies.
    fn likely_namespaces(&self) -> Vec<&str> {
        let mut namespaces = vec!["default"];
        for policy in self.policies {
            for namespace in policy.namespaces() {
                if namespaces.len() < MAX_NAMESPACES && !namespaces.contains(&namespace.as_str()) {
                    namespaces.push(namespace);
                }
            }
        }
        namespaces
    }

    fn rights_in(&self, namespace: Option<&str>, actions: &[Action]) -> ApiResult<Rights> {
        let mut allowed = Vec::new();
        let mut denied = Vec::new();
        for &action in actions {
            if self.client.can_i(action, namespace)? {
                allowed.push(action);
            } else {
                denied.push(action);
            }
        }
        let place = match namespace {
            Some(name) => format!("in namespace {name}"),
            None => "in every namespace".to_owned(),
        };
        Ok(Rights {
            allowed,
            denied,
            place,
        })
    }
}

pub struct RightsScope {
    /// The namespaces that the user named, each of which must have the rights.
    pub namespaces: Vec<String>,
    pub workload: Workload,
}

/// What the identity is used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workload {
    /// kubectl, inside the named namespaces.
    Kubectl,
    /// Terraform too, as far as anything says.
    Any,
}

impl RightsScope {
    pub fn new(namespaces: Vec<String>, guard: &Guard) -> Self {
        let workload = if namespaces.is_empty() || guard.is_in_play() {
            Workload::Any
        } else {
            Workload::Kubectl
        };
        Self {
            namespaces,
            workload,
        }
    }

    /// The checks of rights that apply, in their order.
    pub fn checks(&self) -> &'static [Check] {
        match self.workload {
            Workload::Kubectl => &[Check::Read, Check::ReadSecrets, Check::Write],
            Workload::Any => &[
                Check::Read,
                Check::ReadSecrets,
                Check::ListCrds,
                Check::Write,
            ],
        }
    }
}
