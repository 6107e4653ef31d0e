//! Whether one user can be switched, and how. `args` and `env` never change, so neither does who signs.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde_json::Value;

use super::record::{Field, Record, without_record};
use crate::kube::config::exec_entry::{ExecEntry, INSTALL_HINT};
use crate::kube::yaml::{Node, NodeId, Spellings};
use crate::os::ancestry::program_name;
use crate::os::exec_info::ApiVersion;

pub type CheckArguments = fn(&ExecEntry, &str) -> Result<(), String>;

#[derive(Default)]
pub struct Step {
    /// The program that the entry leaves or goes back to.
    pub program: String,
    pub values: HashMap<NodeId, Value>,
    pub spellings: Spellings,
    /// The user's new `extensions`. With `None`, the key goes.
    pub extensions: Option<Value>,
}

/// `None` when there is nothing to do. The error is the reason for leaving the user alone.
type Planned = Result<Option<Step>, String>;

impl Step {
    pub fn convert(
        user: Node,
        command: &str,
        kubeconfig: &Path,
        check_arguments: CheckArguments,
    ) -> Planned {
        let Some(entry) = entry(user)?.filter(|entry| entry.program() != "ekstoken") else {
            return Ok(None);
        };
        check_arguments(&entry, &entry.program())?;
        if is_wrapper(&entry.command, kubeconfig) {
            return Err(format!(
                "{} is a script, which may choose who signs",
                entry.command
            ));
        }
        let upgrade = match api_version(user) {
            Some(ApiVersion::V1Alpha1) => Some(ApiVersion::V1Beta1.as_str()),
            Some(_) => None,
            None => return Err("its apiVersion is not one that ekstoken knows".to_owned()),
        };
        let (mut step, mut record) = (
            Self {
                program: entry.program(),
                ..Self::default()
            },
            Record::new(),
        );
        for (field, new) in [
            (Field::Command, Some(command)),
            (Field::ApiVersion, upgrade),
            (Field::InstallHint, Some(INSTALL_HINT)),
        ] {
            if let Some((node, new)) = field.of(user).filter(is_text).zip(new) {
                record.note(field, node);
                step.values.insert(node.id, new.into());
            }
        }

        let list = Field::Extensions.of(user);
        if list.is_some_and(|list| list.is_anchored() || !(list.is_list() || list.is_null())) {
            return Err("its extensions are not a list of its own".to_owned());
        }
        let empty_list = list.filter(|list| list.items().next().is_none());
        empty_list
            .into_iter()
            .for_each(|list| record.note(Field::Extensions, list));
        let extensions: Value = other_extensions(user)
            .into_iter()
            .chain([record.as_extension()])
            .collect();
        // On the same line, so that putting the old text back restores that line exactly.
        step.spellings
            .extend(empty_list.map(|list| (list.id, extensions.to_string())));
        Ok(Some(Self {
            extensions: Some(extensions),
            ..step
        }))
    }

    pub fn revert(user: Node, check_arguments: CheckArguments) -> Planned {
        let Some(mut record) = Record::find(user)? else {
            return Ok(None);
        };
        let Some(entry) = entry(user)?.filter(|entry| entry.program() == "ekstoken") else {
            return Ok(None);
        };
        let command = record.replaced.get(&Field::Command).and_then(Value::as_str);
        let program = program_name(command.ok_or("its record names no command")?);
        check_arguments(&entry, &program)?;
        if api_version(user) != Some(ApiVersion::V1Beta1) {
            record.replaced.remove(&Field::ApiVersion);
        }

        let others = other_extensions(user);
        let empty_list = record.replaced.remove(&Field::Extensions);
        let extensions = if others.is_empty() {
            empty_list
        } else {
            Some(others.into())
        };
        let values = record
            .replaced
            .into_iter()
            .filter_map(|(field, value)| Some((field.of(user)?.id, value)));
        let spellings = record
            .spelling
            .into_iter()
            .filter_map(|(field, text)| Some((field.of(user)?.id, text)));
        Ok(Some(Self {
            program,
            values: values.collect(),
            spellings: spellings.collect(),
            extensions,
        }))
    }
}

fn entry(user: Node) -> Result<Option<ExecEntry>, String> {
    let exec = user.get("exec").map(Node::value).unwrap_or_default();
    serde_json::from_value(exec)
        .map_err(|_| "its command, args or env hold something other than text".to_owned())
}

fn api_version(user: Node) -> Option<ApiVersion> {
    ApiVersion::named(Field::ApiVersion.of(user)?.scalar()?)
}

fn is_text(node: &Node) -> bool {
    node.scalar().is_some_and(Value::is_string)
}

fn other_extensions(user: Node) -> Vec<Value> {
    without_record(
        &Field::Extensions
            .of(user)
            .map(Node::value)
            .unwrap_or_default(),
    )
}

/// Whether a command given by its path is a script with the real program's name. The AWS CLI may itself be a Python one.
fn is_wrapper(command: &str, kubeconfig: &Path) -> bool {
    let path = kubeconfig.with_file_name("").join(command);
    let mut start = Vec::new();
    if command.contains(std::path::is_separator) && path.is_file() {
        drop(std::fs::File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)));
    }
    String::from_utf8_lossy(&start)
        .lines()
        .next()
        .is_some_and(|line| line.starts_with("#!") && !line.contains("python"))
}
