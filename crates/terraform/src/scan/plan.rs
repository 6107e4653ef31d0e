//! Adding to a plan's tokens the analysis of its configuration.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::facts::{ModuleSource, PlanFacts};
use super::limits::MAX_FINDINGS;
use super::scanned::{FoundToken, ScannedFile, SignerFlags};
use super::{shown, signer};
use crate::analysis::{Address, Analysis, Configuration, Evaluator, Pipeline, Provider};
use crate::finding::{self as rules, Finding, Level, Location};
use crate::source::{MAX_FOLDER, Module, ProviderKind, Tool};

/// Completes the scan of a file. A state has no facts, and is left as it is.
pub(super) fn judge(scanned: &mut ScannedFile, mut facts: PlanFacts, pipeline: &Pipeline) {
    let configuration = configuration(&mut facts, &mut scanned.findings);
    // Terraform says false while it applies a destroy.
    facts.values.is_applying = facts.is_opentofu() || !facts.is_destroy;
    let mut evaluator = Evaluator::new(&configuration, Some(&facts.values));
    let providers = match &facts.shown_providers {
        Some(config) => shown::providers(config),
        None => [
            evaluator.declared_providers(),
            evaluator.implied_providers(),
        ]
        .concat(),
    };
    let analysis = Analysis::of(&mut evaluator, &providers, pipeline);
    let mut findings = analysis.findings();

    for token in &mut scanned.tokens {
        let address = Address::parse(&token.address);
        let signers: Vec<Provider> = match (address.is_auth(), &facts.shown_providers) {
            (false, _) => Vec::new(),
            // Plan JSON is not read for which AWS provider made a token, so it may be any of them.
            (true, Some(_)) => providers
                .iter()
                .filter(|it| it.kind == ProviderKind::Aws)
                .cloned()
                .collect(),
            (true, None) => evaluator.signer_of(&address).into_iter().collect(),
        };
        token.signer = signer::flags(&signers, &analysis.plan_roles);
    }
    share_signers(&mut scanned.tokens);
    link_tokens(scanned, &mut findings, &configuration);

    // helm 2.x takes a release for deleted only if it is.
    if !facts.has_helm_2() {
        let releases = facts.deleted_releases.iter();
        findings.extend(releases.map(|release| deleted_release(release, &configuration, pipeline)));
    }
    scanned.providers = analysis.verdicts.into_iter().map(|it| it.record).collect();
    scanned.waived += findings.extract_if(.., |finding| finding.is_waived).count();
    scanned.findings.append(&mut findings);
    scanned.findings.sort_by_key(|finding| finding.rule.level);
    scanned.truncated |= scanned.findings.len() > MAX_FINDINGS;
    scanned.findings.truncate(MAX_FINDINGS);
}

fn deleted_release(release: &str, configuration: &Configuration, pipeline: &Pipeline) -> Finding {
    let mut finding = Finding::at(
        rules::DELETED_RELEASE,
        &configuration.declaration(&Address::parse(release)),
        release,
        &format!(
            "the plan believes that {release} was deleted, and an apply would drop it from the \
             state; most likely the planner cannot read Secrets, or the cluster's address was \
             unknown at plan time"
        ),
        "If `helm list` still shows the release, mend that and plan again. If it is really gone, \
         scan with --allow-deleted ADDRESS",
    );
    finding.is_waived |= pipeline.allowed_deletions.iter().any(|it| it == release);
    finding
}

/// Parses as many of the plan's modules as the limit allows, and warns of what may be missed.
fn configuration(facts: &mut PlanFacts, warnings: &mut Vec<Finding>) -> Configuration {
    let mut warn = |location: Location, message: &str| {
        let remedy = "Check that no provider there carries the planner's identity";
        warnings.push(Finding::new(
            rules::UNFOLLOWED_EXPRESSION,
            location,
            "configuration",
            message,
            remedy,
        ));
    };
    let mut sources: Vec<(String, ModuleSource)> =
        std::mem::take(&mut facts.modules).into_iter().collect();
    sources.sort_by_cached_key(|(_, source)| !source.may_configure_providers());
    let mut configuration = Configuration::default();
    let mut room = MAX_FOLDER as usize;
    let mut is_partial =
        facts.lacks_source || (facts.shown_providers.is_some() && facts.values.is_partial);
    for (key, source) in sources {
        let Some(left) = room.checked_sub(source.size()) else {
            is_partial |= source.may_configure_providers();
            continue;
        };
        room = left;
        let folder = source.parse();
        for unread in folder.unreadable.iter().map(|it| it.to_finding()) {
            warn(unread.location, &unread.message);
        }
        // A plan holds only the files that were loaded, so any `.tofu` file among them counts.
        let mut module = Module::new(&folder, Tool::OpenTofu);
        module.is_read_whole &= !facts.lacks_source;
        configuration.modules.insert(key, Rc::new(module));
    }
    if is_partial {
        warn(
            Location::default(),
            "a part of the configuration is past the limits on size, and was not followed",
        );
    }
    configuration
}

/// Moves what the analysis says of each token's address from `findings` to that token.
fn link_tokens(
    scanned: &mut ScannedFile,
    findings: &mut Vec<Finding>,
    configuration: &Configuration,
) {
    let mut about: BTreeMap<Address, Vec<Finding>> = BTreeMap::new();
    let is_about_token =
        |it: &mut Finding| [rules::FROZEN_TOKEN, rules::STORED_TOKEN].contains(&it.rule);
    for finding in findings.extract_if(.., is_about_token) {
        about
            .entry(Address::parse(&finding.address))
            .or_default()
            .push(finding);
    }
    let current = scanned
        .tokens
        .iter()
        .filter(|token| token.effect != Level::Warning);
    let renewed: BTreeSet<Address> = current
        .map(|token| Address::parse(&token.address))
        .collect();
    let of_tokens = renewed.iter().filter_map(|address| about.get(address));
    scanned.waived += of_tokens.flatten().filter(|it| it.is_waived).count();
    scanned.tokens.retain_mut(|token| {
        let address = Address::parse(&token.address);
        let said = about.get(&address).map_or(&[][..], Vec::as_slice);
        let is_read_whole = configuration
            .modules
            .get(&address.module)
            .is_some_and(|it| it.is_read_whole);
        let is_unused = is_read_whole && said.iter().any(|it| it.rule == rules::STORED_TOKEN);
        // The previous state's token is a leftover only if no new one takes its place.
        if is_unused || (token.effect == Level::Warning && renewed.contains(&address)) {
            token.effect = Level::Stored;
        }
        let standing = said
            .iter()
            .filter(|it| !it.is_waived && it.rule.level == token.effect);
        token.places = standing.map(|it| it.location.clone()).collect();
        if token.places.is_empty() {
            token.places.extend(
                configuration
                    .declaration(&address)
                    .first()
                    .map(Location::of),
            );
        }
        said.is_empty() || !said.iter().all(|it| it.is_waived)
    });
    // A provider's token that was not found as one is frozen all the same.
    about.retain(|address, _| !renewed.contains(address));
    findings.extend(
        about
            .into_values()
            .flatten()
            .filter(|it| it.location.provider.is_some()),
    );
}

/// Gives each copy of a token, such as an output, the signer that its data source has.
fn share_signers(tokens: &mut [FoundToken]) {
    let known = tokens
        .iter()
        .filter(|token| token.signer != SignerFlags::default());
    let signers: HashMap<u32, SignerFlags> = known
        .map(|it| (it.fingerprint, it.signer.clone()))
        .collect();
    for token in tokens {
        if let Some(signer) = signers.get(&token.fingerprint) {
            token.signer = signer.clone();
        }
    }
}
