//! An EC2 instance's role and region, from the instance metadata service (IMDSv2).

use std::time::Duration;

use aws_config::imds;
use serde_json::Value;

use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::aws::sdk::Sdk;
use crate::aws::{AwsClient, Settings};
use crate::base::error::{Error, Result};
use crate::base::names::{Endpoint, Region};
use crate::base::time::parse_time;

const METADATA_CALL: Call = Call {
    action: "the request",
    secrets: &[],
    if_denied: "Check the instance's profile",
};

/// What came of asking for the instance's role.
pub enum RoleLookup {
    Found(Credentials),
    Failed(Error),
    /// The user turned instance metadata off.
    Disabled,
}

/// Asks for the credentials of the instance's role. It is an error only if a setting is invalid.
pub fn look_up_role(aws: &AwsClient) -> Result<RoleLookup> {
    let Some(metadata) = InstanceMetadata::new(aws)? else {
        return Ok(RoleLookup::Disabled);
    };
    match metadata.credentials() {
        Ok(credentials) => Ok(RoleLookup::Found(credentials)),
        Err(error) => Ok(RoleLookup::Failed(error)),
    }
}

/// A client for the metadata service. It uses aws-config's IMDS client but not its credentials
/// provider, which extends the life of expired credentials.
pub struct InstanceMetadata {
    sdk: Sdk,
    imds: imds::Client,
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
        let sdk = Sdk::link_local(aws.http(), attempts, Duration::from_secs(seconds.into()));
        let imds = imds::Client::builder()
            .configure(&sdk.provider_config(&Region::us_east_1()))
            .max_attempts(1)
            .endpoint(endpoint(settings)?)
            .map_err(Error::internal)?
            .build();
        Ok(Some(Self { sdk, imds }))
    }

    pub fn region(&self) -> Result<Option<Region>> {
        let zone = self.get("placement/availability-zone/")?;
        Ok(region_of_zone(zone.trim()).parse().ok())
    }

    fn credentials(&self) -> Result<Credentials> {
        let role = self.get("iam/security-credentials/")?;
        let reply = self.get(&format!("iam/security-credentials/{}", role.trim()))?;
        read_credentials(&reply).ok_or_else(|| METADATA_CALL.unreadable())
    }

    fn get(&self, path: &str) -> Result<String> {
        let request = self.imds.get(format!("/latest/meta-data/{path}"));
        Ok(self.sdk.run(&METADATA_CALL, request)?.into())
    }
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

fn read_credentials(reply: &str) -> Option<Credentials> {
    let json: Value = serde_json::from_str(reply).unwrap_or_default();
    Some(Credentials::new(
        json["AccessKeyId"].as_str()?,
        json["SecretAccessKey"].as_str()?,
        json["Token"].as_str(),
        json["Expiration"].as_str().and_then(parse_time),
    ))
}
