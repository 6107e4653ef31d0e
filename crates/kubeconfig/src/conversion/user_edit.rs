//! Whether one user can be switched, and how.
//!
//! An edit never touches `env`. Of `args`, it changes only the command that a wrapper runs, and
//! `--cache-process`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ekstoken_base::os::host::ApiVersion;
use ekstoken_entry::{EntryCommand, ExecEntry, INSTALL_HINT, TokenCall, Unwrapped, program_of};
use ekstoken_yaml::{Node, NodeId};
use serde_json::Value;

use super::record::{Field, RevertRecord, without_record};
use crate::SignerCheck;
use crate::patch::ExactTexts;

const CACHE_PROCESS: &str = "--cache-process";

/// The changes that switch one user.
#[derive(Default)]
pub struct UserEdit {
    /// The program that the user is converted from, or reverted to.
    pub program: String,
    /// The programs of the entry's wrappers, outermost first.
    pub wrappers: Vec<String>,
    /// The wrapper, if any, that may give ekstoken variables which have not been checked.
    pub unchecked_wrapper: Option<String>,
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
        signers: &SignerCheck,
    ) -> Result<Option<Self>, String> {
        let Some(entry) = exec_entry(user)? else {
            return Ok(None);
        };
        let entry = Unwrapped::of(&entry)?;
        let program = entry.inner.program();
        if program == "ekstoken" {
            return Self::update_command(user, &entry, command, kubeconfig);
        }
        let call = TokenCall::shared_with(&program, &entry.inner)?;
        signers.check(&entry, &call)?;
        refuse_wrapper_script(&entry, kubeconfig)?;
        let Some(version) = api_version(user) else {
            return Err("its apiVersion is not one that ekstoken knows".to_owned());
        };

        let command = if entry.changes_search_path() {
            command.for_any_search_path()
        } else {
            command.replacing(&entry.inner.command)
        };
        check_fits_in_wrapper(command, &entry)?;
        let mut replacements = vec![(Field::Command, command)];
        // A client prints the hint when it cannot find the outermost command.
        if entry.wrappers.is_empty() {
            replacements.push((Field::InstallHint, INSTALL_HINT));
        }
        if version == ApiVersion::V1Alpha1 {
            replacements.push((Field::ApiVersion, ApiVersion::V1Beta1.as_str()));
        }
        let mut record = RevertRecord::new(&entry);
        let mut edit = Self {
            program,
            wrappers: wrapper_programs(&entry),
            unchecked_wrapper: entry
                .unknown_wrapper()
                .map(|wrapper| wrapper.program.clone()),
            command: Some(command.to_owned()),
            ..Self::default()
        };
        for (field, new_text) in replacements {
            if let Some(old) = field.node_in(user, &entry)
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
        entry: &Unwrapped,
        command: &EntryCommand,
        kubeconfig: &Path,
    ) -> Result<Option<Self>, String> {
        let old = Field::Command.node_in(user, entry);
        let (EntryCommand::Given(command), Some(old)) = (command, old) else {
            return Ok(None);
        };
        if *command == entry.inner.command {
            return Ok(None);
        }
        refuse_wrapper_script(entry, kubeconfig)?;
        check_fits_in_wrapper(command, entry)?;
        Ok(Some(Self {
            program: entry.inner.program(),
            command: Some(command.clone()),
            values: HashMap::from([(old.id, Value::from(command.as_str()))]),
            extensions: user.get("extensions").map(Node::value),
            ..Self::default()
        }))
    }

    /// Adds `--cache-process` to a conversion, or to an entry that runs ekstoken already.
    pub fn with_caching(edit: Option<Self>, user: Node) -> Result<Option<Self>, String> {
        let (Some(entry), Some(args)) = (exec_entry(user)?, arguments(user)) else {
            return Ok(edit);
        };
        let call = TokenCall::of(&Unwrapped::of(&entry)?.inner);
        if !call.is_ok_and(|call| call.options.network.cache_process.is_none()) {
            return Ok(edit);
        }
        let mut edit = edit.unwrap_or_else(|| Self {
            program: "ekstoken".to_owned(),
            extensions: user.get("extensions").map(Node::value),
            ..Self::default()
        });
        edit.change_arguments(args, |list| list.push(CACHE_PROCESS.into()));
        Ok(Some(edit))
    }

    fn change_arguments(&mut self, args: Node, change: impl FnOnce(&mut Vec<Value>)) {
        if let Value::Array(mut list) = args.value_with(&self.values) {
            change(&mut list);
            self.values.insert(args.id, Value::Array(list));
        }
    }

    /// Puts the record at the end of the user's `extensions`.
    fn add_record(&mut self, user: Node, mut record: RevertRecord) -> Result<(), String> {
        let mut empty_list = None;
        if let Some(list) = user.get("extensions") {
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
    pub fn revert(user: Node) -> Result<Option<Self>, String> {
        let Some(mut record) = RevertRecord::find(user)? else {
            return Ok(None);
        };
        let Some(entry) = exec_entry(user)? else {
            return Ok(None);
        };
        let entry = Unwrapped::of(&entry)?;
        if entry.inner.program() != "ekstoken" {
            return Ok(None);
        }
        let Some(Value::String(old_command)) = record.replaced.get(&Field::Command) else {
            return Err("its record names no command".to_owned());
        };
        let program = program_of(old_command);
        // The old program brings back its own choice of signer, so that is not compared.
        let mut uncached = entry.inner.clone();
        let cached = uncached
            .args
            .get_or_insert_default()
            .pop_if(|last| last == CACHE_PROCESS);
        TokenCall::shared_with(&program, &uncached)?;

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
            wrappers: wrapper_programs(&entry),
            extensions,
            ..Self::default()
        };
        for (field, value) in record.replaced {
            if let Some(node) = field.node_in(user, &entry) {
                edit.values.insert(node.id, value);
            }
        }
        for (field, text) in record.exact_texts {
            if let Some(node) = field.node_in(user, &entry) {
                edit.exact_texts.insert(node.id, text);
            }
        }
        if let (Some(_), Some(args)) = (cached, arguments(user)) {
            edit.change_arguments(args, |list| drop(list.pop()));
        }
        Ok(Some(edit))
    }
}

fn exec_entry(user: Node) -> Result<Option<ExecEntry>, String> {
    let exec = user.get("exec").map(Node::value).unwrap_or_default();
    serde_json::from_value(exec)
        .map_err(|_| "its command, args or env hold something other than text".to_owned())
}

fn arguments(user: Node<'_>) -> Option<Node<'_>> {
    user.get("exec")?.get("args")
}

fn wrapper_programs(entry: &Unwrapped) -> Vec<String> {
    let wrappers = entry.wrappers.iter();
    wrappers.map(|wrapper| wrapper.program.clone()).collect()
}

/// Refuses a command that `env` would take for a variable.
fn check_fits_in_wrapper(command: &str, entry: &Unwrapped) -> Result<(), String> {
    let innermost = entry.wrappers.last();
    if command.contains('=') && innermost.is_some_and(|wrapper| wrapper.program == "env") {
        return Err(format!("env cannot run {command}, since it has an ="));
    }
    Ok(())
}

fn api_version(user: Node) -> Option<ApiVersion> {
    let node = user.get("exec")?.get("apiVersion")?;
    ApiVersion::named(&node.value())
}

fn other_extensions(user: Node) -> Vec<Value> {
    match user.get("extensions") {
        Some(list) => without_record(&list.value()),
        None => Vec::new(),
    }
}

/// How much of a command's file is read to tell what kind of script it is.
const MAX_HEAD_BYTES: u64 = 256;

/// Refuses the path of a script, which may be a wrapper with the real program's name.
pub fn refuse_wrapper_script(entry: &Unwrapped, kubeconfig: &Path) -> Result<(), String> {
    let command = &entry.inner.command;
    if !command.contains(std::path::is_separator) {
        return Ok(());
    }
    if !entry.wrappers.is_empty() && !Path::new(command).has_root() {
        return Err(format!(
            "{command} depends on the client's folder, and may be a script that chooses who signs"
        ));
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
