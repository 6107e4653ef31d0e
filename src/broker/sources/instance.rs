//! An EC2 instance's role and region, from the instance metadata service.
//!
//! Like the AWS CLI, this asks for an IMDSv2 token, and goes on without one (IMDSv1) if none comes.

use std::cell::OnceCell;
use std::time::Duration;

use ureq::http::Method;

use super::link_local;
use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::aws::{AwsClient, Settings};
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{Endpoint, Region};
use crate::http::{self, Client};

const METADATA_CALL: Call = Call {
    action: "the request",
    secrets: &[],
    if_denied: "Check the instance's profile",
};
const TOKEN_CALL: Call = Call {
    action: "the request for an IMDSv2 token",
    ..METADATA_CALL
};

/// What came of asking for the instance's role.
pub enum RoleLookup {
    Found(Credentials),
    Failed(Error),
    /// The user turned instance metadata off.
    Disabled,
}

/// A client for the metadata service. It waits only once for an answer that does not come.
pub struct InstanceMetadata {
    client: Client,
    endpoint: String,
    is_v1_disabled: bool,
    /// The IMDSv2 token, or why there is none.
    token: OnceCell<Result<String>>,
    /// Set once a request for metadata has gone unanswered.
    silence: OnceCell<Error>,
}

impl InstanceMetadata {
    /// `None` when the user turned instance metadata off.
    pub fn new(aws: &AwsClient) -> Result<Option<Self>> {
        let settings = aws.settings();
        let disabled = settings
            .env
            .get("AWS_EC2_METADATA_DISABLED")
            .unwrap_or_default();
        if disabled.trim().eq_ignore_ascii_case("true") {
            return Ok(None);
        }
        let seconds = limit(
            settings,
            "AWS_METADATA_SERVICE_TIMEOUT",
            "metadata_service_timeout",
        );
        let attempts = limit(
            settings,
            "AWS_METADATA_SERVICE_NUM_ATTEMPTS",
            "metadata_service_num_attempts",
        );
        Ok(Some(Self {
            client: link_local::client(aws.http(), attempts, Duration::from_secs(seconds.into())),
            endpoint: endpoint(settings)?,
            is_v1_disabled: settings
                .is_on("AWS_EC2_METADATA_V1_DISABLED", "ec2_metadata_v1_disabled"),
            token: OnceCell::new(),
            silence: OnceCell::new(),
        }))
    }

    /// The instance's region, if the service tells it.
    pub fn region(&self) -> Option<Region> {
        let zone = self.get("placement/availability-zone/").unwrap_or_default();
        region_of_zone(zone.trim()).parse().ok()
    }

    /// The credentials of the instance's role. Unlike the AWS CLI, this never extends their life.
    pub fn look_up_role(&self) -> RoleLookup {
        match self.credentials() {
            Ok(credentials) => RoleLookup::Found(credentials),
            Err(error) => RoleLookup::Failed(error),
        }
    }

    fn credentials(&self) -> Result<Credentials> {
        let role = self.get("iam/security-credentials/")?;
        let reply = self.get(&format!("iam/security-credentials/{}", role.trim()))?;
        link_local::read_credentials(&reply, &METADATA_CALL)
    }

    fn get(&self, path: &str) -> Result<String> {
        let no_token = match self.token.get_or_init(|| self.request_token()) {
            Ok(token) => return self.send(path, &[("x-aws-ec2-metadata-token", token.trim())]),
            Err(error) => error,
        };
        // This status says that the service knows IMDSv2, and found fault with the request.
        if status(no_token) == Some(400) {
            return Err(no_token.clone());
        }
        if self.is_v1_disabled {
            let reason = "AWS_EC2_METADATA_V1_DISABLED or ec2_metadata_v1_disabled forbids IMDSv1";
            return Err(token_required(no_token, reason));
        }
        match self.send(path, &[]) {
            Err(error) if matches!(status(&error), Some(401 | 403)) => {
                Err(token_required(no_token, "the instance refuses IMDSv1"))
            }
            result => result,
        }
    }

    fn request_token(&self) -> Result<String> {
        let url = format!("{}/latest/api/token", self.endpoint);
        let headers = [("x-aws-ec2-metadata-token-ttl-seconds", "21600")];
        let mut request = http::request(&url, &headers, None)?;
        *request.method_mut() = Method::PUT;
        TOKEN_CALL.send(&self.client, &request)
    }

    fn send(&self, path: &str, headers: &[(&str, &str)]) -> Result<String> {
        if let Some(error) = self.silence.get() {
            return Err(error.clone());
        }
        let url = format!("{}/latest/meta-data/{path}", self.endpoint);
        let request = http::request(&url, headers, None).map_err(|_| METADATA_CALL.unreadable())?;
        let result = METADATA_CALL.send(&self.client, &request);
        if let Err(error) = &result
            && error.aws.is_none()
        {
            self.silence.get_or_init(|| error.clone());
        }
        result
    }
}

fn status(error: &Error) -> Option<u16> {
    Some(error.aws.as_ref()?.status)
}

/// The error for a missing token that cannot be done without. The reply that carries a token
/// travels only as far as the instance's hop limit, and a limit of 1 stops it short of a container.
fn token_required(no_token: &Error, reason: &str) -> Error {
    let cause = format!(
        "{}, and {reason}; a container needs the instance's metadata hop limit to be 2 or more",
        no_token.cause
    );
    Kind::NoCredentials.error(cause, METADATA_CALL.if_denied)
}

/// A setting that counts seconds or attempts, from 1 to 60. It is 1 when absent or invalid.
fn limit(settings: &Settings, variable: &str, key: &str) -> u32 {
    let text = settings.text(variable, key).unwrap_or_default();
    text.parse::<u32>().unwrap_or(1).clamp(1, 60)
}

fn endpoint(settings: &Settings) -> Result<String> {
    let configured = settings.find::<Endpoint>(
        &["AWS_EC2_METADATA_SERVICE_ENDPOINT"],
        "ec2_metadata_service_endpoint",
    )?;
    let mode = settings.text(
        "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
        "ec2_metadata_service_endpoint_mode",
    );
    let url = match (&configured, mode) {
        (Some((endpoint, _)), _) => endpoint.as_str(),
        (None, Some(mode)) if mode.eq_ignore_ascii_case("ipv6") => "http://[fd00:ec2::254]",
        (None, _) => "http://169.254.169.254",
    };
    Ok(url.to_owned())
}

/// The zone's name up to the end of its first number: `us-west-2` for both `us-west-2a` and the
/// local zone `us-west-2-lax-1a`.
fn region_of_zone(zone: &str) -> &str {
    let number_start = zone.find(|c: char| c.is_ascii_digit()).unwrap_or_default();
    match zone[number_start..].find(|c: char| !c.is_ascii_digit()) {
        Some(number_length) => &zone[..number_start + number_length],
        None => zone,
    }
}
