//! Switching a file's exec entries to ekstoken, and back.

mod record;
#[cfg(test)]
mod tests;
mod user_edit;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use ekstoken_base::error::Result;
use ekstoken_broker::ProcessCaching;
use ekstoken_entry::EntryCommand;
use ekstoken_yaml::{Node, NodeId};
use serde_json::Value;

use self::user_edit::UserEdit;
use crate::patch::ExactTexts;
use crate::store::Revision;
use crate::{Kubeconfig, SignerCheck};

pub use self::record::without_record;
pub use self::user_edit::refuse_wrapper_script;

const SHARES_ANCHOR: &str = "it shares a YAML anchor with an entry that stays as it is";

#[derive(Clone, Copy)]
pub enum Direction<'a> {
    /// To ekstoken, which the entries will run as this command.
    Convert(&'a EntryCommand, ProcessCaching),
    /// Back to the program that each entry ran before.
    Revert,
}

/// What a switch does to one user.
#[derive(Debug, PartialEq, Eq)]
pub enum UserOutcome {
    /// `program` is the one that the user is converted from, or reverted to. `wrappers` are the
    /// programs that it runs inside, outermost first.
    Switched {
        program: String,
        wrappers: Vec<String>,
    },
    /// It ran ekstoken already. `command` is its new one, if that changes.
    Updated {
        command: Option<String>,
    },
    LeftAlone {
        reason: String,
    },
}

/// What a switch does to one file. Nothing has been saved.
pub struct FileSwitch<'a> {
    /// `None` if the file stays as it is.
    pub revision: Option<Revision<'a>>,
    /// Each user's name and outcome, in the file's order. Users with nothing to switch are absent.
    pub outcomes: Vec<(&'a str, UserOutcome)>,
    /// The commands by which the changed entries run ekstoken.
    pub commands: BTreeSet<String>,
    /// The wrappers of converted entries that may set variables which have not been checked.
    pub unchecked_wrappers: BTreeSet<String>,
}

/// Works out the switch of every user of a file, or of the one called `only_user`.
pub fn switch<'a>(
    file: &'a Kubeconfig,
    direction: Direction,
    only_user: Option<&str>,
    signers: &SignerCheck,
) -> Result<FileSwitch<'a>> {
    // Both go by the user's index in the `users` list.
    let mut edits: BTreeMap<usize, UserEdit> = BTreeMap::new();
    let mut left_alone: HashMap<usize, String> = HashMap::new();

    let items: Vec<Node> = file.items("users").collect();
    for (index, item) in items.iter().enumerate() {
        if only_user.is_some() && item.get_str("name") != only_user {
            continue;
        }
        let Some(user) = item.get("user") else {
            continue;
        };
        let planned = match direction {
            Direction::Convert(command, ProcessCaching::Off) => {
                UserEdit::convert(user, command, &file.path, signers)
            }
            Direction::Convert(command, ProcessCaching::On) => {
                UserEdit::convert(user, command, &file.path, signers)
                    .and_then(|edit| UserEdit::with_caching(edit, user))
            }
            Direction::Revert => UserEdit::revert(user),
        };
        match planned {
            Ok(None) => {}
            Ok(Some(edit)) => {
                edits.insert(index, edit);
            }
            Err(reason) => {
                left_alone.insert(index, reason);
            }
        }
    }
    for index in entangled_users(&edits, file.document.root()) {
        edits.remove(&index);
        left_alone.insert(index, SHARES_ANCHOR.to_owned());
    }

    let revision = revise(file, &edits)?;
    let mut outcomes = Vec::new();
    let mut commands = BTreeSet::new();
    let mut unchecked_wrappers = BTreeSet::new();
    for (index, item) in items.iter().enumerate() {
        let name = item.get_str("name").unwrap_or_default();
        if let Some(edit) = edits.remove(&index) {
            commands.extend(edit.command.clone());
            unchecked_wrappers.extend(edit.unchecked_wrapper);
            let outcome = match edit.command {
                command if edit.program == "ekstoken" => UserOutcome::Updated { command },
                _ => UserOutcome::Switched {
                    program: edit.program,
                    wrappers: edit.wrappers,
                },
            };
            outcomes.push((name, outcome));
        } else if let Some(reason) = left_alone.remove(&index) {
            outcomes.push((name, UserOutcome::LeftAlone { reason }));
        }
    }
    Ok(FileSwitch {
        revision,
        outcomes,
        commands,
        unchecked_wrappers,
    })
}

/// The file with all the edits made.
fn revise<'a>(
    file: &'a Kubeconfig,
    edits: &BTreeMap<usize, UserEdit>,
) -> Result<Option<Revision<'a>>> {
    let mut values = HashMap::new();
    let mut exact_texts = ExactTexts::new();
    for edit in edits.values() {
        values.extend(edit.values.clone());
        exact_texts.extend(edit.exact_texts.clone());
    }
    if values.is_empty() {
        return Ok(None);
    }

    let mut wanted = file.document.root().value_with(&values);
    for (&index, edit) in edits {
        let user = &mut wanted["users"][index]["user"];
        if let Some(extensions) = &edit.extensions {
            user["extensions"] = extensions.clone();
        } else if let Value::Object(settings) = user {
            settings.shift_remove("extensions");
        }
    }
    file.revise(&wanted, &exact_texts)
}

/// The top-level keys that clients read. People keep their anchors under other keys, and a use
/// there does not count.
const KEYS_THAT_CLIENTS_READ: [&str; 4] = ["clusters", "contexts", "users", "current-context"];

/// The users whose edits cannot be made, by the same indexes as in `edits`.
///
/// A node may change only if everything that uses it is being switched. Giving up one user's
/// edit keeps all of that user's nodes as they are, which may rule out further users.
pub fn entangled_users(edits: &BTreeMap<usize, UserEdit>, root: Node) -> HashSet<usize> {
    let mut users_changing: HashMap<NodeId, Vec<usize>> = HashMap::new();
    for (&user, edit) in edits {
        for &node in edit.values.keys() {
            users_changing.entry(node).or_default().push(user);
        }
    }

    let mut uses: HashMap<NodeId, usize> = users_changing.keys().map(|&id| (id, 0)).collect();
    for key in KEYS_THAT_CLIENTS_READ {
        if let Some(node) = root.get(key) {
            count_uses(node, &mut uses);
        }
    }

    let mut must_stay = Vec::new();
    for (node, users) in &users_changing {
        if uses.get(node) != Some(&users.len()) {
            must_stay.push(*node);
        }
    }

    let mut entangled = HashSet::new();
    while let Some(node) = must_stay.pop() {
        for user in users_changing.remove(&node).unwrap_or_default() {
            if entangled.insert(user) {
                must_stay.extend(edits[&user].values.keys());
            }
        }
    }
    entangled
}

/// Counts how often each node in `uses` is reached from `node`, with aliases followed.
fn count_uses(node: Node, uses: &mut HashMap<NodeId, usize>) {
    if let Some(count) = uses.get_mut(&node.id) {
        *count += 1;
    }
    for item in node.items() {
        count_uses(item, uses);
    }
    for (_, value) in node.entries() {
        count_uses(value, uses);
    }
}
