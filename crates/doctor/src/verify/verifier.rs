//! When the cluster is asked, when it is asked again, and which answers are failures.

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::TimeBudget;
use ekstoken_base::names::ClusterName;
use ekstoken_broker::{Permit, Session, SignedToken, Steps, VerifyMode};
use ekstoken_guard::{ProviderCall, is_under_helm_provider};
use ekstoken_terraform::HelmDriver;

use super::explain;
use super::questions::{Objection, Questions, ReleaseScope};
use super::server::{ChosenServer, ServerFinder, ServerSource};
use crate::api::ApiError;

/// About how long a new access entry or policy takes to start working.
const RETRY_FOR: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(500);
/// The time for the default check's calls, which with the work around them stays under 2 s.
const DEFAULT_CHECK_TIME: Duration = Duration::from_millis(1750);

/// A token that has not been handed over yet, with what it was signed from.
pub struct Candidate {
    pub signed: SignedToken,
    pub permit: Permit,
    pub steps: Steps,
}

struct Verifier<'a> {
    finder: ServerFinder<'a>,
    questions: Questions,
    /// When the default check gives up. The strict one has no such limit.
    deadline: Cell<Option<Instant>>,
}

/// A server, and its objection to a token if it has one.
struct ServerAnswer {
    server: ChosenServer,
    objection: Option<Objection>,
}

/// Signs a token, and returns it unless the cluster is found to turn it down. `call` is set under a
/// helm provider that would drop its releases. `sign` runs again if a cached session is revoked.
pub fn verify(
    session: &Session,
    cluster: &ClusterName,
    call: Option<ProviderCall>,
    sign: impl Fn() -> Result<Candidate>,
) -> Result<Candidate> {
    let candidate = sign()?;
    let verifier = || Verifier::new(session, cluster);
    match (session.request().verify_mode, call) {
        (
            VerifyMode::Off,
            Some(ProviderCall::AfterRejection | ProviderCall::LikelyAfterRejection),
        ) => Err(explain::rejection_shown_by_provider(&candidate.permit)),
        (VerifyMode::Off, _) => Ok(candidate),
        (_, Some(ProviderCall::AfterRejection)) => Err(verifier().explain_rejection(&candidate)),
        (VerifyMode::Strict, _) => verifier().check(candidate, sign),
        (VerifyMode::Default, Some(ProviderCall::First)) => verifier().check(candidate, sign),
        (VerifyMode::Default, None | Some(ProviderCall::Renewal)) => Ok(candidate),
        (VerifyMode::Default, Some(repeat)) => verifier().check_repeat(candidate, repeat),
    }
}

impl<'a> Verifier<'a> {
    fn new(session: &'a Session<'a>, cluster: &'a ClusterName) -> Self {
        let request = session.request();
        let is_strict = request.verify_mode == VerifyMode::Strict;
        let deadline = (!is_strict).then(|| Instant::now() + DEFAULT_CHECK_TIME);
        let host = session.broker().host();
        let mut questions = Questions {
            driver: HelmDriver::Unknown,
            scopes: Vec::new(),
        };
        if is_under_helm_provider(host) {
            questions.driver = HelmDriver::of(Path::new("."), &host.env);
            questions.scopes = match &request.options.verify.namespace[..] {
                [] if is_strict => vec![ReleaseScope::EveryNamespace],
                [] => vec![ReleaseScope::SomeNamespace],
                names => names.iter().cloned().map(ReleaseScope::Named).collect(),
            };
        }
        Self {
            finder: ServerFinder { session, cluster },
            questions,
            deadline: Cell::new(deadline),
        }
    }

    fn check(
        &self,
        mut candidate: Candidate,
        sign: impl Fn() -> Result<Candidate>,
    ) -> Result<Candidate> {
        let mut attempt = self.attempt(&candidate);
        if may_be_bad_session(&attempt) && self.evict_revoked_session(&candidate) {
            candidate = sign()?;
            attempt = self.attempt(&candidate);
        }
        let ServerAnswer { server, objection } = match attempt {
            Ok(attempt) => attempt,
            Err(error) if self.is_strict() => return Err(error),
            Err(_) => return Ok(candidate),
        };
        match objection.and_then(|first| self.wait_for_access(first, &server, &candidate)) {
            Some(objection) if self.is_failure(&objection, &server) => Err(explain::failure(
                objection,
                &self.finder,
                &server,
                &candidate.permit,
            )),
            _ => Ok(candidate),
        }
    }

    /// For a call that may have followed a 401. The cluster's own answer decides, if there is one.
    fn check_repeat(&self, candidate: Candidate, call: ProviderCall) -> Result<Candidate> {
        let is_rejected = match self.attempt(&candidate).map(|attempt| attempt.objection) {
            Ok(Some(Objection::Unauthorized)) => true,
            Ok(None | Some(Objection::ReleasesForbidden(..))) => false,
            // It took the token, and only kept its namespaces to itself.
            Ok(Some(Objection::NoAnswer(ApiError::Forbidden))) => false,
            Ok(Some(Objection::NoAnswer(_))) | Err(_) => call == ProviderCall::LikelyAfterRejection,
        };
        if is_rejected {
            return Err(self.explain_rejection(&candidate));
        }
        Ok(candidate)
    }

    /// The provider is stopped whatever this finds, so it takes only a short time.
    fn explain_rejection(&self, candidate: &Candidate) -> Error {
        let _budget = TimeBudget::start(DEFAULT_CHECK_TIME);
        self.evict_revoked_session(candidate);
        let permit = &candidate.permit;
        match self.finder.find(permit) {
            Ok(server) => explain::failure(Objection::Unauthorized, &self.finder, &server, permit),
            Err(_) => explain::rejection_shown_by_provider(permit),
        }
    }

    fn is_strict(&self) -> bool {
        self.deadline.get().is_none()
    }

    /// By default, only an answer that no healthy set-up could give is a failure. EKS may have
    /// named another cluster of this name, and a 401 from the provider's own shows in its next
    /// call.
    fn is_failure(&self, objection: &Objection, server: &ChosenServer) -> bool {
        let is_certain = match objection {
            Objection::ReleasesForbidden(..) => true,
            Objection::Unauthorized => {
                matches!(server.source, ServerSource::Flag | ServerSource::ExecInfo)
            }
            Objection::NoAnswer(_) => false,
        };
        is_certain || self.is_strict()
    }

    /// Holds the calls of the default check to its deadline.
    fn budget(&self) -> Option<TimeBudget> {
        let deadline = self.deadline.get()?;
        Some(TimeBudget::start(
            deadline.saturating_duration_since(Instant::now()),
        ))
    }

    /// Finds the server and asks it. A cached address that leads nowhere is looked up once more,
    /// since the cluster may have been created again.
    fn attempt(&self, candidate: &Candidate) -> Result<ServerAnswer> {
        let mut server = self.find_server(candidate)?;
        let mut objection = self.ask(&server, candidate);
        if let ServerSource::Cache(id) = &server.source
            && let Some(Objection::NoAnswer(ApiError::Other(error))) = &objection
            && error.kind == Kind::Unreachable
        {
            self.finder.forget(id);
            server = self.find_server(candidate)?;
            objection = self.ask(&server, candidate);
        }
        Ok(ServerAnswer { server, objection })
    }

    /// Asks again for a while after a no, since an access entry and its policy each take effect
    /// late. Only a no that would be a failure is worth more than the default check's time.
    fn wait_for_access(
        &self,
        mut objection: Objection,
        server: &ChosenServer,
        candidate: &Candidate,
    ) -> Option<Objection> {
        if matches!(objection, Objection::NoAnswer(_)) {
            return Some(objection);
        }
        let mut deadline = Instant::now() + RETRY_FOR;
        match self.deadline.get() {
            Some(_) if self.is_failure(&objection, server) => self.deadline.set(Some(deadline)),
            Some(own) => deadline = own,
            None => {}
        }
        while Instant::now() + PAUSE < deadline {
            std::thread::sleep(PAUSE);
            match self.ask(server, candidate)? {
                // The identity has got in, but may not list the namespaces.
                unclear @ Objection::NoAnswer(ApiError::Forbidden) => return Some(unclear),
                Objection::NoAnswer(_) => break,
                latest => objection = latest,
            }
        }
        Some(objection)
    }

    fn find_server(&self, candidate: &Candidate) -> Result<ChosenServer> {
        let _budget = self.budget();
        self.finder.find(&candidate.permit)
    }

    fn ask(&self, server: &ChosenServer, candidate: &Candidate) -> Option<Objection> {
        let _budget = self.budget();
        self.questions
            .ask(&server.client.with_token(candidate.signed.token.clone()))
    }

    /// Removes the cached session if STS rejects it, and says whether it did.
    fn evict_revoked_session(&self, candidate: &Candidate) -> bool {
        if !candidate.steps.used_cache() {
            return false;
        }
        let _budget = self.budget();
        match self.finder.identify(&candidate.permit) {
            Ok(_) => false,
            Err(error) => self
                .finder
                .session
                .evict_if_rejected(&error, &candidate.steps),
        }
    }
}

/// Whether the cluster, or EKS before it, failed in a way that a revoked session would explain.
fn may_be_bad_session(attempt: &Result<ServerAnswer>) -> bool {
    match attempt {
        Ok(attempt) => matches!(attempt.objection, Some(Objection::Unauthorized)),
        Err(error) => error.may_be_bad_credentials(),
    }
}
