//! Checking that kubectl would load a document. It refuses a whole file for one malformed item, so
//! every command of ours does too.

use std::collections::HashSet;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use ekstoken_yaml::{Node, ParseError};

use crate::context::LISTS;

type Checked = Result<(), ParseError>;

/// Checks the outline, and the types of the settings that kubectl knows. Any of them may be
/// missing or null.
pub fn check_shape(root: Node) -> Checked {
    if !root.is_map() && !root.is_null() {
        return Err(root.error("a kubeconfig is a map with clusters, contexts and users"));
    }
    if let Some(kind) = root.get("kind")
        && !kind.is_null()
        && !matches!(kind.as_str(), Some("Config" | ""))
    {
        return Err(kind.error("the kind of a kubeconfig is Config"));
    }
    if let Some(name) = root.get("current-context") {
        expect_text(name)?;
    }
    for (list_key, settings_key) in LISTS {
        if let Some(list) = root.get(list_key) {
            check_list(list, settings_key)?;
        }
    }
    Ok(())
}

fn check_list(list: Node, settings_key: &str) -> Checked {
    if !list.is_list() && !list.is_null() {
        return Err(list.error("clusters, contexts and users are lists"));
    }
    let mut names: HashSet<&str> = HashSet::new();
    for item in list.items() {
        expect_map(item)?;
        if let Some(name) = item.get("name") {
            expect_text(name)?;
            if !names.insert(name.as_str().unwrap_or_default()) {
                return Err(name.error("the list already has an item of this name"));
            }
        }
        if let Some(settings) = item.get(settings_key) {
            check_settings(settings, settings_key)?;
        }
    }
    Ok(())
}

/// Checks the map that is the value of the key `kind`.
fn check_settings(settings: Node, kind: &str) -> Checked {
    expect_map(settings)?;
    for (key, value) in settings.entries() {
        match (kind, key) {
            ("user", "exec") => check_settings(value, key)?,
            ("exec", "env") => {
                for variable in list_items(value)? {
                    check_settings(variable, key)?;
                }
            }
            ("exec", "args") | ("user", "as-groups") => {
                for item in list_items(value)? {
                    expect_text(item)?;
                }
            }
            ("exec", "provideClusterInfo")
            | ("cluster", "insecure-skip-tls-verify" | "disable-compression") => {
                expect_bool(value)?;
            }
            ("cluster", "certificate-authority-data")
            | ("user", "client-certificate-data" | "client-key-data") => expect_base64(value)?,
            _ if text_keys(kind).contains(&key) => expect_text(value)?,
            _ => {}
        }
    }
    Ok(())
}

fn text_keys(kind: &str) -> &'static [&'static str] {
    match kind {
        "cluster" => &[
            "server",
            "tls-server-name",
            "certificate-authority",
            "proxy-url",
        ],
        "context" => &["cluster", "user", "namespace"],
        "user" => &[
            "token",
            "tokenFile",
            "client-certificate",
            "client-key",
            "as",
            "as-uid",
            "username",
            "password",
        ],
        "exec" => &["command", "apiVersion", "installHint", "interactiveMode"],
        "env" => &["name", "value"],
        _ => &[],
    }
}

fn list_items(node: Node<'_>) -> Result<impl Iterator<Item = Node<'_>>, ParseError> {
    if node.is_list() || node.is_null() {
        Ok(node.items())
    } else {
        Err(node.error("a list is expected here"))
    }
}

fn expect_map(node: Node) -> Checked {
    if node.is_map() || node.is_null() {
        Ok(())
    } else {
        Err(node.error("a map of settings is expected here"))
    }
}

fn expect_text(node: Node) -> Checked {
    if node.is_yaml_1_1_string() || node.is_null() {
        Ok(())
    } else if node.is_scalar() {
        Err(node.error("kubectl refuses a number or a boolean here, so this value needs quotes"))
    } else {
        Err(node.error("a single value is expected here"))
    }
}

fn expect_base64(node: Node) -> Checked {
    expect_text(node)?;
    match decode_data(node.as_str().unwrap_or_default()) {
        Some(_) => Ok(()),
        None => Err(node.error("kubectl refuses this value, which is not whole base64")),
    }
}

/// The bytes of a `-data` setting. Go's decoder passes over line breaks and trailing bits.
pub fn decode_data(text: &str) -> Option<Vec<u8>> {
    const ENGINE: GeneralPurpose =
        GeneralPurpose::new(&STANDARD, PAD.with_decode_allow_trailing_bits(true));
    ENGINE.decode(text.replace(['\r', '\n'], "")).ok()
}

fn expect_bool(node: Node) -> Checked {
    if node.is_yaml_1_1_bool() || node.is_null() {
        Ok(())
    } else {
        Err(node.error("true or false is expected here, with no quotes"))
    }
}
