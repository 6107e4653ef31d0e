//! What `add` may leave unsaid about SSO: the session, and an account's ID.

use ekstoken_args::{AccountArg, Dialect};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::names::{SsoRoleName, SsoSessionName};
use ekstoken_base::os::env::Environment;
use ekstoken_base::os::host::Host;
use ekstoken_base::text::shortened;
use ekstoken_broker::{
    Account, AwsClient, Chain, Portal, Request, SavedSignIn, Settings, SharedFiles, Source,
    SsoSession,
};
use ekstoken_guard::Job;

use super::entries::USER_BY_ROLE;
use crate::options::Add;

/// The command once for each `--sso-role`, with its session and its account's ID filled in.
pub fn for_each_role(add: &Add, host: &Host) -> Result<Vec<Add>> {
    let mut add = add.clone();
    if let Some(name) = &add.name {
        add.options.identity.cluster_name = Some(name.clone());
    }
    if add.options.identity.sso_session.is_none() && means_sso(&add, &host.env) {
        add.options.identity.sso_session = SharedFiles::load(&host.env)?.only_sso_session();
    }
    let Some(session) = add.options.identity.sso_session.clone() else {
        return Ok(vec![add]);
    };
    let mut roles = std::mem::take(&mut add.options.identity.sso_role);
    roles.dedup();
    let has_name = matches!(add.options.guard.account, Some(AccountArg::Name(_)));
    if roles.is_empty() || has_name {
        ask_portal(&mut add, &session, &roles, host)?;
    }
    if roles.len() > 1 && add.user_alias.is_none() {
        add.user_alias = Some(USER_BY_ROLE.to_owned());
    }
    let with_role = |role: SsoRoleName| {
        let mut add = add.clone();
        add.options.identity.sso_role = vec![role];
        add
    };
    Ok(roles.into_iter().map(with_role).collect())
}

/// Whether the options make sense only with an SSO session, or a sign-in is all that there is.
fn means_sso(add: &Add, env: &Environment) -> bool {
    let identity = &add.options.identity;
    if identity.profile.is_some() || identity.oidc.is_some() || !add.profiles.is_empty() {
        return false;
    }
    if !identity.sso_role.is_empty()
        || matches!(add.options.guard.account, Some(AccountArg::Name(_)))
    {
        return true;
    }
    let chain = Settings::load(env, None).and_then(|settings| Chain::choose(&settings));
    chain.is_ok_and(|chain| matches!(chain.source, Source::InstanceAsLastResort))
        && env.get("EKSTOKEN_OIDC").is_none()
        && SavedSignIn::all(env).is_ok_and(|saved| !saved.is_empty())
}

/// Puts an account's ID in place of its name. With no role given, it fails and lists the roles.
fn ask_portal(
    add: &mut Add,
    name: &SsoSessionName,
    roles: &[SsoRoleName],
    host: &Host,
) -> Result<()> {
    let wanted = add.options.guard.account.take();
    let request = Request::new(&add.options, Dialect::Own, &Job::of(host))?;
    let aws = AwsClient::new(
        request.broker.settings(&host.env)?,
        &request.broker.network,
        host.clock,
    );
    let portal = Portal::named(name, aws.settings())?;
    let session = SsoSession::new(&portal, &aws);
    let mut accounts = session.accounts()?;
    if let Some(wanted) = wanted {
        accounts = vec![find_account(&wanted, accounts)?];
        add.options.guard.account = Some(AccountArg::Id(accounts[0].id.clone()));
    }
    if roles.is_empty() {
        return Err(Kind::Usage.error(
            format!(
                "no SSO role is named, and {}",
                session.describe_roles(&accounts)?
            ),
            "Add --sso-role NAME for each one that you want",
        ));
    }
    Ok(())
}

fn find_account(wanted: &AccountArg, mut accounts: Vec<Account>) -> Result<Account> {
    let all: Vec<String> = accounts
        .iter()
        .map(|account| account.name.clone())
        .collect();
    accounts.retain(|account| match wanted {
        AccountArg::Id(id) => account.id == *id,
        AccountArg::Name(name) => account.name.eq_ignore_ascii_case(name),
    });
    match accounts.len() {
        1 => Ok(accounts.remove(0)),
        0 => Err(Kind::Rejected.error(
            format!("the access portal lists no account {wanted}"),
            format!("Give one of {}", shortened(&all.join(", "), 600)),
        )),
        _ => {
            let ids: Vec<&str> = accounts.iter().map(|account| account.id.as_str()).collect();
            Err(Kind::Usage.error(
                format!("several accounts are called {wanted}"),
                format!("Give --account one of {}", ids.join(", ")),
            ))
        }
    }
}
