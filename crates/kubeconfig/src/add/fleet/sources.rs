//! The identities that a search looks through: profiles, or one SSO role in each account.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use ekstoken_args::AccountArg;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::names::{ProfileName, Region};
use ekstoken_base::os::host::Host;
use ekstoken_broker::{
    Account, Broker, Chain, Origin, Portal, RegionChoice, Request, Settings, SharedFiles, Source,
    SsoFlags, SsoSession, is_opt_in,
};
use ekstoken_guard::TargetAccount;
use wildmatch::WildMatch;

use super::RecordedClusters;
use crate::add::omissions::{Omissions, SearchPlace};
use crate::options::Add;

pub enum SearchSource {
    /// Whoever the command line and the variables choose.
    Caller,
    Profile(ProfileName),
    SsoAccount(Account),
}

impl fmt::Display for SearchSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Caller => f.write_str("this account"),
            Self::Profile(name) => write!(f, "profile {name}"),
            Self::SsoAccount(account) => write!(f, "{} ({})", account.name, account.id),
        }
    }
}

impl SearchSource {
    /// The request as it would be if the command line named this source.
    pub fn request(&self, shared: &Request) -> Request {
        let mut request = shared.clone();
        match self {
            Self::Caller => {}
            Self::Profile(name) => {
                request.options.identity.profile = Some(name.clone());
                request.broker.profile = Some(name.clone());
                // Like `--profile`, this turns `EKSTOKEN_OIDC` off.
                request.oidc = None;
                request.guard_flags.uses_oidc = false;
            }
            Self::SsoAccount(Account { id, .. }) => {
                request.options.guard.account = Some(AccountArg::Id(id.clone()));
                request.guard_flags.account = Some(TargetAccount::OfSsoRole(id.clone()));
                if let Some(sso) = &mut request.broker.sso {
                    sso.account = Some(id.clone());
                }
            }
        }
        request
    }

    pub fn account(&self) -> Option<&Account> {
        match self {
            Self::SsoAccount(account) => Some(account),
            Self::Caller | Self::Profile(_) => None,
        }
    }

    /// Whether getting its credentials may ask for an MFA code or run a helper program.
    pub fn may_use_terminal(&self, host: &Host) -> bool {
        let profile = match self {
            Self::Caller => return true,
            Self::SsoAccount(_) => return false,
            Self::Profile(name) => name,
        };
        let settings = Settings::load(&host.env, Some(profile));
        let Ok(chain) = settings.and_then(|settings| Chain::choose(&settings)) else {
            return false;
        };
        chain.needs_mfa() || matches!(chain.source, Source::Process(_))
    }
}

/// The sources of a search, in a fixed order. There are none only if the one account that was
/// asked for has left the portal, and has contexts.
///
/// With `--regions` and no `--region`, it also gives the request a region to call STS and EC2 in,
/// which no account can have turned off: the portal's, us-east-1 in its place, or the first named.
pub fn list(
    add: &Add,
    request: &mut Request,
    recorded: &RecordedClusters,
    omissions: &mut Omissions,
    host: &Host,
) -> Result<Vec<SearchSource>> {
    if let Some(sso) = request.broker.sso.clone() {
        let portal = Portal::named(&sso.session, &request.broker.settings(&host.env)?)?;
        if !add.regions.is_empty() {
            if !is_opt_in(portal.region()) {
                start_in(portal.region(), request);
            }
            start_in(&Region::us_east_1(), request);
        }
        let accounts = portal_accounts(&portal, &Broker::new(host, &request.broker)?)?;
        let has_departed = note_departed(recorded, &accounts, omissions);
        return match wanted_accounts(&sso, accounts) {
            Err(_) if has_departed => Ok(Vec::new()),
            sources => sources,
        };
    }
    for choice in &add.regions {
        if let RegionChoice::Named(region) = choice
            && !is_opt_in(region)
        {
            start_in(region, request);
        }
    }
    if add.profiles.is_empty() {
        return Ok(vec![SearchSource::Caller]);
    }
    matching_profiles(&add.profiles, &SharedFiles::load(&host.env)?)
}

fn start_in(region: &Region, request: &mut Request) {
    if request.broker.region.is_none() {
        request.broker.region = Some((region.clone(), Origin::Flag("--regions")));
    }
}

fn portal_accounts(portal: &Portal, broker: &Broker) -> Result<Vec<Account>> {
    let session = SsoSession::new(portal, broker.aws());
    match session.accounts() {
        Err(needed) if needed.kind == Kind::SignIn => {
            broker.auto_login(&session, || session.is_signed_in(), needed)?;
            session.accounts()
        }
        accounts => accounts,
    }
}

/// Names the contexts of accounts that the portal no longer lists, and says whether there are any.
/// They stay, since their clusters may still exist.
fn note_departed(
    recorded: &RecordedClusters,
    listed: &[Account],
    omissions: &mut Omissions,
) -> bool {
    let listed: HashSet<&str> = listed.iter().map(|account| account.id.as_str()).collect();
    let departed = recorded
        .iter()
        .filter(|(account, _)| !listed.contains(*account));
    let mut has_departed = false;
    for (account, contexts) in departed {
        has_departed = true;
        for context in contexts {
            let reason = format!(
                "the portal no longer lists account {account}. If that is for good, run \
                 `ekstoken kubeconfig remove` with those names"
            );
            omissions.skip(
                SearchPlace::Cluster(format!("context {}", context.name)),
                reason,
            );
        }
    }
    has_departed
}

fn wanted_accounts(sso: &SsoFlags, mut accounts: Vec<Account>) -> Result<Vec<SearchSource>> {
    let mut wanted = "account".to_owned();
    if let Some(id) = &sso.account {
        accounts.retain(|account| account.id == *id);
        wanted = format!("account {id}");
    }
    if accounts.is_empty() {
        return Err(Kind::Rejected.error(
            format!("the SSO session {} lists no {wanted}", sso.session),
            "Check who is signed in, and which accounts they are assigned",
        ));
    }
    Ok(accounts.into_iter().map(SearchSource::SsoAccount).collect())
}

/// The error for a search in which no account has the SSO role.
pub fn role_nowhere(sources: &[SearchSource], request: &Request, host: &Host) -> Result<Error> {
    let broker = Broker::new(host, &request.broker)?;
    let mut cause = "you are not assigned that role in any of the accounts".to_owned();
    if let Some(sso) = &request.broker.sso {
        let portal = Portal::named(&sso.session, broker.settings())?;
        let accounts: Vec<Account> = sources
            .iter()
            .filter_map(SearchSource::account)
            .cloned()
            .collect();
        cause += &format!(
            "; {}",
            SsoSession::new(&portal, broker.aws()).describe_roles(&accounts)?
        );
    }
    Ok(Kind::Rejected.error(cause, "Give --sso-role one of those, as it is spelt there"))
}

/// The profiles that match any of the patterns, in the order of their names.
fn matching_profiles(patterns: &[String], files: &SharedFiles) -> Result<Vec<SearchSource>> {
    let all = files.profile_names();
    let mut names = BTreeSet::new();
    for pattern in patterns {
        let glob = WildMatch::new(pattern);
        let matching: Vec<&String> = all.iter().filter(|name| glob.matches(name)).collect();
        if matching.is_empty() {
            return Err(Kind::Input.error(
                format!("no profile in {} matches {pattern}", files.both_paths()),
                "Correct the pattern, and quote it so that the shell leaves it alone",
            ));
        }
        names.extend(matching);
    }
    let profiles = names.into_iter().flat_map(|name| name.parse());
    Ok(profiles.map(SearchSource::Profile).collect())
}
