//! The role that the platform gives a container or an instance, and the instance's region.

use std::time::Duration;

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::imds;

use crate::aws::Settings;
use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::aws::sdk::Sdk;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{Endpoint, Region};
use crate::base::text::parse_time;
use crate::http::Client;
use crate::http::RetryPolicy;

pub fn container_credentials(client: &Client) -> Result<Credentials> {
    let each = Duration::from_secs(2);
    let sdk = Sdk::over(client.direct(RetryPolicy {
        attempts: 3,
        connect: each,
        read: each,
        ..client.retry_policy
    }));
    let provider = EcsCredentialsProvider::builder()
        .configure(&sdk.provider_config(&Region::us_east_1()))
        .build();
    let remedy =
        "Check the task's role or the Pod Identity association, and the AWS_CONTAINER_* variables";
    let call = Call {
        action: "the request for the container's credentials",
        secrets: &[],
        if_denied: remedy,
    };
    let outcome = sdk.run(&call, provider.credentials());
    // The reply's message is dropped: it could quote the authorization token, which only the provider has read.
    outcome
        .map(Credentials::from)
        .map_err(|error| match (&error.aws_code, error.kind) {
            (Some(code), kind) => kind.error(
                format!("the container's credentials were refused ({code})"),
                remedy,
            ),
            (None, Kind::Rejected) => Kind::Input.error(
                error.cause,
                "Check that the URI is https or local, and that its token file can be read",
            ),
            (None, kind) => kind.error(error.cause, remedy),
        })
}

const ASKING: Call = Call {
    action: "the request",
    secrets: &[],
    if_denied: "Check the instance's profile",
};

/// IMDSv2. aws-config's credentials provider is not used on top of its client, because it extends expired credentials.
pub struct Instance {
    sdk: Sdk,
    imds: imds::Client,
}

impl Instance {
    /// `None` when the user turned instance metadata off.
    pub fn new(settings: &Settings, client: &Client) -> Result<Option<Self>> {
        if settings
            .env
            .get("AWS_EC2_METADATA_DISABLED")
            .is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
        {
            return Ok(None);
        }
        let number = |variable: &str, key: &str| {
            settings
                .text(variable, key)
                .and_then(|text| text.parse().ok())
                .unwrap_or(1_u32)
                .clamp(1, 60)
        };
        let each = Duration::from_secs(
            number("AWS_METADATA_SERVICE_TIMEOUT", "metadata_service_timeout").into(),
        );
        let attempts = number(
            "AWS_METADATA_SERVICE_NUM_ATTEMPTS",
            "metadata_service_num_attempts",
        );
        let sdk = Sdk::over(client.direct(RetryPolicy {
            attempts,
            connect: each,
            read: each,
            ..client.retry_policy
        }));

        let mode = settings.text(
            "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
            "ec2_metadata_service_endpoint_mode",
        );
        let usual = if mode.is_some_and(|mode| mode.eq_ignore_ascii_case("ipv6")) {
            "http://[fd00:ec2::254]"
        } else {
            "http://169.254.169.254"
        };
        let chosen = settings.find::<Endpoint>(
            &["AWS_EC2_METADATA_SERVICE_ENDPOINT"],
            "ec2_metadata_service_endpoint",
        )?;
        let builder = imds::Client::builder()
            .configure(&sdk.provider_config(&Region::us_east_1()))
            .max_attempts(1);
        let builder = builder
            .endpoint(
                chosen
                    .as_ref()
                    .map_or(usual, |(endpoint, _)| endpoint.as_str()),
            )
            .map_err(Error::internal)?;
        Ok(Some(Self {
            imds: builder.build(),
            sdk,
        }))
    }

    pub fn region(&self) -> Result<Option<Region>> {
        let zone = self.get("placement/availability-zone/")?;
        // A region ends in its number. Zones add a letter, and local zones more.
        let zone = zone.trim();
        let number = zone.find(|c: char| c.is_ascii_digit()).unwrap_or_default();
        let end = zone[number..]
            .find(|c: char| !c.is_ascii_digit())
            .map_or(zone.len(), |length| number + length);
        Ok(zone[..end].parse().ok())
    }

    pub fn credentials(&self) -> Result<Credentials> {
        let role = self.get("iam/security-credentials/")?;
        let json: serde_json::Value =
            serde_json::from_str(&self.get(&format!("iam/security-credentials/{}", role.trim()))?)
                .unwrap_or_default();
        match ["AccessKeyId", "SecretAccessKey", "Token", "Expiration"]
            .map(|key| json[key].as_str())
        {
            [Some(id), Some(secret), token, expires] => Ok(Credentials::new(
                id,
                secret,
                token,
                expires.and_then(parse_time),
            )),
            _ => Err(ASKING.unreadable()),
        }
    }

    fn get(&self, path: &str) -> Result<String> {
        self.sdk
            .run(&ASKING, self.imds.get(format!("/latest/meta-data/{path}")))
            .map(String::from)
    }
}
