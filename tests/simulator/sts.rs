//! STS: GetCallerIdentity, AssumeRole and AssumeRoleWithWebIdentity.

use super::sigv4::{Refusal, authenticate};
use super::{
    ACCOUNT, Request, Response, Role, World, account_of, canonical, rfc3339, role_arn, session_arn,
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

fn assume_role(world: &mut World, request: &Request) -> Result<String, Refusal> {
    let caller = authenticate(world, request, "sts")?.arn;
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
    if duration > 3600 && caller.contains(":assumed-role/") {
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
    issue(world, request, &caller, |role| {
        trusts(role, &caller_name, is_another)
            && meets(&role.external_id, "ExternalId")
            && meets(&role.mfa_code, "TokenCode")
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
        "<Credentials><AccessKeyId>{}</AccessKeyId><SecretAccessKey>{}</SecretAccessKey>\
         <SessionToken>{}</SessionToken><Expiration>{}</Expiration></Credentials>\
         <AssumedRoleUser><Arn>{}</Arn><AssumedRoleId>AROA:s</AssumedRoleId></AssumedRoleUser>",
        keys.id,
        keys.secret,
        keys.token.unwrap(),
        rfc3339(keys.expires.unwrap()),
        keys.arn
    ))
}
