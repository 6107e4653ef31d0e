//! As much of S3 as Terraform's backend uses, with path-style addresses.

use std::collections::HashMap;

use super::sigv4::authenticate;
use super::{Request, Response, World, canonical};

pub const BUCKET: &str = "example-terraform-state";

#[derive(Default)]
pub struct State {
    pub objects: HashMap<String, String>,
    /// The ARNs that may only read.
    pub readers: Vec<String>,
}

fn error(status: u16, code: &str) -> Response {
    let body = format!("<Error><Code>{code}</Code><Message>{code}</Message></Error>");
    Response::new(status, "application/xml", body)
}

pub fn handle(world: &mut World, request: &Request) -> Response {
    let signer = match authenticate(world, request, "s3") {
        Ok(keys) => canonical(&keys.arn),
        Err((code, _)) => return error(403, code),
    };
    let reply = |status: u16, body: &str| Response::new(status, "application/xml", body.into());
    let (state, key) = (&mut world.s3, request.path.clone());
    match (request.method.as_str(), state.objects.get(&key)) {
        _ if request.param("list-type").is_some() => {
            reply(200, "<ListBucketResult></ListBucketResult>")
        }
        ("GET" | "HEAD", Some(body)) => reply(200, body),
        ("GET" | "HEAD", None) => error(404, "NoSuchKey"),
        _ if state.readers.contains(&signer) => error(403, "AccessDenied"),
        ("PUT", Some(_)) if request.header("if-none-match").is_some() => {
            error(412, "PreconditionFailed")
        }
        ("PUT", _) => {
            state
                .objects
                .insert(key, String::from_utf8(request.body.clone()).unwrap());
            reply(200, "")
        }
        _ => {
            state.objects.remove(&key);
            reply(204, "")
        }
    }
}
