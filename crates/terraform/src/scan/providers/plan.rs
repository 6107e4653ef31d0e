//! Adding to a plan's tokens what its providers would do with them, and what else it freezes.

use std::collections::{BTreeSet, HashMap};

use ekstoken_base::iam::RolePattern;
use ekstoken_base::redact::redacted;

use super::exec::PlannedExec;
use super::judge::PlanJudge;
use super::provider::PlannedProvider;
use super::saved::SavedPlan;
use super::shown;
use super::signer::signer;
use crate::diagnostic::Level;
use crate::scan::facts::{Address, CLUSTER_AUTH, PlanFacts};
use crate::scan::limits::MAX_FINDINGS;
use crate::scan::rules;
use crate::scan::scanned::{Effect, Finding, Note, Place, ScannedFile, SignerFlags};

/// Completes the scan of a file. A state has no facts, and is left as it is.
/// `declared` are the plan roles beside those that the plan's providers declare.
pub fn judge_providers(scanned: &mut ScannedFile, facts: &PlanFacts, declared: &[RolePattern]) {
    let mut saved = SavedPlan::new(facts);
    let clients = match &facts.shown_providers {
        Some(config) => shown::clients(config),
        None => saved.clients(),
    };

    let mut plan_roles = declared.to_vec();
    let mut execs: Vec<Vec<PlannedExec>> = Vec::new();
    for client in &clients {
        let blocks = client.provider.settings.blocks("exec");
        let own: Vec<PlannedExec> = blocks.iter().map(PlannedExec::new).collect();
        plan_roles.extend(own.iter().flat_map(PlannedExec::plan_roles));
        execs.push(own);
    }

    let mut judge = PlanJudge::new(&plan_roles);
    for (client, execs) in clients.iter().zip(&execs) {
        let has_frozen_token = link_token(&client.provider, &mut scanned.findings);
        judge.client(client, execs, has_frozen_token);
    }
    // Plan JSON is not read for which AWS provider made a token, so it may be any of them.
    let shown_aws = facts.shown_providers.as_ref().map(shown::aws_providers);
    for finding in &mut scanned.findings {
        describe_token(finding, &mut saved, shown_aws.as_deref(), &plan_roles);
    }
    share_signers(&mut scanned.findings);

    let mut notes = judge.notes;
    note_deleted_releases(&mut notes, &mut saved, facts);
    note_unread_source(&mut notes, &saved, facts);
    let is_warning = |note: &Note| note.rule.level == Level::Warning;
    (scanned.warnings, scanned.frozen) = notes.into_iter().partition(is_warning);
    for list in [&mut scanned.warnings, &mut scanned.frozen] {
        scanned.truncated |= list.len() > MAX_FINDINGS;
        list.truncate(MAX_FINDINGS);
    }
}

/// Adds a provider's `token` to the places of the finding that it comes from, if there is one.
fn link_token(provider: &PlannedProvider, findings: &mut [Finding]) -> bool {
    let Some(token) = provider.settings.setting("token") else {
        return false;
    };
    let Some(origin) = token.origin.as_deref() else {
        return false;
    };
    let mut is_linked = false;
    for finding in findings {
        if finding.effect == Effect::Replayed && finding.address == origin {
            finding.places.push(provider.place(&["token"]));
            is_linked = true;
        }
    }
    is_linked
}

/// Settles what the source says about a token: whether it is used, where, and who signed it.
fn describe_token(
    finding: &mut Finding,
    saved: &mut SavedPlan,
    shown_aws: Option<&[PlannedProvider]>,
    plan_roles: &[RolePattern],
) {
    let address = Address::parse(&finding.address);
    if saved.is_unreferenced(&address) {
        finding.effect = Effect::Stored;
    }
    if finding.places.is_empty() {
        finding.places.push(saved.declaration(&address));
    }
    finding.signer = match shown_aws {
        Some(providers) if address.type_name == CLUSTER_AUTH => signer(providers, plan_roles),
        _ => signer(&saved.signers_of(&address), plan_roles),
    };
}

/// Gives each copy of a token, such as an output, the signer that its data source has.
fn share_signers(findings: &mut [Finding]) {
    let mut signers: HashMap<u32, SignerFlags> = HashMap::new();
    for finding in findings.iter() {
        if finding.signer != SignerFlags::default() {
            signers.insert(finding.fingerprint, finding.signer.clone());
        }
    }
    for finding in findings {
        if let Some(signer) = signers.get(&finding.fingerprint) {
            finding.signer = signer.clone();
        }
    }
}

fn note_deleted_releases(notes: &mut BTreeSet<Note>, saved: &mut SavedPlan, facts: &PlanFacts) {
    for release in &facts.deleted_releases {
        notes.insert(Note::new(
            rules::DELETED_RELEASE,
            release,
            saved.declaration(&Address::parse(release)),
            &format!(
                "the plan believes that {release} was deleted, which usually means that the \
                 planner cannot read Secrets"
            ),
            "If the release is still installed, let the plan role read Helm's Secrets and plan \
             again; this plan would drop it from the state",
        ));
    }
}

fn note_unread_source(notes: &mut BTreeSet<Note>, saved: &SavedPlan, facts: &PlanFacts) {
    let mut note = |place: Place, message: &str| {
        let remedy = "Check that no provider there carries the planner's identity";
        let rule = rules::UNFOLLOWED_EXPRESSION;
        notes.insert(Note::new(rule, "configuration", place, message, remedy));
    };
    for unreadable in saved.unreadable() {
        let file = redacted(&unreadable.path.to_string_lossy());
        let message = format!("{file} was not followed: {}", unreadable.fault.cause());
        let place = Place {
            provider: None,
            file: Some(file),
            line: unreadable.line,
        };
        note(place, &message);
    }
    let lacks_shown_providers = facts.shown_providers.is_some() && facts.lacks_values;
    if saved.lacks_source() || lacks_shown_providers {
        let message =
            "a part of the configuration is past the limits on size, and was not followed";
        note(Place::default(), message);
    }
}
