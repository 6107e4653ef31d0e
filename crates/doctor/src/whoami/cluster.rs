//! Asking a context's cluster who it takes the signer for.

use std::time::Duration;

use ekstoken_base::http::TimeBudget;
use ekstoken_broker::{ResolvedCredentials, Session};
use ekstoken_kubeconfig::Context;
use serde::Serialize;

use ekstoken_helm::api::{ApiError, ApiResult, Dialer, User};

/// The time for the calls, which with the work around them stays under 2 s.
const TIME_LIMIT: Duration = Duration::from_millis(1750);

/// What the cluster says to the signer's token. Its JSON is a public contract.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum ClusterAnswer {
    Accepted {
        /// `None` if the cluster does not say.
        username: Option<String>,
        groups: Vec<String>,
    },
    Rejected,
    Unknown {
        reason: String,
    },
}

impl ClusterAnswer {
    pub fn ask(session: &Session, signer: ResolvedCredentials, context: &Context) -> Self {
        let _budget = TimeBudget::start(TIME_LIMIT);
        match user(session, signer, context) {
            Ok(user) => {
                let (username, groups) = user.map(|user| (user.username, user.groups)).unzip();
                let groups = groups.unwrap_or_default();
                Self::Accepted { username, groups }
            }
            Err(ApiError::Unauthorized) => Self::Rejected,
            Err(error) => Self::Unknown {
                reason: error.to_string(),
            },
        }
    }
}

fn user(
    session: &Session,
    signer: ResolvedCredentials,
    context: &Context,
) -> ApiResult<Option<User>> {
    let connect = || {
        let broker = session.broker();
        let dialer = Dialer::new(broker.aws().http(), &broker.host().env);
        let client = dialer.client(&context.server()?)?;
        let signed = session.permit_for(signer)?.mint()?;
        Ok(client.with_token(signed.token))
    };
    connect().map_err(ApiError::Other)?.user()
}
