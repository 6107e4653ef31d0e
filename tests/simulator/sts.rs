//! STS: GetCallerIdentity, GetSessionToken, AssumeRole and AssumeRoleWithWebIdentity.

use super::sigv4::{Refusal, authenticate};
use super::{
    ACCOUNT, Keys, Request, Response, Role, World, account_of, canonical, rfc3339, role_arn,
    session_arn,
};

const NAMESPACE: &str = "https://sts.amazonaws.com/doc/2011-06-15/";

pub fn handle(world: &mut World, request: &Request) -> Response {
    let action = request.param("Action").unwrap_or_default();
    let result = match action.as_str() {
        "GetCallerIdentity" => authenticate(world, request, "sts").map(|keys| {
            format!(
                "<Arn>{}</Arn><UserId>{}</UserId><Account>{}</Account>",
                keys.arn,
                keys.id,
                account_of(&keys.arn)
            )
        }),
        "GetSessionToken" => session_token(world, request),
        "AssumeRole" => assume_role(world, request),
        "AssumeRoleWithWebIdentity"
            if world
                .jwts
                .contains(&request.param("WebIdentityToken").unwrap_or_default()) =>
        {
            issue(world, request, "a web identity", |role| {
                trusts(role, "oidc", true)
            })
        }
        "AssumeRoleWithWebIdentity" => Err((
            "InvalidIdentityToken",
            format!(
                "Not a token: {}",
                request.param("WebIdentityToken").unwrap_or_default()
            ),
        )),
        _ => Err(("InvalidAction", action.clone())),
    };
    match result {
        Ok(xml) => Response::new(
            200,
            "text/xml",
            format!(
                "<{action}Response xmlns=\"{NAMESPACE}\">\
                 <{action}Result>{xml}</{action}Result></{action}Response>"
            ),
        ),
        Err((code @ ("ValidationError" | "InvalidIdentityToken" | "InvalidAction"), message)) => {
            error(400, code, &message)
        }
        Err((code, message)) => error(403, code, &message),
    }
}

pub fn error(status: u16, code: &str, message: &str) -> Response {
    let error = format!(
        "<Error><Type>Sender</Type><Code>{code}</Code><Message>{}</Message></Error>",
        message.replace('&', "&amp;")
    );
    Response::new(
        status,
        "text/xml",
        format!("<ErrorResponse xmlns=\"{NAMESPACE}\">{error}</ErrorResponse>"),
    )
}

fn name(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap()
}

fn trusts(role: &Role, caller: &str, by_default: bool) -> bool {
    role.trusts
        .as_ref()
        .map_or(by_default, |names| names.iter().any(|name| name == caller))
}

/// A device's codes differ in their last digit. Each is accepted once.
fn spend_code(world: &mut World, request: &Request) -> Result<Option<String>, Refusal> {
    let Some(code) = request.param("TokenCode") else {
        return Ok(None);
    };
    let device = code[..5].to_owned();
    let mut codes = world
        .roles
        .values()
        .filter_map(|role| role.mfa_code.as_ref());
    if !codes.any(|known| known.starts_with(&device)) || world.used_codes.contains(&code) {
        let message = "MultiFactorAuthentication failed with invalid MFA one time pass code.";
        return Err(("AccessDenied", message.into()));
    }
    world.used_codes.push(code);
    Ok(Some(device))
}

fn session_token(world: &mut World, request: &Request) -> Result<String, Refusal> {
    let caller = authenticate(world, request, "sts")?;
    if caller.token.is_some() {
        return Err((
            "AccessDenied",
            "Cannot call GetSessionToken with session credentials".into(),
        ));
    }
    let device = spend_code(world, request)?;
    let keys = world.issue(caller.arn, Some(43_200));
    world
        .mfa_sessions
        .extend(device.map(|device| (keys.id.clone(), device)));
    Ok(credentials(&keys))
}

fn credentials(keys: &Keys) -> String {
    format!(
        "<Credentials><AccessKeyId>{}</AccessKeyId><SecretAccessKey>{}</SecretAccessKey>\
         <SessionToken>{}</SessionToken><Expiration>{}</Expiration></Credentials>",
        keys.id,
        keys.secret,
        keys.token.as_ref().unwrap(),
        rfc3339(keys.expires.unwrap()),
    )
}

fn assume_role(world: &mut World, request: &Request) -> Result<String, Refusal> {
    let keys = authenticate(world, request, "sts")?;
    let (caller, session_device) = (keys.arn, world.mfa_sessions.get(&keys.id).cloned());
    let region = request
        .header("authorization")
        .unwrap()
        .split('/')
        .nth(2)
        .unwrap();
    if world.eks.is_region_off(region, &caller) {
        return Err((
            "InvalidClientTokenId",
            "The security token included in the request is invalid".into(),
        ));
    }
    let duration = request
        .param("DurationSeconds")
        .map_or(3600, |seconds| seconds.parse().unwrap());
    if duration > 3600 && keys.token.is_some() {
        return Err((
            "ValidationError",
            "The requested DurationSeconds exceeds the 1 hour session limit \
             for roles assumed by role chaining."
                .into(),
        ));
    }
    let caller_name = name(&canonical(&caller)).to_owned();
    let is_another = caller_name != name(&request.param("RoleArn").unwrap_or_default());
    let meets =
        |wanted: &Option<String>, param| wanted.is_none() || *wanted == request.param(param);
    let device = spend_code(world, request)?;
    let has_mfa = |role: &Role| {
        let of_session = session_device.iter().filter(|_| !role.needs_recent_code);
        let mut devices = device.iter().chain(of_session);
        role.mfa_code
            .as_ref()
            .is_none_or(|code| devices.any(|it| code.starts_with(it)))
    };
    issue(world, request, &caller, |role| {
        trusts(role, &caller_name, is_another)
            && meets(&role.external_id, "ExternalId")
            && has_mfa(role)
    })
}

fn issue(
    world: &mut World,
    request: &Request,
    caller: &str,
    allows: impl Fn(&Role) -> bool,
) -> Result<String, Refusal> {
    let arn = request.param("RoleArn").unwrap_or_default();
    // A role of another account is listed under its whole ARN.
    let key = if arn.starts_with(&role_arn("")) {
        name(&arn)
    } else {
        &arn
    };
    let role = world.roles.get(key).filter(|role| allows(role));
    let role = role.ok_or((
        "AccessDenied",
        format!("User: {caller} is not authorized to perform: sts:AssumeRole on resource: {arn}"),
    ))?;
    let lifetime = role
        .lifetime
        .or(request
            .param("DurationSeconds")
            .map(|seconds| seconds.parse().unwrap()))
        .unwrap_or(3600);
    let keys = world.issue(
        session_arn(name(&arn), &request.param("RoleSessionName").unwrap())
            .replace(ACCOUNT, account_of(&arn)),
        Some(lifetime),
    );
    Ok(format!(
        "{}<AssumedRoleUser><Arn>{}</Arn><AssumedRoleId>AROA:s</AssumedRoleId></AssumedRoleUser>",
        credentials(&keys),
        keys.arn
    ))
}
