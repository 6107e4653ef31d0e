//! An EC2 instance's role and region, from the instance metadata service.
//!
//! aws-config's client speaks only IMDSv2. Like the AWS CLI, we go on without a token (IMDSv1) if
//! none comes: that client is then given a stand-in, which is left out of its requests.

use std::sync::OnceLock;
use std::time::Duration;

use aws_config::imds;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Client};
use ekstoken_base::names::{Endpoint, Region, is_iam_text};
use ureq::http::Method;

use super::link_local::{self, TOKEN_TTL_HEADER, Transport};
use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::aws::{AwsClient, Settings};

const TOKEN_HEADER: &str = "x-aws-ec2-metadata-token";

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

/// A client for the metadata service.
pub struct InstanceMetadata {
    client: imds::Client,
    transport: Transport,
}

/// The way to the service. It waits only once for an answer that does not come.
struct MetadataService {
    client: Client,
    is_v1_disabled: bool,
    /// Why there is no IMDSv2 token, if there is none.
    no_token: OnceLock<Error>,
    /// Set once a request for metadata has gone unanswered.
    silence: OnceLock<Error>,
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
        let connection = MetadataService {
            client: link_local::client(aws.http(), attempts, Duration::from_secs(seconds.into())),
            is_v1_disabled: settings
                .is_on("AWS_EC2_METADATA_V1_DISABLED", "ec2_metadata_v1_disabled"),
            no_token: OnceLock::new(),
            silence: OnceLock::new(),
        };
        let transport = Transport::new(move |request| connection.send(request));
        let client = imds::Client::builder().configure(&transport.config());
        let client = client
            .endpoint(endpoint(settings)?)
            .map_err(Error::internal)?;
        Ok(Some(Self {
            client: client.build(),
            transport,
        }))
    }

    /// The instance's region, if the service tells it. Like the AWS CLI, this goes by the zone.
    pub fn region(&self) -> Option<Region> {
        let reply = self
            .client
            .get("/latest/meta-data/placement/availability-zone/");
        let zone = link_local::complete(reply)?.ok()?;
        region_of_zone(zone.as_ref()).parse().ok()
    }

    /// The credentials of the instance's role. Unlike the AWS CLI, this never extends their life.
    pub fn look_up_role(&self) -> RoleLookup {
        let provider = imds::credentials::ImdsCredentialsProvider::builder()
            .configure(&self.transport.config())
            .imds_client(self.client.clone());
        match self
            .transport
            .credentials(&provider.build(), &METADATA_CALL)
        {
            Some(Ok(credentials)) => RoleLookup::Found(credentials),
            Some(Err(error)) => RoleLookup::Failed(error),
            None => RoleLookup::Failed(METADATA_CALL.unreadable()),
        }
    }
}

impl MetadataService {
    fn send(&self, request: &HttpRequest) -> Result<String> {
        let url = request.uri();
        if request.method() == "PUT" {
            return Ok(self.request_token(url).unwrap_or_else(|error| {
                self.no_token.get_or_init(|| error);
                "none".to_owned()
            }));
        }
        let token = request.headers().get(TOKEN_HEADER).unwrap_or_default();
        let reply = match self.no_token.get() {
            None => self.get(url, &[(TOKEN_HEADER, token)])?,
            Some(no_token) => self.get_without_token(url, no_token)?,
        };
        // aws-config puts the role's name in a URL, and panics if it is not fit for one.
        if url.ends_with("/security-credentials/") && !is_iam_text(&reply, "") {
            return Err(METADATA_CALL.unreadable());
        }
        Ok(reply)
    }

    fn request_token(&self, url: &str) -> Result<String> {
        let mut request = http::request(url, &[TOKEN_TTL_HEADER], None)?;
        *request.method_mut() = Method::PUT;
        Ok(TOKEN_CALL.send(&self.client, &request)?.trim().to_owned())
    }

    fn get_without_token(&self, url: &str, no_token: &Error) -> Result<String> {
        // These say that the service knows IMDSv2, and found fault with the request or is busy.
        if matches!(status(no_token), Some(400 | 429)) {
            return Err(no_token.clone());
        }
        if self.is_v1_disabled {
            let reason = "AWS_EC2_METADATA_V1_DISABLED or ec2_metadata_v1_disabled forbids IMDSv1";
            return Err(token_required(no_token, reason));
        }
        match self.get(url, &[]) {
            Err(error) if matches!(status(&error), Some(401 | 403)) => {
                Err(token_required(no_token, "the instance refuses IMDSv1"))
            }
            result => result,
        }
    }

    fn get(&self, url: &str, headers: &[(&str, &str)]) -> Result<String> {
        if let Some(error) = self.silence.get() {
            return Err(error.clone());
        }
        let request = http::request(url, headers, None).map_err(|_| METADATA_CALL.unreadable())?;
        let result = METADATA_CALL.send(&self.client, &request);
        if let Err(error) = &result
            && error.aws.is_none()
        {
            self.silence.get_or_init(|| error.clone());
        }
        Ok(result?.trim().to_owned())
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
