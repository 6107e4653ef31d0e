//! Fitting what was found to the contexts that exist, so that none changes its signer unasked.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ekstoken_args::{Dialect, Options};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::env::Environment;
use ekstoken_broker::{Request, Signer};
use ekstoken_entry::{ExecEntry, TokenCall, TokenProgram, Unwrapped, VariableChanges};
use ekstoken_guard::Job;

use crate::SignerCheck;
use crate::addition::{Addition, EntryUpdate};
use crate::conversion::refuse_wrapper_script;
use crate::options::Add;
use crate::removed::RemovedContext;
use crate::search_record::{Find, SearchCommand};
use crate::sharing::user_of;
use crate::store::KubeconfigSet;

/// The entries for a cluster, as they would be written into an empty kubeconfig.
pub struct Wanted {
    pub addition: Addition,
    /// The options of its exec entry.
    pub options: Options,
    /// The key of the search that found it.
    pub search: Option<SearchCommand>,
}

impl Wanted {
    fn find(&self) -> Option<Find> {
        Some(Find {
            search: self.search.clone()?,
            cluster: self.addition.cluster.clone(),
            profile: self
                .options
                .identity
                .profile
                .as_ref()
                .map(ToString::to_string),
        })
    }

    /// The context as `kubeconfig remove` would record it.
    pub fn as_removed(&self) -> RemovedContext {
        RemovedContext {
            name: self.addition.context.clone(),
            cluster: self.addition.cluster.clone(),
            found: self.find(),
        }
    }
}

/// The contexts that exist.
pub struct Existing<'a> {
    pub store: &'a KubeconfigSet,
    /// The names of the contexts that searches wrote.
    pub recorded: HashMap<Find, Vec<String>>,
    /// The names of the contexts that this run prunes.
    pub stale: HashSet<String>,
    pub add: &'a Add,
    pub env: &'a Environment,
}

impl Existing<'_> {
    /// One addition for each context, and the conflicts that keep others from being written.
    pub fn settle(&self, wanted: &[Wanted]) -> (Vec<Addition>, Vec<(String, Error)>) {
        let mut by_context: Vec<(String, Vec<&Wanted>)> = Vec::new();
        let mut positions: HashMap<String, usize> = HashMap::new();
        for wanted in wanted {
            let name = self.name_of(wanted);
            let position = *positions.entry(name.clone()).or_insert(by_context.len());
            match by_context.get_mut(position) {
                Some((_, rivals)) => rivals.push(wanted),
                None => by_context.push((name, vec![wanted])),
            }
        }
        let mut additions: Vec<Addition> = Vec::new();
        let mut conflicts: Vec<(String, Error)> = Vec::new();
        for (name, rivals) in by_context {
            match self.settle_context(&name, &rivals) {
                Ok(addition) => additions.push(addition),
                Err(error) => conflicts.push((name, error)),
            }
        }
        (additions, conflicts)
    }

    /// The name of the context, which the user may have changed since this search wrote it.
    fn name_of(&self, wanted: &Wanted) -> String {
        let usual = &wanted.addition.context;
        match wanted.find().and_then(|find| self.recorded.get(&find)) {
            Some(names) if !names.contains(usual) => names[0].clone(),
            _ => usual.clone(),
        }
    }

    pub fn has_context_for(&self, wanted: &Wanted) -> bool {
        self.store.find("contexts", &self.name_of(wanted)).is_some()
    }

    fn settle_context(&self, name: &str, rivals: &[&Wanted]) -> Result<Addition> {
        let first = rivals[0];
        if let Some(other) = rivals
            .iter()
            .find(|it| it.addition.cluster != first.addition.cluster)
        {
            return Err(Kind::Usage.error(
                format!(
                    "{} and {} would both be called {name}",
                    first.addition.cluster, other.addition.cluster
                ),
                "Tell them apart with {name}, {region} or {account} in the alias",
            ));
        }
        let mut fitted: Vec<Addition> = Vec::new();
        for wanted in rivals {
            fitted.push(self.fit(name, wanted)?);
        }
        let is_new = matches!(fitted[0].entry, EntryUpdate::New(_));
        let mut others = rivals[1..].iter().filter(|_| is_new);
        if let Some(other) = others.find(|it| !self.sign_alike(&first.options, &it.options)) {
            return Err(rival_identities(name, &first.options, &other.options));
        }
        let own = fitted
            .iter()
            .position(|addition| addition.entry != EntryUpdate::Kept);
        Ok(fitted.swap_remove(own.unwrap_or(0)))
    }

    /// Decides how much of an existing context may change.
    fn fit(&self, name: &str, wanted: &Wanted) -> Result<Addition> {
        let mut addition = wanted.addition.clone();
        name.clone_into(&mut addition.context);
        let is_search = wanted.search.is_some();
        let is_pruned = self.stale.contains(name);
        if is_pruned || self.store.find("contexts", name).is_none() {
            return Ok(addition);
        }
        if let Some(other) = addition.displaced_cluster(self.store)
            && name != addition.cluster
        {
            // A name that a template made was not typed.
            if is_search {
                return Err(Kind::Input.error(
                    format!(
                        "{} would be called {name}, which is the context of cluster {other}",
                        addition.cluster
                    ),
                    "Choose another alias, or rename or delete that context",
                ));
            }
            return Ok(addition);
        }
        if self.add.force || (!is_search && wanted.options.names_identity()) {
            return Ok(addition);
        }
        let user = user_of(name, self.store).unwrap_or_default();
        let Some((file, entry)) = self.store.exec_entry(user) else {
            if is_search {
                addition.entry = EntryUpdate::Kept;
            }
            return Ok(addition);
        };
        user.clone_into(&mut addition.user);
        addition.entry = match self.arguments_with_same_signer(&entry, file, wanted) {
            Some(arguments) => EntryUpdate::SameSigner(arguments),
            None => EntryUpdate::Kept,
        };
        Ok(addition)
    }

    /// The entry's arguments with the new flags added. `None` if it has to stay as it is.
    fn arguments_with_same_signer(
        &self,
        entry: &ExecEntry,
        file: &Path,
        wanted: &Wanted,
    ) -> Option<Vec<String>> {
        let call = TokenCall::of(entry).ok()?;
        if call.program != TokenProgram::Ekstoken {
            SignerCheck::new(self.env).check_entry(entry).ok()?;
            refuse_wrapper_script(&Unwrapped::of(entry).ok()?, file).ok()?;
        }
        let mut added = wanted.options.clone();
        if wanted.search.is_some() {
            added = added.without_identity();
        }
        let merged = added.added_to(call.options.clone());
        if wanted.search.is_some() {
            let env = VariableChanges::of_entry(entry).applied_to(self.env);
            let old = signer(&call.options, call.dialect, &env)?;
            if old != signer(&merged, call.dialect, &env)?
                || old != signer(&wanted.options, Dialect::Own, self.env)?
            {
                return None;
            }
        }
        if merged.flags().ok()? == call.flags() {
            return entry.args.clone();
        }
        merged.arguments_in(call.dialect).ok()
    }

    fn sign_alike(&self, one: &Options, other: &Options) -> bool {
        let [one, other] = [one, other].map(|options| signer(options, Dialect::Own, self.env));
        one.is_some() && one == other
    }
}

fn signer(options: &Options, dialect: Dialect, env: &Environment) -> Option<Signer> {
    let request = Request::new(options, dialect, &Job::outside_terraform(env)).ok()?;
    Signer::of(&request, env).ok()
}

fn rival_identities(context: &str, one: &Options, other: &Options) -> Error {
    let name =
        |options: &Options| match (options.identity.sso_role.last(), &options.identity.profile) {
            (Some(role), _) => format!("the role {role}"),
            (None, Some(profile)) => format!("the profile {profile}"),
            (None, None) => "the shell's credentials".to_owned(),
        };
    let placeholder = if one.identity.sso_role.is_empty() {
        "{profile}"
    } else {
        "{role}"
    };
    Kind::Usage.error(
        format!(
            "{} and {} would both get the context {context}",
            name(one),
            name(other)
        ),
        format!("Put {placeholder} in --alias, or add that cluster with only one of them"),
    )
}
