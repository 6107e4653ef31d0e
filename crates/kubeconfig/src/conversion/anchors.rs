//! Keeping an edit from reaching, through a YAML anchor, something that should stay as it is.

use std::collections::{BTreeMap, HashMap, HashSet};

use ekstoken_yaml::{Node, NodeId};

use super::user_edit::UserEdit;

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
