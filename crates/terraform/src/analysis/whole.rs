//! The analysis of a whole configuration: its providers, its tokens and its provisioners.

use std::collections::BTreeSet;

use ekstoken_base::iam::RolePattern;

use super::address::Address;
use super::configuration::Configuration;
use super::evaluator::{Evaluator, Scope};
use super::login::{Login, Provider};
use super::pipeline::Pipeline;
use super::plugin::is_unguarded_script;
use super::rules::{Breach, ProviderModel};
use super::run::{Run, Signing};
use super::value::Value;
use super::verdict::{ProviderRecord, Verdict};
use crate::finding::{self as rules, Finding, Location};
use crate::hcl::Place;

/// What was found in one configuration, or in several.
#[derive(Default)]
pub struct Analysis {
    pub verdicts: Vec<Verdict>,
    /// For each data source that signs a token: where it is, and the finding that stands unless a
    /// provider's names it.
    pub lookups: Vec<(Location, Finding)>,
    pub others: Vec<Finding>,
    /// The pipeline's, and those that any provider declares.
    pub plan_roles: Vec<RolePattern>,
}

impl Analysis {
    pub fn of(evaluator: &mut Evaluator, providers: &[Provider], pipeline: &Pipeline) -> Self {
        let logins: Vec<Vec<Login>> = providers.iter().map(Provider::logins).collect();
        let mut models: Vec<Vec<ProviderModel>> = Vec::new();
        for (provider, logins) in providers.iter().zip(&logins) {
            models.push(ProviderModel::all_of(provider, logins, pipeline, evaluator));
        }
        let mut plan_roles = [pipeline.given_roles.as_slice(), &pipeline.job_roles].concat();
        let runs = models.iter().flatten().flat_map(|model| &model.runs);
        plan_roles.extend(runs.flat_map(Run::own_plan_roles));
        for model in models.iter_mut().flatten() {
            model.plan_roles = &plan_roles;
        }

        let mut analysis = Self::default();
        for (provider, models) in providers.iter().zip(&models) {
            if !models.is_empty() {
                analysis
                    .verdicts
                    .push(verdict(provider, models, evaluator.configuration));
            }
        }
        for scope in evaluator.scopes() {
            analysis.add_lookups(evaluator, &scope);
            analysis.add_provisioners(evaluator, &scope);
        }
        analysis.plan_roles = plan_roles;
        analysis
    }

    fn add_lookups<'a>(&mut self, evaluator: &mut Evaluator<'a>, scope: &Scope<'a>) {
        for (local, block) in &scope.module.lookups {
            let address = Address {
                module: scope.key.to_owned(),
                local: local.clone(),
            };
            if !address.is_auth() || !address.is_data_source() || !evaluator.may_exist(scope, block)
            {
                continue;
            }
            let mut places = evaluator.configuration.declaration(&address);
            let declared = Location::of(&places[0]);
            let references = || scope.module.auth_references(local);
            let first_use = references().find(|it| it.may_give_token);
            let (rule, message, remedy) = if let Some(first_use) = first_use {
                places.insert(0, first_use.place.clone());
                let message =
                    format!("this uses the token of {address}, which a saved plan freezes");
                let remedy = "Have whatever needs the token run `ekstoken token`";
                (rules::FROZEN_TOKEN, message, remedy)
            } else if let Some(reference) = references().next() {
                let place = Location::of(&reference.place).file_and_line();
                let message = format!(
                    "{address} stores a token in plans and state, and no apply uses it, although \
                     {place} refers to it"
                );
                let remedy = "Remove that reference, and then the data source";
                (rules::STORED_TOKEN, message, remedy)
            } else {
                let message =
                    format!("nothing uses {address}, which stores a token in plans and state");
                (rules::STORED_TOKEN, message, "Remove the data source")
            };
            self.lookups.push((
                declared,
                Finding::at(rule, &places, &address.to_string(), &message, remedy),
            ));
        }
    }

    fn add_provisioners<'a>(&mut self, evaluator: &mut Evaluator<'a>, scope: &Scope<'a>) {
        for script in scope.module.files.iter().flat_map(|file| &file.scripts) {
            let values = evaluator.value(scope, script).alternatives();
            if values
                .iter()
                .filter_map(Value::sketch)
                .chain([script.text()])
                .any(is_unguarded_script)
            {
                let places = [
                    vec![script.place().clone()],
                    evaluator.configuration.calls_above(scope.key),
                ];
                self.others.push(Finding::at(
                    rules::UNGUARDED_LOCAL_EXEC,
                    &places.concat(),
                    "configuration",
                    "a local-exec provisioner reaches the cluster through a command that has no \
                     guard",
                    "Run ekstoken in place of `aws` or the authenticator, with the same arguments",
                ));
            }
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.verdicts.append(&mut other.verdicts);
        self.lookups.append(&mut other.lookups);
        self.others.append(&mut other.others);
    }

    /// With those that [`Self::findings`] leaves out.
    pub fn all_findings(&mut self) -> impl Iterator<Item = &mut Finding> {
        let of_providers = self.verdicts.iter_mut().flat_map(|it| &mut it.findings);
        let of_lookups = self.lookups.iter_mut().map(|(_, finding)| finding);
        of_providers.chain(of_lookups).chain(&mut self.others)
    }

    /// One for each rule at each place and address. A data source's own finding gives way to a
    /// provider's, and an unused token to a use of it in another configuration.
    pub fn findings(&self) -> Vec<Finding> {
        let mut covered: BTreeSet<&Location> =
            self.verdicts.iter().flat_map(|it| &it.lookups).collect();
        let mut lookups: Vec<&(Location, Finding)> = self.lookups.iter().collect();
        lookups.sort_by_key(|(_, finding)| finding.rule.level);
        lookups.retain(|(declared, _)| covered.insert(declared));
        let of_providers = self.verdicts.iter().flat_map(|verdict| &verdict.findings);
        let all = of_providers
            .chain(lookups.into_iter().map(|(_, finding)| finding))
            .chain(&self.others);
        let distinct: BTreeSet<&Finding> = all.collect();
        distinct.into_iter().cloned().collect()
    }
}

/// `models` has one for each of the provider's logins.
fn verdict(
    provider: &Provider,
    models: &[ProviderModel],
    configuration: &Configuration,
) -> Verdict {
    let location = provider.place_of(&[]).as_ref().map(Location::of);
    let mut record = ProviderRecord::new(
        &provider.address,
        &provider.kind,
        location.unwrap_or_default(),
    );
    let signers: Vec<[Signing; 2]> = models.iter().map(ProviderModel::signers).collect();
    record.plan = Signing::shared_by(signers.iter().map(|[plan, _]| plan));
    record.apply = Signing::shared_by(signers.iter().map(|[_, apply]| apply));

    let mut breaches: Vec<Breach> = Vec::new();
    for model in models {
        let methods = model.methods();
        record
            .methods
            .extend(methods.iter().map(|(method, _)| method));
        if !model.login.is_for_another_cluster() {
            let guards = methods.into_iter().map(|(_, guard)| guard);
            record.guard = guards.fold(record.guard, Ord::min);
            breaches.extend(model.breaches());
        }
    }
    let holders = breaches
        .iter()
        .filter_map(|breach| breach.holder.as_deref());
    let lookups = holders.map(|holder| configuration.declaration(&Address::parse(holder)));
    Verdict {
        block: provider.declaration.clone().map(|(_, block)| block),
        record,
        lookups: lookups
            .filter_map(|places| places.first().map(Location::of))
            .collect(),
        findings: breaches
            .into_iter()
            .map(|it| finding(provider, it, configuration))
            .collect(),
    }
}

/// A comment waives a breach at its setting, at the provider, at a module call above that, or at
/// whatever holds the token.
fn finding(provider: &Provider, breach: Breach, configuration: &Configuration) -> Finding {
    let mut places: Vec<Place> = breach
        .place
        .into_iter()
        .chain(provider.place_of(&[]))
        .collect();
    if let Some((key, _)) = &provider.declaration {
        places.extend(configuration.calls_above(key));
    }
    if let Some(holder) = &breach.holder {
        places.extend(configuration.declaration(&Address::parse(holder)));
    }
    let address = breach.holder.as_ref().unwrap_or(&provider.address);
    let message = format!("{} {}", provider.address, breach.fault);
    let mut finding = Finding::at(breach.rule, &places, address, &message, breach.remedy);
    finding.location.provider = Some(Finding::shown(&provider.address));
    finding
}
