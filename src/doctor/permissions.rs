//! What an identity may do, against what its phase needs.
//!
//! Each right is asked about by itself, because a rules review leaves out what access policies grant.

use super::mapping::Mapping;
use super::outcome::{Cause, Check, Outcome, Status};
use super::report::Report;
use crate::guard::Stage;
use crate::kube::api::{Action, Answer, AuthenticatedClient, Fault};

pub const CHECKS: [Check; 4] = [
    Check::Read,
    Check::ReadSecrets,
    Check::ListCrds,
    Check::Write,
];

const fn action(verb: &'static str, group: &'static str, resource: &'static str) -> Action {
    Action {
        verb,
        group,
        resource,
    }
}

const READS: [Action; 2] = [action("list", "", "pods"), action("get", "", "configmaps")];
const SECRET_READS: [Action; 2] = [action("get", "", "secrets"), action("list", "", "secrets")];
const LIST_CRDS: Action = action("list", "apiextensions.k8s.io", "customresourcedefinitions");
/// What installing, upgrading and removing an ordinary release takes.
const WRITES: [Action; 9] = [
    action("create", "", "configmaps"),
    action("patch", "", "configmaps"),
    action("delete", "", "configmaps"),
    action("create", "apps", "deployments"),
    action("patch", "apps", "deployments"),
    action("delete", "apps", "deployments"),
    action("create", "", "secrets"),
    action("update", "", "secrets"),
    action("delete", "", "secrets"),
];
const MAX_NAMESPACES: usize = 10;

pub struct Permissions<'a> {
    pub visit: &'a AuthenticatedClient,
    pub role: Option<Stage>,
    /// The context's.
    pub namespace: Option<&'a str>,
    pub mapping: &'a Mapping<'a>,
}

/// Which of some actions are allowed, in the place where most are.
struct Rights {
    allowed: Vec<Action>,
    denied: Vec<Action>,
    place: String,
}

impl Permissions<'_> {
    pub fn check(&self, report: &mut Report) {
        for (check, answer) in CHECKS.into_iter().zip([
            self.read(),
            self.read_secrets(),
            self.list_crds(),
            self.write(),
        ]) {
            let outcome = answer.unwrap_or_else(|fault| match fault {
                Fault::Other(error) => error.into(),
                fault => Cause::NoPermission.prevents(
                    format!("{fault} to a SelfSubjectAccessReview"),
                    "Restore the system:basic-user binding, which lets everyone ask",
                ),
            });
            report.add_for(self.role, check, outcome);
        }
    }

    fn read(&self) -> Answer<Outcome> {
        let Rights {
            allowed,
            denied,
            place,
        } = self.rights(&READS)?;
        Ok(match allowed.is_empty() {
            false => Outcome::ok(format!("can {} {place}", listed(&allowed))),
            true => self
                .lacks(format!("cannot {} {place}", listed(&denied)))
                .noting(self.other_namespaces()),
        })
    }

    fn read_secrets(&self) -> Answer<Outcome> {
        let Rights { denied, place, .. } = self.rights(&SECRET_READS)?;
        if denied.is_empty() {
            return Ok(Outcome::ok(format!("can read Secrets {place}")));
        }
        let has_view = self
            .mapping
            .policies
            .iter()
            .flatten()
            .any(|policy| policy.name() == "AmazonEKSViewPolicy");
        let note = format!(
            "{}AmazonEKSViewPolicy cannot read Secrets, and AmazonEKSAdminViewPolicy can",
            if has_view { "its " } else { "" }
        );
        let detail = format!(
            "cannot {} {place}, where Helm keeps its releases",
            listed(&denied)
        );
        Ok(self.needed_by_plans(self.lacks(detail).noting([note])))
    }

    fn list_crds(&self) -> Answer<Outcome> {
        Ok(match self.visit.can_i(LIST_CRDS, None)? {
            true => Outcome::ok("can list CustomResourceDefinitions"),
            false => self.needed_by_plans(Cause::Forbidden.fails(
                "cannot list CustomResourceDefinitions, which kubernetes_manifest needs",
                self.mapping.grant("AmazonEKSAdminViewPolicy"),
            )),
        })
    }

    fn write(&self) -> Answer<Outcome> {
        let Rights {
            allowed,
            denied,
            place,
        } = self.rights(&WRITES)?;
        let detail = match (allowed.is_empty(), denied.is_empty()) {
            (true, _) => format!("cannot write ConfigMaps, Deployments or Secrets {place}"),
            (_, true) => format!("can write ConfigMaps, Deployments and Secrets {place}"),
            _ => format!(
                "can {} {place}, but cannot {}",
                listed(&allowed),
                listed(&denied)
            ),
        };
        Ok(match self.role {
            Some(Stage::Apply) if allowed.is_empty() => {
                self.lacks(detail).noting(self.other_namespaces())
            }
            Some(Stage::Apply) if !denied.is_empty() => {
                self.lacks(detail).counted_as(Status::Warning)
            }
            Some(Stage::Plan) if !allowed.is_empty() => Cause::PlanRoleWrites.warns(
                detail,
                "A plan only reads: leave the plan role no more than AmazonEKSAdminViewPolicy",
            ),
            _ => Outcome::ok(detail),
        })
    }

    fn lacks(&self, detail: String) -> Outcome {
        let is_apply = self.role == Some(Stage::Apply);
        let policy = if is_apply {
            "AmazonEKSClusterAdminPolicy"
        } else {
            "AmazonEKSAdminViewPolicy"
        };
        Cause::Forbidden.fails(detail, self.mapping.grant(policy))
    }

    /// A person with kubectl, or the apply role of a simple module, can do without.
    fn needed_by_plans(&self, failure: Outcome) -> Outcome {
        if self.role == Some(Stage::Plan) {
            failure
        } else {
            failure.counted_as(Status::Warning)
        }
    }

    fn other_namespaces(&self) -> Option<String> {
        self.namespace
            .is_none()
            .then(|| "to check another namespace, use a context that sets it".to_owned())
    }

    /// The context's namespace; else `default`, and those that the identity's access policies name.
    fn namespaces(&self) -> Vec<&str> {
        let scoped = self
            .mapping
            .policies
            .iter()
            .flatten()
            .flat_map(|policy| policy.namespaces())
            .map(String::as_str);
        let mut namespaces = vec![self.namespace.unwrap_or("default")];
        for namespace in scoped.filter(|_| self.namespace.is_none()) {
            if namespaces.len() < MAX_NAMESPACES && !namespaces.contains(&namespace) {
                namespaces.push(namespace);
            }
        }
        namespaces
    }

    fn rights(&self, actions: &[Action]) -> Answer<Rights> {
        let namespaces = self.namespaces();
        let place = format!("in namespace {}", namespaces.join(" or "));
        let mut best = Rights {
            allowed: Vec::new(),
            denied: actions.to_vec(),
            place,
        };
        for namespace in [None].into_iter().chain(namespaces.into_iter().map(Some)) {
            let place = namespace.map_or("in every namespace".to_owned(), |name| {
                format!("in namespace {name}")
            });
            let mut rights = Rights {
                allowed: Vec::new(),
                denied: Vec::new(),
                place,
            };
            for &action in actions {
                if self.visit.can_i(action, namespace)? {
                    &mut rights.allowed
                } else {
                    &mut rights.denied
                }
                .push(action);
            }
            if rights.denied.is_empty() {
                return Ok(rights);
            }
            if rights.allowed.len() > best.allowed.len() {
                best = rights;
            }
        }
        Ok(best)
    }
}

fn listed(actions: &[Action]) -> String {
    actions
        .iter()
        .map(Action::to_string)
        .collect::<Vec<String>>()
        .join(", ")
}
