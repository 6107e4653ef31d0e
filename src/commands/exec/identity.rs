//! Which identity an `exec` is for, and signing in to it before the command starts.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;

use ekstoken_args::Flag;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::{ApiVersion, Host};
use ekstoken_broker::{Chain, Origin, Settings};
use ekstoken_entry::TokenProgram;
use ekstoken_guard::{GuardFlags, Job, Policy};
use ekstoken_kubeconfig::{Context, search_path};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::scope::{self, EXPORTED_CREDENTIALS};
use crate::args::Target;
use crate::commands::target::{self, ContextEntry};

pub struct Identity {
    /// The variables that it starts from.
    pub outer: Environment,
    /// The arguments for `credentials`.
    pub arguments: Vec<String>,
    pub context: Option<ChosenContext>,
    /// Whether the job's variables alone say who signs.
    pub is_the_jobs: bool,
    /// Whether exported credentials give way to the context's own profile.
    pub hides_exported: bool,
}

pub struct ChosenContext {
    pub name: String,
    /// The user's kubeconfig files, by their absolute paths.
    files: Vec<PathBuf>,
    /// The context's user, if its entry would not work as it is inside `exec`.
    replaced_user: Option<String>,
}

/// The kubeconfig that goes in front of the user's.
#[derive(Default)]
pub struct FrontFile {
    pub text: String,
    /// How many clusters, contexts and users it has.
    pub entries: usize,
}

/// What `internal describe` finds out about an identity.
#[derive(Serialize, Deserialize)]
pub struct Description {
    pub region: Option<String>,
    pub cluster: Option<String>,
    /// The profile whose other settings, such as the output format, carry over.
    pub profile: String,
}

impl Identity {
    pub fn choose(target: &Target, host: &Host) -> Result<Self> {
        let options = &target.options;
        options.refuse_output_options()?;
        let flags = options.flags()?;
        let names_context = target.context.is_some() || target.kubeconfig.is_some();
        let goes_by_context = names_context || (flags.is_empty() && !has_job_roles(&host.env)?);
        let guard = &options.guard;
        let role_flags = [&guard.plan_role, &guard.apply_role];
        let names_role = !guard.via.is_empty() || role_flags.iter().any(|roles| !roles.is_empty());
        let mut identity = Self {
            outer: host.env.clone(),
            arguments: flags.into_iter().flat_map(Flag::into_arguments).collect(),
            context: None,
            is_the_jobs: !goes_by_context && !names_role && !options.names_identity(),
            hides_exported: false,
        };
        if goes_by_context {
            identity.add_context(target, host).map_err(|mut error| {
                if !names_context && error.remedy.contains("--context") {
                    error.remedy += ", or name an identity with --profile or --role-arn";
                }
                error
            })?;
        }
        Ok(identity)
    }

    /// A context means the same inside another `exec` as outside it.
    fn add_context(&mut self, target: &Target, host: &Host) -> Result<()> {
        let flag = target.kubeconfig.as_deref();
        let mut target = target.clone();
        if target.context.is_none() {
            target.context = Context::current_name(&search_path(flag, &host.env))?;
        }
        self.outer = scope::outermost(&host.env);
        let files = search_path(flag, &self.outer);
        let found = ContextEntry::find(&target, &files, &self.outer)?;

        self.arguments
            .push(format!("--context={}", found.context.name));
        self.arguments
            .extend(flag.map(|path| format!("--kubeconfig={}", path.display())));
        self.hides_exported = has_own_profile(&found, &self.outer);
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        self.context = Some(ChosenContext {
            replaced_user: needs_new_entry(&found, &target).then(|| found.context.user.clone()),
            name: found.context.name,
            files: files.into_iter().map(absolute).collect(),
        });
        Ok(())
    }

    /// Gets the credentials once, in a process that has the variables which each renewal will have.
    /// If that fails, it has said why, and this process ends with its exit code.
    pub fn sign_in(&self) -> Result<Description> {
        let mut env = self.outer.clone();
        if self.hides_exported {
            scope::hide_exported(&mut env);
        }
        let mut command = target::this_program(&env)?;
        command.args(["internal", "describe"]).args(&self.arguments);
        command.stdin(Stdio::inherit()).stderr(Stdio::inherit());
        let output = command.output().map_err(Error::internal)?;
        if !output.status.success() {
            std::process::exit(output.status.code().unwrap_or(1));
        }
        serde_json::from_slice(&output.stdout).map_err(Error::internal)
    }
}

fn has_job_roles(env: &Environment) -> Result<bool> {
    let policy = Policy::new(&GuardFlags::default(), &Job::outside_terraform(env))?;
    Ok(policy.declares_role() || env.get("EKSTOKEN_OIDC").is_some())
}

/// Whether the entry's variables name a profile that can sign without exported credentials.
fn has_own_profile(found: &ContextEntry, outer: &Environment) -> bool {
    let changes = found.entry.expected_variables();
    if changes.inherits("AWS_PROFILE") || outer.first(&EXPORTED_CREDENTIALS).is_none() {
        return false;
    }
    let mut env = outer.clone();
    scope::hide_exported(&mut env);
    let env = changes.applied_to(&env);
    let chain = Settings::load(&env, None).and_then(|settings| Chain::choose(&settings));
    chain.is_ok_and(|chain| matches!(chain.origin, Origin::Profile { .. }))
}

/// Inside `exec`, an entry starts from the identity that it was meant to end at. ekstoken notices
/// that, while the AWS CLI asks a role to assume itself. A wrapper or another config file would not
/// find the temporary profile, and options beside `--context` are not in the entry at all.
fn needs_new_entry(found: &ContextEntry, target: &Target) -> bool {
    let works_inside = found.call.program == TokenProgram::Ekstoken
        && found.entry.wrappers.is_empty()
        && found.entry.expected_variables().inherits("AWS_CONFIG_FILE")
        && target.options.flags().is_ok_and(|flags| flags.is_empty());
    !works_inside && found.context.other_identity.is_none()
}

impl ChosenContext {
    /// The kubeconfig to put in front of the user's. Of each setting, the first file's counts:
    /// <https://kubernetes.io/docs/concepts/configuration/organize-cluster-access-kubeconfig/#merging-kubeconfig-files>.
    pub fn front_file(&self, description: &Description) -> Result<FrontFile> {
        let mut file =
            json!({ "apiVersion": "v1", "kind": "Config", "current-context": self.name });
        if let (Some(user), Some(cluster)) = (&self.replaced_user, &description.cluster) {
            let exec = json!({
                "apiVersion": ApiVersion::V1Beta1.as_str(),
                "command": target::own_path()?.to_string_lossy(),
                "args": ["token", format!("--cluster-id={cluster}")],
            });
            file["users"] = json!([{ "name": user, "user": { "exec": exec } }]);
        }
        Ok(FrontFile {
            text: format!("{file}\n"),
            entries: file["users"].as_array().map_or(0, Vec::len),
        })
    }

    pub fn search_path_behind(&self, front: PathBuf) -> Result<OsString> {
        std::env::join_paths([&front].into_iter().chain(&self.files)).map_err(|error| {
            let cause = format!("the kubeconfig cannot be listed in KUBECONFIG: {error}");
            Kind::Input.error(cause, "Rename the file or its folder")
        })
    }
}
