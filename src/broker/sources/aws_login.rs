//! Sessions that `aws login` made. aws-config reads the CLI's file, and refreshes it when it is due.

use aws_config::login::LoginCredentialsProvider;
use aws_credential_types::provider::ProvideCredentials;
use chrono::{DateTime, TimeDelta, Utc};

use crate::aws::Service;
use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::aws::sdk::Sdk;
use crate::base::error::{Kind, Result};
use crate::base::text::parse_time;
use crate::broker::Broker;
use crate::broker::cache::RENEW_WITHIN;
use crate::os::files::{self, MIB};

impl Broker<'_> {
    pub(in crate::broker) fn login_session(&self, session: &str) -> Result<Credentials> {
        let lasting = |span: TimeDelta| {
            self.stored_login(session)
                .filter(|stored| stored.expires > Some(self.host.clock.now() + span))
        };
        if let Some(stored) = lasting(RENEW_WITHIN) {
            return Ok(stored);
        }
        let remedy = format!("Run `aws login{}`", self.profile_flag());
        let sdk =
            Sdk::over(self.client.clone()).redirected(Service::Signin.overridden(&self.settings)?);
        let provider = LoginCredentialsProvider::builder(session)
            .configure(&sdk.provider_config(&self.endpoints.region))
            .build();
        let call = Call {
            action: "refreshing the `aws login` session",
            secrets: &[],
            if_denied: &remedy,
        };
        // A refresh token works once, so callers take turns, and the later ones find the file refreshed.
        let refreshed = self
            .cache
            .exclusively(session, || sdk.run(&call, provider.provide_credentials()));
        refreshed.map(Credentials::from).or_else(|error| {
            lasting(TimeDelta::zero()).ok_or_else(|| match error.kind {
                Kind::Unreachable | Kind::Input => error,
                _ => Kind::SignIn.error(
                    format!("the `aws login` session for {session} is missing, damaged or expired"),
                    remedy,
                ),
            })
        })
    }

    /// Reading the file here spares a fresh session the SDK's start-up, and serves when a refresh fails.
    fn stored_login(&self, session: &str) -> Option<Credentials> {
        let env = &self.host.env;
        let folder = env.expand(
            env.get("AWS_LOGIN_CACHE_DIRECTORY")
                .unwrap_or("~/.aws/login/cache"),
        );
        let name = hex::encode(ring::digest::digest(
            &ring::digest::SHA256,
            session.trim().as_bytes(),
        ));
        let json: serde_json::Value = serde_json::from_str(
            &files::read_text(&folder.join(format!("{name}.json")), MIB).ok()??,
        )
        .ok()?;
        let field = |key: &str| json["accessToken"][key].as_str();
        let expires: DateTime<Utc> = parse_time(field("expiresAt")?)?;
        Some(Credentials::new(
            field("accessKeyId")?,
            field("secretAccessKey")?,
            field("sessionToken"),
            Some(expires),
        ))
    }
}
