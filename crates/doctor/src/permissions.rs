//! What an identity may do, against what its phase needs.
//!
//! A grant is offered only for a need that a phase or a role declares, or to an identity that can
//! read nothing. Any other lack may be intended, and is only stated.

use ekstoken_guard::Stage;

use crate::check::{Cause, Check, CheckRecord, CheckResult, Status};
use crate::mapping::Mapping;
use crate::remedies::{EksPolicy, PolicyGrant, Reach};
use crate::rights::{Rights, RightsScope, Survey, Surveyor};
use ekstoken_helm::api::{Action, ApiError, ApiResult, AuthenticatedClient};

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

/// The ends of the API groups that Kubernetes and EKS bring themselves.
const BUILT_IN_GROUPS: [&str; 3] = [".k8s.io", ".k8s.aws", "eks.amazonaws.com"];

pub struct PermissionChecks<'a> {
    pub client: &'a AuthenticatedClient,
    pub stage: Option<Stage>,
    pub scope: &'a RightsScope,
    pub mapping: &'a Mapping<'a>,
    pub standing: Standing,
}

/// What is known of an identity beyond its stage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It is declared as a plan role, so no apply depends on its rights.
    PlanRole,
    /// It belongs to the cluster's nodes, which would all share any grant.
    Node,
    Other,
}

pub struct CheckedRights {
    pub records: Vec<CheckRecord>,
    /// `None` if the cluster did not say.
    pub is_read_only: Option<bool>,
}

/// Explains why the cluster did not say whether an action is allowed.
pub fn review_failed(error: ApiError) -> CheckResult {
    match error {
        ApiError::Other(error) => error.into(),
        refusal => Cause::NoPermission.excludes(format!("{refusal} to a SelfSubjectAccessReview")),
    }
}

impl PermissionChecks<'_> {
    pub fn run(&self) -> CheckedRights {
        let mut answers = vec![
            (Check::Read, self.read()),
            (Check::ReadSecrets, self.read_secrets()),
        ];
        if self.scope.checks().contains(&Check::ListCrds) {
            answers.push((Check::ListCrds, self.list_crds()));
        }
        let writes = self.survey(&WRITES);
        let is_read_only = writes.as_ref().ok().map(|it| it.most.allowed.is_empty());
        answers.push((Check::Write, writes.map(|survey| self.write(&survey))));

        let mut records = Vec::new();
        for (check, answer) in answers {
            records.push(check.record_for(self.stage, answer.unwrap_or_else(review_failed)));
        }
        CheckedRights {
            records,
            is_read_only,
        }
    }

    fn read(&self) -> ApiResult<CheckResult> {
        let survey = self.survey(&READS)?;
        let Rights {
            allowed,
            denied,
            place,
        } = &survey.assured;
        if allowed.is_empty() {
            let detail = format!("cannot {} {place}", listed(denied));
            let mut failure = self.forbidden(detail, EksPolicy::View, &survey);
            if self.stage.is_none() && self.standing != Standing::Node {
                let grant = failure.remedy.unwrap_or_default();
                failure.remedy = Some(format!(
                    "If it works in another namespace, give that with --namespace. If not: {grant}"
                ));
            }
            return Ok(failure);
        }
        Ok(CheckResult::ok(format!("can {} {place}", listed(allowed))))
    }

    fn read_secrets(&self) -> ApiResult<CheckResult> {
        let survey = self.survey(&SECRET_READS)?;
        let Rights { denied, place, .. } = &survey.assured;
        if denied.is_empty() {
            return Ok(CheckResult::ok(format!("can read Secrets {place}")));
        }
        let (view, admin_view) = (EksPolicy::View.name(), EksPolicy::AdminView.name());
        let detail = format!("cannot {} {place}", listed(denied));
        if self.stage.is_none() {
            return Ok(Cause::Forbidden.remarks(detail).with_note(
                "Helm needs that, and most of kubectl does not; --phase plan declares the need",
            ));
        }
        let mut note = format!("{view} cannot read Secrets, and {admin_view} can");
        let policies = self.mapping.policies();
        if policies.iter().any(|policy| policy.name() == view) {
            note = format!("its {note}");
        }
        let detail = format!("{detail}, where Helm keeps its releases");
        let mut failure = self.forbidden(detail, EksPolicy::AdminView, &survey);
        failure.notes.insert(0, note);
        Ok(self.warning_unless_plan(failure))
    }

    fn list_crds(&self) -> ApiResult<CheckResult> {
        if self.client.can_i(LIST_CRDS, None)? {
            return Ok(CheckResult::ok("can list CustomResourceDefinitions"));
        }
        let remark = Cause::Forbidden.remarks("cannot list CustomResourceDefinitions");
        Ok(remark.with_note("only kubernetes_manifest needs that"))
    }

    fn write(&self, survey: &Survey) -> CheckResult {
        if self.standing == Standing::PlanRole && !survey.most.allowed.is_empty() {
            let most = EksPolicy::AdminView.name();
            return Cause::PlanRoleWrites.warns(
                describe_writes(&survey.most),
                format!("A plan only reads: leave the plan role no more than {most}"),
            );
        }
        let rights = &survey.assured;
        let detail = describe_writes(rights);
        if rights.denied.is_empty() {
            return CheckResult::ok(detail).with_notes(self.note_on_custom_resources());
        }
        match self.stage {
            Some(Stage::Plan) if rights.allowed.is_empty() => CheckResult::ok(format!(
                "only reads {}, as a plan role should",
                rights.place
            )),
            Some(Stage::Plan) => CheckResult::ok(detail),
            None => Cause::Forbidden
                .remarks(detail)
                .with_note("if it is meant to write, --phase apply declares the need"),
            Some(Stage::Apply) => {
                let failure = self.forbidden(detail, EksPolicy::Edit, survey).with_note(
                    "a module that makes namespaces, CRDs or RBAC needs more than this fix",
                );
                if rights.allowed.is_empty() {
                    return failure;
                }
                failure.with_status(Status::Warning)
            }
        }
    }

    /// Unlike Kubernetes' own edit role, the policy gains no rights from the CRDs that are
    /// installed.
    fn note_on_custom_resources(&self) -> Option<String> {
        let edit = EksPolicy::Edit.name();
        let has = |name: &str| {
            self.mapping
                .policies()
                .iter()
                .any(|policy| policy.name() == name)
        };
        if !has(edit) || has("AmazonEKSClusterAdminPolicy") {
            return None;
        }
        let mut groups = self.client.api_groups().ok()?;
        groups.retain(|group| {
            group.contains('.') && !BUILT_IN_GROUPS.iter().any(|end| group.ends_with(end))
        });
        let example = groups.first()?;
        Some(format!(
            "{edit} leaves out custom resources, such as those of {example}: they need RBAC"
        ))
    }

    fn survey(&self, actions: &[Action]) -> ApiResult<Survey> {
        let surveyor = Surveyor {
            client: self.client,
            scope: self.scope,
            policies: self.mapping.policies(),
        };
        surveyor.survey(actions)
    }

    fn forbidden(&self, detail: String, policy: EksPolicy, survey: &Survey) -> CheckResult {
        if self.standing == Standing::Node {
            return Cause::NodeRole.fails(
                format!("{detail}, since this is the role of the cluster's nodes"),
                "Use another identity, with --profile or --role-arn",
            );
        }
        let reach = self.least_reach(survey);
        let failure = Cause::Forbidden.fails(
            detail,
            self.mapping.how_to_grant(&PolicyGrant { policy, reach }),
        );
        if self.scope.namespaces.is_empty() {
            return failure.with_note("to check and fix other namespaces, add --namespace");
        }
        failure
    }

    /// The narrowest place in which a grant would serve. Only a Terraform role whose namespaces are
    /// unknown gets the whole cluster, since its releases may be anywhere.
    fn least_reach(&self, survey: &Survey) -> Reach {
        if !survey.lacking.is_empty() {
            return Reach::Namespaces(survey.lacking.clone());
        }
        let policies = self.mapping.policies();
        let mut namespaces: Vec<String> = Vec::new();
        for policy in policies {
            namespaces.extend_from_slice(policy.namespaces());
        }
        let is_confined = !namespaces.is_empty()
            && policies
                .iter()
                .all(|policy| !policy.namespaces().is_empty());
        if self.stage.is_some() && !is_confined {
            return Reach::Cluster;
        }
        if namespaces.is_empty() {
            namespaces.push("default".to_owned());
        }
        Reach::Namespaces(namespaces)
    }

    /// A plan needs the right. The apply of a simple module may not.
    fn warning_unless_plan(&self, failure: CheckResult) -> CheckResult {
        match self.stage {
            Some(Stage::Plan) => failure,
            _ => failure.with_status(Status::Warning),
        }
    }
}

fn describe_writes(rights: &Rights) -> String {
    let place = &rights.place;
    if rights.allowed.is_empty() {
        return format!("cannot write ConfigMaps, Deployments or Secrets {place}");
    }
    if rights.denied.is_empty() {
        return format!("can write ConfigMaps, Deployments and Secrets {place}");
    }
    let (allowed, denied) = (listed(&rights.allowed), listed(&rights.denied));
    format!("can {allowed} {place}, but cannot {denied}")
}

fn listed(actions: &[Action]) -> String {
    let names: Vec<String> = actions.iter().map(Action::to_string).collect();
    names.join(", ")
}
