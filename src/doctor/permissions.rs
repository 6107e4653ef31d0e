//! What an identity may do, against what its phase needs.
//!
//! Each right is asked about by itself, because a rules review leaves out what access policies
//! grant.

use super::check::{Cause, Check, CheckRecord, CheckResult, Status};
use super::mapping::Mapping;
use crate::guard::Stage;
use crate::kube::api::{Action, ApiError, ApiResult, AuthenticatedClient};

pub const CHECKS: [Check; 4] = [
    Check::Read,
    Check::ReadSecrets,
    Check::ListCrds,
    Check::Write,
];

pub const LIST_SECRETS: Action = Action::new("list", "", "secrets");
const LIST_CRDS: Action = Action::new("list", "apiextensions.k8s.io", "customresourcedefinitions");
const READS: [Action; 2] = [
    Action::new("list", "", "pods"),
    Action::new("get", "", "configmaps"),
];
const SECRET_READS: [Action; 2] = [Action::new("get", "", "secrets"), LIST_SECRETS];
/// What installing, upgrading and removing an ordinary release takes.
const WRITES: [Action; 9] = [
    Action::new("create", "", "configmaps"),
    Action::new("patch", "", "configmaps"),
    Action::new("delete", "", "configmaps"),
    Action::new("create", "apps", "deployments"),
    Action::new("patch", "apps", "deployments"),
    Action::new("delete", "apps", "deployments"),
    Action::new("create", "", "secrets"),
    Action::new("update", "", "secrets"),
    Action::new("delete", "", "secrets"),
];
const MAX_NAMESPACES: usize = 10;

const VIEW_POLICY: &str = "AmazonEKSViewPolicy";
const ADMIN_VIEW_POLICY: &str = "AmazonEKSAdminViewPolicy";

pub struct PermissionChecks<'a> {
    pub client: &'a AuthenticatedClient,
    pub stage: Option<Stage>,
    /// The namespace that the context sets.
    pub namespace: Option<&'a str>,
    pub mapping: &'a Mapping<'a>,
}

/// Which of some actions are allowed in one place.
struct Rights {
    allowed: Vec<Action>,
    denied: Vec<Action>,
    /// The place in words, such as "in every namespace".
    place: String,
}

/// The access policy that has all the rights that a stage needs.
pub fn policy_for(stage: Option<Stage>) -> &'static str {
    match stage {
        Some(Stage::Apply) => "AmazonEKSClusterAdminPolicy",
        Some(Stage::Plan) | None => ADMIN_VIEW_POLICY,
    }
}

/// Explains why the cluster did not say whether an action is allowed.
pub fn review_failed(error: ApiError) -> CheckResult {
    match error {
        ApiError::Other(error) => error.into(),
        refusal => Cause::NoPermission.prevents(
            format!("{refusal} to a SelfSubjectAccessReview"),
            "Restore the system:basic-user binding, which lets everyone ask",
        ),
    }
}

impl PermissionChecks<'_> {
    pub fn run(&self) -> Vec<CheckRecord> {
        let answers = [
            self.read(),
            self.read_secrets(),
            self.list_crds(),
            self.write(),
        ];
        let mut records = Vec::new();
        for (check, answer) in CHECKS.into_iter().zip(answers) {
            records.push(check.record_for(self.stage, answer.unwrap_or_else(review_failed)));
        }
        records
    }

    fn read(&self) -> ApiResult<CheckResult> {
        let Rights {
            allowed,
            denied,
            place,
        } = self.best_rights(&READS)?;
        if allowed.is_empty() {
            let failure = self.forbidden(format!("cannot {} {place}", listed(&denied)));
            return Ok(self.with_namespace_hint(failure));
        }
        Ok(CheckResult::ok(format!("can {} {place}", listed(&allowed))))
    }

    fn read_secrets(&self) -> ApiResult<CheckResult> {
        let Rights { denied, place, .. } = self.best_rights(&SECRET_READS)?;
        if denied.is_empty() {
            return Ok(CheckResult::ok(format!("can read Secrets {place}")));
        }
        let mut note = format!("{VIEW_POLICY} cannot read Secrets, and {ADMIN_VIEW_POLICY} can");
        let policies = self.mapping.policies();
        if policies.iter().any(|policy| policy.name() == VIEW_POLICY) {
            note = format!("its {note}");
        }
        let denied = listed(&denied);
        let detail = format!("cannot {denied} {place}, where Helm keeps its releases");
        let failure = self.forbidden(detail).with_note(note);
        Ok(self.warning_unless_plan(failure))
    }

    fn list_crds(&self) -> ApiResult<CheckResult> {
        if self.client.can_i(LIST_CRDS, None)? {
            return Ok(CheckResult::ok("can list CustomResourceDefinitions"));
        }
        let failure = Cause::Forbidden.fails(
            "cannot list CustomResourceDefinitions, which kubernetes_manifest needs",
            self.mapping.how_to_grant(ADMIN_VIEW_POLICY),
        );
        Ok(self.warning_unless_plan(failure))
    }

    fn write(&self) -> ApiResult<CheckResult> {
        let Rights {
            allowed,
            denied,
            place,
        } = self.best_rights(&WRITES)?;
        let detail = if allowed.is_empty() {
            format!("cannot write ConfigMaps, Deployments or Secrets {place}")
        } else if denied.is_empty() {
            format!("can write ConfigMaps, Deployments and Secrets {place}")
        } else {
            format!(
                "can {} {place}, but cannot {}",
                listed(&allowed),
                listed(&denied)
            )
        };
        Ok(match self.stage {
            Some(Stage::Apply) if allowed.is_empty() => {
                self.with_namespace_hint(self.forbidden(detail))
            }
            Some(Stage::Apply) if !denied.is_empty() => {
                self.forbidden(detail).with_status(Status::Warning)
            }
            Some(Stage::Plan) if !allowed.is_empty() => Cause::PlanRoleWrites.warns(
                detail,
                format!("A plan only reads: leave the plan role no more than {ADMIN_VIEW_POLICY}"),
            ),
            _ => CheckResult::ok(detail),
        })
    }

    fn forbidden(&self, detail: String) -> CheckResult {
        Cause::Forbidden.fails(detail, self.mapping.how_to_grant(policy_for(self.stage)))
    }

    /// A plan needs the right. A person with kubectl, or the apply of a simple module, may not.
    fn warning_unless_plan(&self, failure: CheckResult) -> CheckResult {
        match self.stage {
            Some(Stage::Plan) => failure,
            _ => failure.with_status(Status::Warning),
        }
    }

    fn with_namespace_hint(&self, failure: CheckResult) -> CheckResult {
        match self.namespace {
            Some(_) => failure,
            None => failure.with_note("to check another namespace, use a context that sets it"),
        }
    }

    /// The namespaces to try: the context's, or else `default` and those in the access policies.
    fn namespaces(&self) -> Vec<&str> {
        if let Some(namespace) = self.namespace {
            return vec![namespace];
        }
        let mut namespaces = vec!["default"];
        for policy in self.mapping.policies() {
            for namespace in policy.namespaces() {
                if namespaces.len() < MAX_NAMESPACES && !namespaces.contains(&namespace.as_str()) {
                    namespaces.push(namespace);
                }
            }
        }
        namespaces
    }

    /// The rights in the place where most are allowed: the whole cluster, or one namespace.
    fn best_rights(&self, actions: &[Action]) -> ApiResult<Rights> {
        let namespaces = self.namespaces();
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

fn listed(actions: &[Action]) -> String {
    let names: Vec<String> = actions.iter().map(Action::to_string).collect();
    names.join(", ")
}
