//! The role that ECS or EKS Pod Identity gives a container.

use std::time::Duration;

use aws_config::ecs::EcsCredentialsProvider;

use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::aws::sdk::Sdk;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::Region;
use crate::http::Client;

const ATTEMPTS: u32 = 3;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);
const REMEDY: &str =
    "Check the task's role or the Pod Identity association, and the AWS_CONTAINER_* variables";

pub fn credentials(client: &Client) -> Result<Credentials> {
    let sdk = Sdk::link_local(client, ATTEMPTS, ATTEMPT_TIMEOUT);
    let provider = EcsCredentialsProvider::builder()
        .configure(&sdk.provider_config(&Region::us_east_1()))
        .build();
    let call = Call {
        action: "the request for the container's credentials",
        secrets: &[],
        if_denied: REMEDY,
    };
    let credentials = sdk.run(&call, provider.credentials()).map_err(explain)?;
    Ok(credentials.into())
}

fn explain(error: Error) -> Error {
    // The reply's message is left out. It could quote the authorization token, which only the
    // provider has read, so we could not hide it.
    if let Some(reply) = &error.aws {
        let cause = format!("the container's credentials were refused ({reply})");
        return error.kind.error(cause, REMEDY);
    }
    if error.kind == Kind::Rejected {
        let remedy = "Check that the URI is https or local, and that its token file can be read";
        return Kind::Input.error(error.cause, remedy);
    }
    error.kind.error(error.cause, REMEDY)
}
