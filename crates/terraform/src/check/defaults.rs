//! Telling the findings that arise only when a variable leaves its default. Those are warnings, and
//! `scan` decides on them.

use std::collections::BTreeSet;
use std::path::Path;

use crate::analysis::{Analysis, Configuration, Evaluator, Pipeline};
use crate::finding::{Finding, Level};
use crate::source::{Folder, variables_set_in};

/// How many variables are tried, one at a time, to name the one that brings a finding about.
const MAX_TRIED: usize = 32;

/// A finding's file, line and rule.
type Key = (Option<String>, Option<usize>, &'static str);

/// The root's variables that an analysis has read, that have defaults, and that nothing here sets.
pub fn unset_variables(
    evaluator: &Evaluator,
    path: &Path,
    folder: &Folder,
    pipeline: &Pipeline,
) -> BTreeSet<String> {
    let mut set = folder.unit.inputs.clone();
    for path in [Some(path), folder.unit.module.as_deref()]
        .into_iter()
        .flatten()
    {
        match variables_set_in(path) {
            Some(names) if !folder.unit.has_unknown_inputs => set.extend(names),
            _ => return BTreeSet::new(),
        }
    }
    let variables = evaluator.configuration.modules[""].variables.iter();
    let optional = variables.filter(|(_, block)| block.written("default").is_some());
    let mut names: BTreeSet<String> = optional.map(|(name, _)| name.clone()).collect();
    names.retain(|name| {
        evaluator.has_read_variable(name) && !set.contains(name) && !pipeline.sets_variable(name)
    });
    names
}

/// Makes a warning of each finding that is gone once the variables `unset` have their defaults.
pub fn soften(
    analysis: &mut Analysis,
    configuration: &Configuration,
    unset: &BTreeSet<String>,
    analyse: impl Fn(&mut Evaluator) -> Analysis,
) {
    if unset.is_empty() {
        return;
    }
    let found_without = |freed: Option<&String>| -> BTreeSet<Key> {
        let mut evaluator = Evaluator::new(configuration, None);
        evaluator.at_defaults = unset
            .iter()
            .filter(|it| Some(*it) != freed)
            .cloned()
            .collect();
        let mut analysis = analyse(&mut evaluator);
        analysis
            .all_findings()
            .filter(|it| !it.is_warning())
            .map(|it| key(it))
            .collect()
    };
    let at_defaults = found_without(None);
    let is_switched =
        |finding: &Finding| !finding.is_warning() && !at_defaults.contains(&key(finding));
    let switched: Vec<&mut Finding> = analysis
        .all_findings()
        .filter(|it| is_switched(it))
        .collect();
    if switched.is_empty() {
        return;
    }

    let tried = unset.iter().take(MAX_TRIED);
    let effects: Vec<(&String, BTreeSet<Key>)> = tried
        .map(|name| (name, found_without(Some(name))))
        .collect();
    for finding in switched {
        let causes = effects
            .iter()
            .filter(|(_, found)| found.contains(&key(finding)));
        let mut names: Vec<String> = causes.map(|(name, _)| format!("var.{name}")).collect();
        let condition = if names.is_empty() {
            names.extend(unset.iter().map(|name| format!("var.{name}")));
            format!("several of {} leave their defaults", names.join(", "))
        } else {
            format!("{} leaves its default", names.join(" or "))
        };
        finding.message = format!("if {}, {}", Finding::shown(&condition), finding.message);
        finding.remedy = "Gate each apply with `ekstoken scan`, which has the variables' values";
        finding.rule = finding.rule.at(Level::Warning);
    }
}

fn key(finding: &Finding) -> Key {
    let location = &finding.location;
    (location.file.clone(), location.line, finding.rule.name)
}
