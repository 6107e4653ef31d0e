//! Switching a file's exec entries to ekstoken, and back.

mod anchors;
mod record;
mod script;
#[cfg(test)]
mod tests;
mod user_edit;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ekstoken_args::EntryCommand;
use ekstoken_base::error::Result;
use ekstoken_yaml::{ExactTexts, Node};
use serde_json::Value;

use self::anchors::entangled_users;
pub use self::record::without_record;
use self::user_edit::UserEdit;
use crate::SignerCheck;
use crate::store::{Kubeconfig, Revision};

const SHARES_ANCHOR: &str = "it shares a YAML anchor with an entry that stays as it is";

#[derive(Clone, Copy)]
pub enum Direction<'a> {
    /// To ekstoken, which the entries will run as this command.
    Convert(&'a EntryCommand),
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
    /// It ran ekstoken already, and gets this command for it.
    Updated {
        command: String,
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
            Direction::Convert(command) => UserEdit::convert(user, command, &file.path, signers),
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
                Some(command) if edit.program == "ekstoken" => UserOutcome::Updated { command },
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
