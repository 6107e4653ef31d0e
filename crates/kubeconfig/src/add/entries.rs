//! From the clusters that were found to their entries, each under a name of its own.

use ekstoken_args::{EntryCommand, OidcSource, Options};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::ClusterArn;
use ekstoken_base::names::ProfileName;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal::warn;
use ekstoken_broker::{Chain, Cluster, Origin, Session};

use super::lookup::parse_name;
use super::omissions::{Omissions, SearchPlace};
use super::template::{Placeholder, Template};
use crate::Addition;
use crate::options::{Add, absolute};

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
            Placeholder::Profile => Some(self.options.identity.profile.as_ref()?.to_string()),
        }
    }

    fn token_arguments(&self) -> Result<Vec<String>> {
        let id = self.cluster.token_id().map(parse_name).transpose()?;
        let mut options = self.options.clone();
        options.identity.cluster_name = match id {
            Some(_) => None,
            // An ARN stays, since it also picks the account's roles.
            None if options.cluster_arn().is_some() => options.identity.cluster_name.clone(),
            None => Some(parse_name(&self.cluster.name)?),
        };
        options.identity.cluster_id = id;
        options.identity.region = self.arn().map(|arn| arn.region);
        options.token_arguments()
    }
}

/// The options to write into the entry. A client will run it in another folder and with other
/// variables, so paths are made absolute and the profile is named.
pub fn entry_options(session: &Session) -> Result<Options> {
    let mut options = session.request().options.clone();
    if options.identity.profile.is_none() && options.identity.sso_session.is_none() {
        options.identity.profile = profile_in_use(session);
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

/// The profile that a variable chose. `None` if exported credentials take precedence over it,
/// because naming it in the entry would then change who signs.
fn profile_in_use(session: &Session) -> Option<ProfileName> {
    let settings = session.broker().settings();
    if !matches!(settings.chosen_by, Origin::Variable(_)) || session.request().oidc.is_some() {
        return None;
    }
    let Ok(chain) = Chain::choose(settings) else {
        return None;
    };
    let name = &settings.profile.name;
    if chain.shadows_profile(settings) {
        warn(&format!(
            "exported credentials beat profile {name}, so it is not pinned. \
             To pin it, add --profile."
        ));
    }
    if chain.is_from_variables() {
        return None;
    }
    Some(name.clone())
}

/// What the entries of one run have in common.
pub struct Entries {
    context_name: Option<Template>,
    user_name: Option<Template>,
    command: EntryCommand,
    proxy_url: Option<String>,
}

impl Entries {
    /// Checks the aliases, so that a mistake shows before any call is made.
    pub fn new(add: &Add, host: &Host) -> Result<Self> {
        let context_name = template(add.alias.as_deref(), add)?;
        let mut user_name = template(add.user_alias.as_deref(), add)?;
        let is_by_profile = context_name
            .as_ref()
            .is_some_and(|name| name.has(Placeholder::Profile));
        // Two profiles that reach one cluster need two users.
        if user_name.is_none() && is_by_profile {
            user_name = template(Some("{profile}@{account}/{region}/{name}"), add)?;
        }
        Ok(Self {
            context_name,
            user_name,
            command: add.editing.entry_command(host)?,
            proxy_url: add.proxy_url.as_ref().map(|url| url.as_str().to_owned()),
        })
    }

    /// One addition for each context's name. A cluster that is found again under the same name is
    /// skipped, and any other name that is taken twice is an error.
    pub fn additions(
        &self,
        clusters: &[Found],
        omissions: &mut Omissions,
    ) -> Result<Vec<Addition>> {
        let mut additions: Vec<Addition> = Vec::new();
        for found in clusters {
            let new = self.addition(found)?;
            if let Some(earlier) = additions.iter().find(|old| old.context == new.context) {
                if earlier.cluster != new.cluster {
                    return Err(same_context(earlier, &new));
                }
                skip_repeat(found, omissions);
                continue;
            }
            if let Some(earlier) = additions.iter().find(|old| old.user == new.user) {
                return Err(same_user(earlier, &new));
            }
            additions.push(new);
        }
        Ok(additions)
    }

    fn addition(&self, found: &Found) -> Result<Addition> {
        let cluster = &found.cluster;
        let user = match &self.user_name {
            Some(name) => name.fill(|placeholder| found.value_of(placeholder))?,
            None => cluster.arn.clone(),
        };
        let context = match &self.context_name {
            Some(name) => name.fill(|placeholder| found.value_of(placeholder))?,
            None => user.clone(),
        };
        let authority = cluster.certificate_authority.as_ref();
        Ok(Addition {
            context,
            user,
            cluster: cluster.arn.clone(),
            server: cluster.endpoint.clone().unwrap_or_default(),
            authority_data: authority.and_then(|authority| authority.data.clone()),
            proxy_url: self.proxy_url.clone(),
            command: self.command.clone(),
            args: found.token_arguments()?,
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

fn skip_repeat(found: &Found, omissions: &mut Omissions) {
    let arn = &found.cluster.arn;
    match &found.options.identity.profile {
        Some(profile) => omissions.skip(
            SearchPlace::Cluster(format!("{arn} through profile {profile}")),
            "an earlier profile reaches the cluster. \
             For a context through each, put {profile} in --alias",
        ),
        None => omissions.skip(
            SearchPlace::Cluster(arn.clone()),
            "it was found once already",
        ),
    }
}

fn same_context(first: &Addition, second: &Addition) -> Error {
    Kind::Usage.error(
        format!(
            "{} and {} would both be called {}",
            first.cluster, second.cluster, first.context
        ),
        "Tell them apart with {name}, {region} or {account} in the alias",
    )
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
