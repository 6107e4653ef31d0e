//! Checking that a document has the outline of a kubeconfig, before anything in it is edited.

use crate::kube::config::schema::LISTS;
use crate::kube::yaml::{Node, ParseError};

/// Checks the parts that edits rely on. Any of them may be missing or null.
pub fn check_shape(root: Node) -> Result<(), ParseError> {
    if !root.is_map() && !root.is_null() {
        return Err(root.error("a kubeconfig is a map with clusters, contexts and users"));
    }
    if let Some(kind) = root.get("kind")
        && !kind.is_null()
        && !matches!(kind.as_str(), Some("Config" | ""))
    {
        return Err(kind.error("the kind of a kubeconfig is Config"));
    }
    for (list_key, settings_key) in LISTS {
        let Some(list) = root.get(list_key) else {
            continue;
        };
        if !list.is_list() && !list.is_null() {
            return Err(list.error("clusters, contexts and users are lists"));
        }
        for item in list.items() {
            check_item(item, settings_key)?;
        }
    }
    Ok(())
}

fn check_item(item: Node, settings_key: &str) -> Result<(), ParseError> {
    expect_map(item)?;
    if let Some(settings) = item.get(settings_key) {
        expect_map(settings)?;
        if let Some(exec) = settings.get("exec") {
            expect_map(exec)?;
        }
    }
    Ok(())
}

fn expect_map(node: Node) -> Result<(), ParseError> {
    if node.is_map() || node.is_null() {
        Ok(())
    } else {
        Err(node.error("a map of settings is expected here"))
    }
}
