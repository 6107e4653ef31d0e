//! Whether one user can be switched, and how.
//!
//! An edit never touches `args` or `env`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

use super::record::{Field, RevertRecord, without_record};
use crate::kube::config::exec_entry::{EntryCommand, ExecEntry, INSTALL_HINT, program_of};
use crate::kube::yaml::{ExactTexts, Node, NodeId};
use crate::os::exec_info::ApiVersion;

/// How much of a command's file is read to tell what kind of script it is.
const MAX_HEAD_BYTES: u64 = 256;

/// Checks that an entry means the same to ekstoken and to the named program. The error is the
/// reason for leaving the user alone.
///
/// The caller supplies it, since it takes the command line's parser.
pub type CheckArguments<'a> = &'a dyn Fn(&ExecEntry, &str) -> Result<(), String>;

/// The changes that switch one user.
#[derive(Default)]
pub struct UserEdit {
    /// The program that the user is converted from, or reverted to.
    pub program: String,
    /// The command that will run ekstoken. A revert has none.
    pub command: Option<String>,
    /// The new values of nodes in the exec entry.
    pub values: HashMap<NodeId, Value>,
    pub exact_texts: ExactTexts,
    /// The user's new `extensions`. With `None`, the key is removed.
    pub extensions: Option<Value>,
}

impl UserEdit {
    /// The edit that makes a user run ekstoken as `command`, or `None` if there is nothing to do.
    ///
    /// The error is the reason for leaving the user alone.
    pub fn convert(
        user: Node,
        command: &EntryCommand,
        kubeconfig: &Path,
        check_arguments: CheckArguments,
    ) -> Result<Option<Self>, String> {
        let Some(entry) = exec_entry(user)? else {
            return Ok(None);
        };
        let program = entry.program();
        if program == "ekstoken" {
            return Self::update_command(user, &entry, command, kubeconfig);
        }
        check_arguments(&entry, &program)?;
        refuse_wrapper_script(&entry.command, kubeconfig)?;
        let Some(version) = api_version(user) else {
            return Err("its apiVersion is not one that ekstoken knows".to_owned());
        };

        let command = command.replacing(&entry.command);
        let mut replacements = vec![
            (Field::Command, command),
            (Field::InstallHint, INSTALL_HINT),
        ];
        if version == ApiVersion::V1Alpha1 {
            replacements.push((Field::ApiVersion, ApiVersion::V1Beta1.as_str()));
        }
        let mut record = RevertRecord::new();
        let mut edit = Self {
            program,
            command: Some(command.to_owned()),
            ..Self::default()
        };
        for (field, new_text) in replacements {
            if let Some(old) = field.node_in(user)
                && old.as_str().is_some()
            {
                record.remember(field, old);
                edit.values.insert(old.id, Value::from(new_text));
            }
        }
        edit.add_record(user, record)?;
        Ok(Some(edit))
    }

    /// The edit that gives a user that runs ekstoken the command that was asked for. Its record
    /// stays, so a revert still leads to the first program.
    fn update_command(
        user: Node,
        entry: &ExecEntry,
        command: &EntryCommand,
        kubeconfig: &Path,
    ) -> Result<Option<Self>, String> {
        let (EntryCommand::Given(command), Some(old)) = (command, Field::Command.node_in(user))
        else {
            return Ok(None);
        };
        if *command == entry.command {
            return Ok(None);
        }
        refuse_wrapper_script(&entry.command, kubeconfig)?;
        Ok(Some(Self {
            program: entry.program(),
            command: Some(command.clone()),
            values: HashMap::from([(old.id, Value::from(command.as_str()))]),
            exact_texts: ExactTexts::new(),
            extensions: Field::Extensions.node_in(user).map(Node::value),
        }))
    }

    /// Puts the record at the end of the user's `extensions`.
    fn add_record(&mut self, user: Node, mut record: RevertRecord) -> Result<(), String> {
        let mut empty_list = None;
        if let Some(list) = Field::Extensions.node_in(user) {
            let is_list = list.is_list() || list.is_null();
            if !is_list || list.is_anchored() {
                return Err("its extensions are not a list of its own".to_owned());
            }
            if list.is_empty() {
                record.remember(Field::Extensions, list);
                empty_list = Some(list);
            }
        }

        let mut items = other_extensions(user);
        items.push(record.to_extension());
        let extensions = Value::Array(items);
        if let Some(list) = empty_list {
            // Written on one line, so that putting the old text back restores that line exactly.
            self.exact_texts.insert(list.id, extensions.to_string());
        }
        self.extensions = Some(extensions);
        Ok(())
    }

    /// The edit that undoes a user's conversion, or `None` if there is none to undo.
    ///
    /// The error is the reason for leaving the user alone.
    pub fn revert(user: Node, check_arguments: CheckArguments) -> Result<Option<Self>, String> {
        let Some(mut record) = RevertRecord::find(user)? else {
            return Ok(None);
        };
        let Some(entry) = exec_entry(user)? else {
            return Ok(None);
        };
        if entry.program() != "ekstoken" {
            return Ok(None);
        }
        let Some(Value::String(old_command)) = record.replaced.get(&Field::Command) else {
            return Err("its record names no command".to_owned());
        };
        let program = program_of(old_command);
        check_arguments(&entry, &program)?;

        // A conversion writes only `v1beta1`. Any other version is a later edit, which stays.
        if api_version(user) != Some(ApiVersion::V1Beta1) {
            record.replaced.remove(&Field::ApiVersion);
        }
        let old_empty_list = record.replaced.remove(&Field::Extensions);
        let others = other_extensions(user);
        let extensions = if others.is_empty() {
            old_empty_list
        } else {
            Some(Value::Array(others))
        };

        let mut edit = Self {
            program,
            extensions,
            ..Self::default()
        };
        for (field, value) in record.replaced {
            if let Some(node) = field.node_in(user) {
                edit.values.insert(node.id, value);
            }
        }
        for (field, text) in record.exact_texts {
            if let Some(node) = field.node_in(user) {
                edit.exact_texts.insert(node.id, text);
            }
        }
        Ok(Some(edit))
    }
}

fn exec_entry(user: Node) -> Result<Option<ExecEntry>, String> {
    let exec = user.get("exec").map(Node::value).unwrap_or_default();
    serde_json::from_value(exec)
        .map_err(|_| "its command, args or env hold something other than text".to_owned())
}

fn api_version(user: Node) -> Option<ApiVersion> {
    let node = Field::ApiVersion.node_in(user)?;
    ApiVersion::named(&node.value())
}

fn other_extensions(user: Node) -> Vec<Value> {
    match Field::Extensions.node_in(user) {
        Some(list) => without_record(&list.value()),
        None => Vec::new(),
    }
}

/// Refuses the path of a script, which may be a wrapper with the real program's name.
fn refuse_wrapper_script(command: &str, kubeconfig: &Path) -> Result<(), String> {
    if !command.contains(std::path::is_separator) {
        return Ok(());
    }
    // A client takes a relative path as relative to the kubeconfig.
    let path = kubeconfig.with_file_name("").join(command);
    if path.is_file() && read_head(&path).is_ok_and(|head| is_wrapper_script(command, &head)) {
        return Err(format!("{command} is a script, which may choose who signs"));
    }
    Ok(())
}

/// Whether a file that starts with `head` is a script. One that runs Python does not count, since
/// the AWS CLI itself may be one.
fn is_wrapper_script(command: &str, head: &str) -> bool {
    if command.to_ascii_lowercase().ends_with(".cmd") {
        return !head.to_ascii_lowercase().contains("python");
    }
    let first_line = head.lines().next().unwrap_or_default();
    first_line.starts_with("#!") && !first_line.contains("python")
}

fn read_head(path: &Path) -> io::Result<String> {
    let mut head = Vec::new();
    let file = File::open(path)?;
    file.take(MAX_HEAD_BYTES).read_to_end(&mut head)?;
    Ok(String::from_utf8_lossy(&head).into_owned())
}
