//! What a platform offers its jobs: instance metadata, container credentials, GitHub's OIDC, `aws
//! login` refresh.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
use serde_json::{Value, json};

use super::{Request, Response, World, rfc3339, session_arn};

const TOKEN_TTL: &str = "x-aws-ec2-metadata-token-ttl-seconds";

#[derive(Default)]
pub struct State {
    /// What the container endpoint and GitHub want in the Authorization header.
    pub authorization: Option<String>,
    /// Seconds that the instance's credentials have left.
    pub instance_lifetime: Option<i64>,
    /// The status that a request for an IMDSv2 token gets in place of one.
    pub token_status: Option<u16>,
    pub allows_imds_v1: bool,
    /// Fields that replace those in the container's and the instance's credentials.
    pub replaced_fields: Vec<(&'static str, Value)>,
    /// The refresh tokens of `aws login`. Each works once.
    pub login_refresh_tokens: Vec<String>,
    /// The reason for which every `aws login` refresh is denied.
    pub login_denial: Option<&'static str>,
}

/// The JSON of instance metadata and the container endpoint.
fn credentials(world: &mut World, arn: String, lifetime: i64) -> Response {
    let keys = world.issue(arn, Some(lifetime));
    let mut json = json!({
        "Code": "Success",
        "AccessKeyId": keys.id,
        "SecretAccessKey": keys.secret,
        "Token": keys.token,
        "Expiration": keys.expires.map(rfc3339),
    });
    for (name, value) in &world.platform.replaced_fields {
        json[name] = value.clone();
    }
    Response::json(json)
}

fn text(status: u16, text: &str) -> Response {
    Response::new(status, "text/plain", text.to_owned())
}

fn instance_metadata(world: &mut World, request: &Request, path: &str) -> Response {
    let is_allowed = match request.header("x-aws-ec2-metadata-token") {
        Some(token) => token == "imds-v2",
        None => world.platform.allows_imds_v1,
    };
    match path {
        _ if !is_allowed => text(401, ""),
        "placement/availability-zone/" => text(200, "ap-south-1b"),
        "iam/security-credentials/" => text(200, "node"),
        "iam/security-credentials/node" => {
            let lifetime = world.platform.instance_lifetime.unwrap_or(3600);
            credentials(world, session_arn("node", "i-0abc"), lifetime)
        }
        _ => text(404, ""),
    }
}

/// Whether the DPoP header is a recent proof for this request, signed by the key that it names.
fn has_valid_proof(world: &World, request: &Request) -> bool {
    let decode = |text: &str| URL_SAFE_NO_PAD.decode(text).unwrap();
    let (message, signature) = request.header("dpop").unwrap().rsplit_once('.').unwrap();
    let (header, claims) = message.split_once('.').unwrap();
    let [header, claims] =
        [header, claims].map(|part| serde_json::from_slice::<Value>(&decode(part)).unwrap());
    let [x, y] = ["x", "y"].map(|name| decode(header["jwk"][name].as_str().unwrap()));
    let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, [vec![4], x, y].concat());
    let target = format!("://{}/v1/token", request.header("host").unwrap());
    key.verify(message.as_bytes(), &decode(signature)).is_ok()
        && (header["typ"] == "dpop+jwt" && header["alg"] == "ES256")
        && (claims["htm"] == "POST" && claims["htu"].as_str().unwrap().ends_with(&target))
        && claims["jti"].as_str().unwrap().len() == 36
        && (claims["iat"].as_i64().unwrap() - world.now().timestamp()).abs() < 300
}

fn refresh_login(world: &mut World, request: &Request) -> Response {
    let deny = |reason: &str| {
        let body = json!({ "error": reason, "message": "Denied" }).to_string();
        Response::new(403, "application/json", body)
            .with("x-amzn-errortype", "AccessDeniedException")
    };
    if let Some(reason) = world.platform.login_denial {
        return deny(reason);
    }
    let body = request.json();
    if !has_valid_proof(world, request)
        || body["grantType"] != "refresh_token"
        || body["clientId"] != "client"
    {
        return deny("INVALID_REQUEST");
    }
    let next_token = world.secret();
    let mut tokens = world.platform.login_refresh_tokens.iter_mut();
    let Some(token) = tokens.find(|token| body["refreshToken"] == **token) else {
        return deny("TOKEN_EXPIRED");
    };
    *token = next_token.clone();
    let keys = world.issue(session_arn("console", "refreshed"), Some(900));
    Response::json(json!({
        "accessToken": {
            "accessKeyId": keys.id, "secretAccessKey": keys.secret, "sessionToken": keys.token,
        },
        "tokenType": "aws_sigv4", "expiresIn": 900, "refreshToken": next_token,
    }))
}

pub fn handle(world: &mut World, request: &Request) -> Response {
    let is_authorized = request.header("authorization") == world.platform.authorization.as_deref();
    if let Some(path) = request.path.strip_prefix("/latest/meta-data/") {
        return instance_metadata(world, request, path);
    }
    match (request.method.as_str(), request.path.as_str()) {
        ("PUT", "/latest/api/token") => match world.platform.token_status {
            Some(status) => text(status, ""),
            None if request.header(TOKEN_TTL).is_none() => text(400, ""),
            None => text(200, "imds-v2").with(TOKEN_TTL, "21600"),
        },
        ("GET", "/container") if is_authorized => {
            credentials(world, session_arn("task", "container"), 3600)
        }
        ("GET", "/github") if is_authorized => Response::json(json!({ "value": world.jwt() })),
        ("POST", "/v1/token") => refresh_login(world, request),
        _ => Response::aws_error(
            403,
            "AccessDeniedException",
            request.header("authorization").unwrap_or_default(),
        ),
    }
}
