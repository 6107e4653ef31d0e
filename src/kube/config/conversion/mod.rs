//! Switching a file's exec entries to ekstoken and back.

mod record;
#[cfg(test)]
mod tests;
mod user_edit;

use std::collections::HashMap;

use serde_json::Value;

pub use self::record::without_record;
use self::user_edit::{CheckArguments, Step};
use super::{Kubeconfig, Revision};
use crate::base::error::Result;
use crate::kube::yaml::{Node, NodeId, Spellings};

/// Anything else at the top level means nothing to a client, and is where people keep their anchors.
const MEANINGFUL_KEYS: [&str; 4] = ["clusters", "contexts", "users", "current-context"];

#[derive(Clone, Copy)]
pub enum Direction<'a> {
    /// To this command.
    Convert(&'a str),
    Revert,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// From or to this program.
    Switched(String),
    /// For this reason.
    LeftAlone(String),
}

pub struct Switch<'a> {
    pub revision: Option<Revision<'a>>,
    /// By the user's name. Users with nothing to switch are absent.
    pub outcomes: Vec<(&'a str, Outcome)>,
}

/// Switches every user of the file, or `only` the one of that name.
pub fn switch<'a>(
    file: &'a Kubeconfig,
    direction: Direction,
    only: Option<&str>,
    check_arguments: CheckArguments,
) -> Result<Switch<'a>> {
    let items: Vec<Node> = file.items("users").collect();
    let plan = |item: &Node<'a>| {
        let user = item
            .get("user")
            .filter(|_| only.is_none() || item.text("name") == only)?;
        match direction {
            Direction::Convert(command) => {
                Step::convert(user, command, &file.path, check_arguments)
            }
            Direction::Revert => Step::revert(user, check_arguments),
        }
        .transpose()
    };
    let mut plans: Vec<Plan> = items.iter().map(plan).collect();
    drop_entangled(&mut plans, file.document.root());

    let revision = revise(file, &plans)?;
    let outcomes = items.iter().zip(plans).filter_map(|(item, plan)| {
        let outcome = plan?.map_or_else(Outcome::LeftAlone, |step| Outcome::Switched(step.program));
        Some((item.text("name").unwrap_or_default(), outcome))
    });
    Ok(Switch {
        revision,
        outcomes: outcomes.collect(),
    })
}

/// What to do to one user, or why not.
type Plan = Option<std::result::Result<Step, String>>;

fn steps(plans: &[Plan]) -> impl Iterator<Item = &Step> {
    plans.iter().flatten().flatten()
}

/// A value behind an anchor can change only if everything that uses it is being switched.
fn drop_entangled(plans: &mut [Plan], root: Node) {
    let mut uses: HashMap<NodeId, usize> = HashMap::new();
    MEANINGFUL_KEYS
        .iter()
        .filter_map(|key| root.get(key))
        .for_each(|node| node.count_uses(&mut uses));
    let mut changers: HashMap<NodeId, Vec<usize>> = HashMap::new();
    for (index, plan) in plans.iter().enumerate() {
        for node in plan.iter().flatten().flat_map(|step| step.values.keys()) {
            changers.entry(*node).or_default().push(index);
        }
    }
    let is_held = |(node, by): &(&NodeId, &Vec<usize>)| uses.get(node) != Some(&by.len());
    let mut held: Vec<NodeId> = changers
        .iter()
        .filter(is_held)
        .map(|(node, _)| *node)
        .collect();
    while let Some(node) = held.pop() {
        for index in changers.remove(&node).unwrap_or_default() {
            let reason = "it shares a YAML anchor with an entry that stays as it is".to_owned();
            if let Some(Ok(step)) = plans[index].replace(Err(reason)) {
                held.extend(step.values.into_keys());
            }
        }
    }
}

fn revise<'a>(file: &'a Kubeconfig, plans: &[Plan]) -> Result<Option<Revision<'a>>> {
    let values: HashMap<NodeId, Value> =
        steps(plans).flat_map(|step| step.values.clone()).collect();
    if values.is_empty() {
        return Ok(None);
    }
    let mut wanted = file.document.root().value_with(&values);
    for (index, plan) in plans.iter().enumerate() {
        let Some(Ok(step)) = plan else { continue };
        let user = &mut wanted["users"][index]["user"];
        match &step.extensions {
            Some(extensions) => user["extensions"] = extensions.clone(),
            None => drop(
                user.as_object_mut()
                    .map(|user| user.shift_remove("extensions")),
            ),
        }
    }
    file.revise(
        &wanted,
        &steps(plans)
            .flat_map(|step| step.spellings.clone())
            .collect::<Spellings>(),
    )
}
