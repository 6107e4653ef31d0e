//! What a platform offers its jobs: instance metadata, container credentials, GitHub's OIDC, `aws
//! login` refresh.

use serde_json::json;

use super::{Keys, Request, Response, World, rfc3339, session_arn};

#[derive(Default)]
pub struct State {
    /// What the container endpoint and GitHub want in the Authorization header.
    pub authorization: Option<String>,
    /// Seconds that the instance's credentials have left.
    pub instance_lifetime: Option<i64>,
}

impl Keys {
    /// The JSON of instance metadata and the container endpoint.
    fn as_metadata(&self) -> Response {
        Response::json(json!({
            "Code": "Success",
            "AccessKeyId": self.id,
            "SecretAccessKey": self.secret,
            "Token": self.token,
            "Expiration": self.expires.map(rfc3339),
        }))
    }
}

pub fn handle(world: &mut World, request: &Request) -> Response {
    let text = |text: &str| Response::new(200, "text/plain", text.to_owned());
    let is_authorized = request.header("authorization") == world.platform.authorization.as_deref();
    if let Some(path) = request.path.strip_prefix("/latest/meta-data/") {
        return match path {
            _ if request.header("x-aws-ec2-metadata-token") != Some("imds-v2") => {
                Response::new(401, "text/plain", String::new())
            }
            "placement/availability-zone/" => text("ap-south-1b"),
            "iam/security-credentials/" => text("node"),
            "iam/security-credentials/node" => world
                .issue(
                    session_arn("node", "i-0abc"),
                    world.platform.instance_lifetime.or(Some(3600)),
                )
                .as_metadata(),
            _ => Response::new(404, "text/plain", String::new()),
        };
    }
    match (request.method.as_str(), request.path.as_str()) {
        ("PUT", "/latest/api/token") => {
            text("imds-v2").with("x-aws-ec2-metadata-token-ttl-seconds", "21600")
        }
        ("GET", "/container") if is_authorized => world
            .issue(session_arn("task", "container"), Some(3600))
            .as_metadata(),
        ("GET", "/github") if is_authorized => Response::json(json!({ "value": world.jwt() })),
        ("POST", "/v1/token")
            if request.header("dpop").is_some()
                && world
                    .secrets
                    .iter()
                    .any(|secret| request.json()["refreshToken"] == **secret) =>
        {
            let keys = world.issue(session_arn("console", "refreshed"), Some(900));
            Response::json(json!({
                "accessToken": {
                    "accessKeyId": keys.id,
                    "secretAccessKey": keys.secret,
                    "sessionToken": keys.token,
                },
                "tokenType": "aws_sigv4", "expiresIn": 900, "refreshToken": world.secret(),
            }))
        }
        _ => Response::aws_error(
            403,
            "AccessDeniedException",
            request.header("authorization").unwrap_or_default(),
        ),
    }
}
