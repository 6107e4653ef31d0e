//! IAM Identity Center's access portal, which exchanges a sign-in for roles.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Request, Response, World};

/// Fewer than a client may ask for, so that a fleet's list is paged.
const PAGE_SIZE: usize = 15;

#[derive(Default)]
pub struct State {
    /// The name of each account that is listed, by its ID.
    pub accounts: BTreeMap<String, String>,
    /// The accounts in which the person lacks the role, whichever is asked for.
    pub unassigned: Vec<String>,
    /// The person's permission sets. With none listed, they have whichever is asked for.
    pub roles: Vec<&'static str>,
}

pub fn handle(world: &mut World, request: &Request) -> Response {
    if !world
        .sso
        .access_tokens
        .iter()
        .any(|token| Some(token.as_str()) == request.header("x-amz-sso_bearer_token"))
    {
        return Response::aws_error(
            401,
            "UnauthorizedException",
            "Session token not found or invalid",
        );
    }
    match request.path.as_str() {
        "/assignment/accounts" => list_accounts(&world.portal, request),
        "/assignment/roles" => {
            let is_assigned = !world
                .portal
                .unassigned
                .contains(&request.param("account_id").unwrap());
            let roles = world.portal.roles.iter().filter(|_| is_assigned);
            let roles: Vec<_> = roles.map(|name| json!({ "roleName": name })).collect();
            Response::json(json!({ "roleList": roles }))
        }
        _ => role_credentials(world, request),
    }
}

/// The last account comes first, since AWS promises no order.
fn list_accounts(state: &State, request: &Request) -> Response {
    let size = request
        .param("max_result")
        .map_or(PAGE_SIZE, |size| PAGE_SIZE.min(size.parse().unwrap()));
    let start = request.param("next_token").map_or(0, |token| {
        token.strip_prefix("at/+=").unwrap().parse().unwrap()
    });
    let page = state.accounts.iter().rev().skip(start).take(size);
    let accounts: Vec<_> = page
        .map(|(id, name)| json!({ "accountId": id, "accountName": name }))
        .collect();
    let end = start + size;
    let next = (end < state.accounts.len()).then(|| format!("at/+={end}"));
    Response::json(json!({ "accountList": accounts, "nextToken": next }))
}

fn role_credentials(world: &mut World, request: &Request) -> Response {
    let role = format!(
        "AWSReservedSSO_{}_0123456789abcdef",
        request.param("role_name").unwrap()
    );
    let account = request.param("account_id").unwrap();
    let roles = &world.portal.roles;
    let has_role =
        roles.is_empty() || roles.contains(&request.param("role_name").unwrap().as_str());
    if world.portal.unassigned.contains(&account) || !has_role {
        return Response::aws_error(403, "ForbiddenException", "No access");
    }
    let arn = format!("arn:aws:sts::{account}:assumed-role/{role}/person");
    let keys = world.issue(arn, Some(3600));
    Response::json(json!({ "roleCredentials": {
        "accessKeyId": keys.id,
        "secretAccessKey": keys.secret,
        "sessionToken": keys.token,
        "expiration": keys.expires.unwrap().timestamp_millis(),
    }}))
}
