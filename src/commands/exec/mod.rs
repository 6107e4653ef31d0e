//! `exec`: runs a command in which every AWS and Kubernetes client has one guarded identity.
//!
//! The command gets a temporary profile whose `credential_process` leads back to `ekstoken
//! credentials`, and a kubeconfig in front of the user's that chooses the context. The variables
//! that would beat the profile are set aside, and only that process gets them back.

mod aws_config;
mod folder;
mod identity;
pub mod internal;
mod scope;
mod supervise;

use std::ffi::OsString;
use std::process::Command;

use ekstoken_base::error::Result;
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::subprocess;

use self::aws_config::AwsConfig;
use self::folder::Folder;
use self::identity::{Description, Identity};
pub use self::scope::leave_if_needed;
use self::scope::{CONTAINER_VARIABLES, Changes, Scope};
use self::supervise::Supervisor;
use crate::args::Exec;

/// It returns only if the command was not started. Otherwise this process ends as the command did.
pub fn run(exec: &Exec, host: &Host) -> Result<()> {
    let identity = Identity::choose(&exec.target, host)?;
    let description = identity.sign_in()?;

    let supervisor = Supervisor::new()?;
    let mut folder = Folder::new()?;
    let env = prepare(&identity, &description, &mut folder)?;
    let mut command = command_of(&exec.command, &host.env);
    command.env_clear().envs(env.iter());
    let ending = supervisor.run(command);
    folder.remove();
    ending.repeat()
}

/// Writes the temporary files, and gives the command's variables.
fn prepare(
    identity: &Identity,
    description: &Description,
    folder: &mut Folder,
) -> Result<Environment> {
    let config = AwsConfig::new(folder.id(), description, &identity.outer)?;
    let mut changes = Changes::hiding_credentials();
    changes.set("AWS_CONFIG_FILE", folder.add_aws_config(&config.text)?);
    changes.set("AWS_PROFILE", aws_config::profile_name(folder.id()));
    // The older SDKs for Go and JavaScript read the config file only with this.
    changes.set("AWS_SDK_LOAD_CONFIG", "1");
    // Some SDKs go on to these sources when the guard refuses. A profile may still need them.
    if !config.uses_source("EcsContainer") {
        changes.unset(&CONTAINER_VARIABLES);
    }
    if !config.uses_source("Ec2InstanceMetadata") {
        changes.set("AWS_EC2_METADATA_DISABLED", "true");
    }
    // The region is in the profile, so that a profile which a tool names can keep its own.
    for variable in ["AWS_REGION", "AWS_DEFAULT_REGION"] {
        if let (Some(region), Some(outer)) = (&description.region, identity.outer.get(variable))
            && region != outer
        {
            changes.set(variable, region);
        }
    }
    if let Some(context) = &identity.context {
        let front = folder.add_kubeconfig(context.front_file(description)?)?;
        changes.set("KUBECONFIG", context.search_path_behind(front)?);
        changes.set("EKSTOKEN_CONTEXT", &context.name);
    }
    let scope = Scope::new(folder.id(), identity, config.forwarded);
    scope.enter(&identity.outer, &changes)
}

/// With no words, it is the user's shell.
fn command_of(words: &[OsString], env: &Environment) -> Command {
    let Some((program, arguments)) = words.split_first() else {
        let (variable, default) = if cfg!(windows) {
            ("COMSPEC", "cmd.exe")
        } else {
            ("SHELL", "/bin/sh")
        };
        return Command::new(env.path(variable).unwrap_or(default.into()));
    };
    let mut command = match program.to_str() {
        Some(name) => subprocess::direct(name, &[]),
        None => Command::new(program),
    };
    command.args(arguments);
    command
}
