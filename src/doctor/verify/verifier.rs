//! The questions that `--verify` puts to the cluster, and when it puts them again.

use std::time::{Duration, Instant};

use super::explain::{self, Objection};
use super::server::{ChosenServer, ServerFinder, ServerSource};
use crate::base::error::{Kind, Result};
use crate::base::names::{ClusterName, Endpoint};
use crate::broker::Steps;
use crate::doctor::permissions::LIST_SECRETS;
use crate::guard::Permit;
use crate::kube::api::{ApiError, ApiResult, AuthenticatedClient};
use crate::session::{Session, Verification};
use crate::terraform::provider::is_under_helm_provider;
use crate::token::SignedToken;

/// About how long a new access entry takes to start working.
const RETRY_FOR: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(500);

/// A token that has not been handed over yet, with what it was signed from.
pub struct Candidate {
    pub signed: SignedToken,
    pub permit: Permit,
    pub steps: Steps,
}

pub struct Verifier<'a> {
    finder: ServerFinder<'a>,
    /// Where the identity must be able to list Secrets, with `None` for every namespace. The list
    /// is empty unless the token is for the helm provider.
    secret_scopes: Vec<Option<&'a str>>,
}

/// A server, and its objection to a token if it has one.
struct Attempt {
    server: ChosenServer,
    objection: Option<Objection>,
}

impl<'a> Verifier<'a> {
    /// `endpoint_url` is the flag of that name.
    pub fn new(
        session: &'a Session<'a>,
        cluster: &'a ClusterName,
        verification: &'a Verification,
        endpoint_url: Option<&'a Endpoint>,
    ) -> Self {
        let mut secret_scopes = Vec::new();
        if is_under_helm_provider(session.broker().host()) {
            let namespaces = &verification.namespaces;
            secret_scopes.extend(namespaces.iter().map(|name| Some(name.as_str())));
            if namespaces.is_empty() {
                secret_scopes.push(None);
            }
        }
        Self {
            finder: ServerFinder {
                session,
                cluster,
                verification,
                endpoint_url,
            },
            secret_scopes,
        }
    }

    /// Returns a token that the cluster accepts. It is `candidate`, unless that came from a cached
    /// session that STS rejects, in which case it is what `sign_again` gives.
    pub fn verify(
        &self,
        mut candidate: Candidate,
        sign_again: impl FnOnce() -> Result<Candidate>,
    ) -> Result<Candidate> {
        let mut attempt = self.attempt(&candidate);
        if may_be_bad_session(&attempt) && self.is_cached_session_rejected(&candidate) {
            self.finder.session.broker().evict(&candidate.steps);
            candidate = sign_again()?;
            attempt = self.attempt(&candidate);
        }
        let Attempt {
            server,
            mut objection,
        } = attempt?;
        if matches!(objection, Some(Objection::Unauthorized)) {
            objection = self.wait_for_access(&server, &candidate);
        }
        match objection {
            None => Ok(candidate),
            Some(objection) => Err(explain::failure(
                objection,
                &self.finder,
                &server,
                &candidate.permit,
            )),
        }
    }

    /// Finds the server and asks it. A cached address that leads nowhere is looked up once more,
    /// since the cluster may have been created again.
    fn attempt(&self, candidate: &Candidate) -> Result<Attempt> {
        let mut server = self.finder.find(&candidate.permit)?;
        let mut objection = self.ask(&server, candidate);
        if let ServerSource::Cache(id) = &server.source
            && let Some(Objection::NoAnswer(ApiError::Other(error))) = &objection
            && error.kind == Kind::Unreachable
        {
            self.finder.forget(id);
            server = self.finder.find(&candidate.permit)?;
            objection = self.ask(&server, candidate);
        }
        Ok(Attempt { server, objection })
    }

    /// Asks again for a while after a 401. A new entry's access policy may lag behind the entry.
    fn wait_for_access(&self, server: &ChosenServer, candidate: &Candidate) -> Option<Objection> {
        let deadline = Instant::now() + RETRY_FOR;
        loop {
            std::thread::sleep(PAUSE);
            let objection = self.ask(server, candidate)?;
            if matches!(objection, Objection::NoAnswer(_)) || Instant::now() >= deadline {
                return Some(objection);
            }
        }
    }

    fn ask(&self, server: &ChosenServer, candidate: &Candidate) -> Option<Objection> {
        let client = server.client.with_token(candidate.signed.token.clone());
        match self.review(&client) {
            Ok(objection) => objection,
            Err(ApiError::Unauthorized) => Some(Objection::Unauthorized),
            Err(error) => Some(Objection::NoAnswer(error)),
        }
    }

    /// An answer about Secrets also shows that the token is accepted, which saves a request.
    fn review(&self, client: &AuthenticatedClient) -> ApiResult<Option<Objection>> {
        if self.secret_scopes.is_empty() {
            client.user()?;
        }
        for &namespace in &self.secret_scopes {
            if !client.can_i(LIST_SECRETS, namespace)? {
                let namespace = namespace.map(str::to_owned);
                return Ok(Some(Objection::SecretsForbidden { namespace }));
            }
        }
        Ok(None)
    }

    fn is_cached_session_rejected(&self, candidate: &Candidate) -> bool {
        if !candidate.steps.used_cache() {
            return false;
        }
        let Err(error) = self.finder.identify(&candidate.permit) else {
            return false;
        };
        // With a wrong clock, STS rejects good credentials too.
        error.may_be_bad_credentials() && self.finder.session.broker().aws().skew().is_none()
    }
}

/// Whether the cluster, or EKS before it, failed in a way that a revoked session would explain.
fn may_be_bad_session(attempt: &Result<Attempt>) -> bool {
    match attempt {
        Ok(attempt) => matches!(attempt.objection, Some(Objection::Unauthorized)),
        Err(error) => error.may_be_bad_credentials(),
    }
}
