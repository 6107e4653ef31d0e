//! From the clusters that were found to their entries, each under a name of its own.

use std::collections::HashMap;

use ekstoken_args::{OidcSource, Options, ServerArg};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::ClusterArn;
use ekstoken_base::names::ProfileName;
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::Host;
use ekstoken_broker::{Chain, Cluster, Origin, Request};
use ekstoken_entry::EntryCommand;

use super::keeping::Wanted;
use super::lookup::parse_name;
use super::template::{Placeholder, Template};
use crate::Addition;
use crate::addition::EntryUpdate;
use crate::cluster_settings::{ClusterUpdate, Replaces};
use crate::options::{Add, absolute};
use crate::search_record::SearchCommand;

/// The default names of users, where one cluster may be reached in several ways.
const USER_BY_PROFILE: &str = "{profile}@{account}/{region}/{name}";
pub const USER_BY_ROLE: &str = "{role}@{account}/{region}/{name}";

/// A usable cluster, and how it was reached.
pub struct Found {
    pub cluster: Cluster,
    /// What [`entry_options`] gave.
    pub options: Options,
    /// Known only from the SSO portal's list.
    pub account_name: Option<String>,
}

impl Found {
    fn arn(&self) -> Option<ClusterArn> {
        self.cluster.arn.parse().ok()
    }

    fn value_of(&self, placeholder: Placeholder) -> Option<String> {
        match placeholder {
            Placeholder::Name => Some(self.cluster.name.clone()),
            Placeholder::Region => Some(self.arn()?.region.to_string()),
            Placeholder::Account => Some(self.arn()?.account),
            Placeholder::AccountName => self.account_name.clone(),
            Placeholder::Role => role_name(&self.options),
            Placeholder::Profile => Some(self.options.identity.profile.as_ref()?.to_string()),
        }
    }

    fn token_options(&self) -> Result<Options> {
        let id = self.cluster.token_id().map(parse_name).transpose()?;
        let mut options = self.options.clone();
        options.identity.cluster_name = match id {
            Some(_) => None,
            // An ARN stays, since it also picks the account's roles.
            None if options.cluster_arn().is_some() => options.identity.cluster_name.clone(),
            None => Some(parse_name(&self.cluster.name)?),
        };
        options.identity.cluster_id = id;
        // The way to the cluster goes into the cluster's entry. Only --verify needs it in the user's.
        options.verify.proxy_url = None;
        if options.verify.verify != Some(true) {
            options.verify.server = None;
            options.verify.tls_server_name = None;
        }
        options.identity.region = self.arn().map(|arn| arn.region);
        Ok(options)
    }
}

/// The name of the role that signs, if the options give one.
fn role_name(options: &Options) -> Option<String> {
    match &options.identity.role_arn {
        Some(role) => role.as_str().rsplit('/').next().map(str::to_owned),
        None => options.identity.sso_role.last().map(ToString::to_string),
    }
}

/// The options to write into the entry. A client will run it in another folder and with other
/// variables, so paths are made absolute and the profile is named.
pub fn entry_options(request: &Request, env: &Environment) -> Result<Options> {
    let mut options = request.options.clone();
    if options.identity.profile.is_none() && options.identity.sso_session.is_none() {
        options.identity.profile = profile_in_use(request, env);
    }
    if let Some(path) = &mut options.network.ca_bundle {
        *path = absolute(path)?;
    }
    if let Some(path) = &mut options.authenticator.config {
        *path = absolute(path)?;
    }
    if let Some(OidcSource::File(path)) = &mut options.identity.oidc {
        *path = absolute(path)?;
    }
    Ok(options)
}

/// The profile that a variable chose. Beside exported credentials it counts only if it has
/// credentials of its own, with which it will sign in the next shell.
fn profile_in_use(request: &Request, env: &Environment) -> Option<ProfileName> {
    let settings = request.broker.settings(env).ok()?;
    if !matches!(settings.chosen_by, Origin::Variable(_)) || request.oidc.is_some() {
        return None;
    }
    let chain = Chain::choose(&settings).ok()?;
    let can_sign = !chain.is_from_variables() || chain.shadows_profile(&settings);
    can_sign.then_some(settings.profile.name)
}

/// What the entries of one run have in common.
pub struct Entries<'a> {
    add: &'a Add,
    context_name: Option<Template>,
    user_name: Option<Template>,
    command: EntryCommand,
}

impl<'a> Entries<'a> {
    /// Checks the aliases, so that a mistake shows before any call is made.
    pub fn new(add: &'a Add, host: &Host) -> Result<Self> {
        let context_name = template(add.alias.as_deref(), add)?;
        let mut user_name = template(add.user_alias.as_deref(), add)?;
        for (placeholder, default) in [
            (Placeholder::Profile, USER_BY_PROFILE),
            (Placeholder::Role, USER_BY_ROLE),
        ] {
            if user_name.is_none()
                && context_name
                    .as_ref()
                    .is_some_and(|name| name.has(placeholder))
            {
                user_name = template(Some(default), add)?;
            }
        }
        Ok(Self {
            add,
            context_name,
            user_name,
            command: add.editing.entry_command(host)?,
        })
    }

    pub fn wanted(&self, clusters: &[Found]) -> Result<Vec<Wanted>> {
        let mut all: Vec<Wanted> = Vec::new();
        let mut first_with_user: HashMap<String, usize> = HashMap::new();
        for found in clusters {
            let options = found.token_options()?;
            let addition = self.addition(found, &options)?;
            let first = *first_with_user
                .entry(addition.user.clone())
                .or_insert(all.len());
            if let Some(other) = all.get(first).map(|wanted| &wanted.addition)
                && other.context != addition.context
            {
                return Err(same_user(other, &addition));
            }
            let search = self.add.all.then(|| self.add.key());
            all.push(Wanted {
                addition,
                options,
                search,
            });
        }
        Ok(all)
    }

    /// The command that would find this cluster again, whichever region the next shell has.
    fn search_command(&self, options: &Options) -> Result<SearchCommand> {
        let mut search = self.add.clone();
        if search.regions.is_empty() && search.profiles.is_empty() {
            search
                .options
                .identity
                .region
                .clone_from(&options.identity.region);
        }
        search.command()
    }

    fn cluster_update(&self, cluster: &Cluster) -> ClusterUpdate {
        let route = &self.add.options.verify;
        let authority = cluster.certificate_authority.as_ref();
        ClusterUpdate {
            endpoint: cluster.endpoint.clone().unwrap_or_default(),
            authority_data: authority.and_then(|authority| authority.data.clone()),
            tunnel: match &route.server {
                Some(ServerArg::Url(url)) if !self.add.all => Some(url.to_string()),
                _ => None,
            },
            tls_server_name: route.tls_server_name.clone(),
            proxy_url: route.proxy_url.clone(),
            replaces: match (self.add.all, self.add.force) {
                (_, true) => Replaces::Everything,
                (false, false) => Replaces::Trust,
                (true, false) => Replaces::WhatEksGave,
            },
        }
    }

    fn addition(&self, found: &Found, options: &Options) -> Result<Addition> {
        let cluster = &found.cluster;
        let user = match &self.user_name {
            Some(name) => name.fill(|placeholder| found.value_of(placeholder))?,
            None => cluster.arn.clone(),
        };
        let context = match &self.context_name {
            Some(name) => name.fill(|placeholder| found.value_of(placeholder))?,
            None => user.clone(),
        };
        Ok(Addition {
            context,
            user,
            cluster: cluster.arn.clone(),
            cluster_update: self.cluster_update(cluster),
            command: self.command.clone(),
            entry: EntryUpdate::New(options.token_arguments()?),
            namespace: options.verify.namespace.first().cloned(),
            search: self
                .add
                .all
                .then(|| self.search_command(options))
                .transpose()?,
        })
    }
}

fn template(alias: Option<&str>, add: &Add) -> Result<Option<Template>> {
    let Some(alias) = alias else {
        return Ok(None);
    };
    let template = Template::parse(alias)?;
    let has_sso = add.options.identity.sso_session.is_some();
    if template.has(Placeholder::AccountName) && !(has_sso && add.all) {
        return Err(Placeholder::AccountName.unavailable());
    }
    if template.has(Placeholder::Profile) && has_sso {
        return Err(Placeholder::Profile.unavailable());
    }
    Ok(Some(template))
}

fn same_user(first: &Addition, second: &Addition) -> Error {
    Kind::Usage.error(
        format!(
            "the users of contexts {} and {} would both be called {}",
            first.context, second.context, first.user
        ),
        "Give --user-alias the placeholders that --alias has",
    )
}
