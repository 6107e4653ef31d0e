//! The check between the permit and the reply. It gathers the facts that the decision asks for.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::TimeBudget;
use ekstoken_base::os::host::Host;
use ekstoken_broker::{Permit, Request, SignedToken, Steps, VerifyMode};
use ekstoken_guard::TerraformCommand;

use crate::api::{ApiError, AuthenticatedClient};
use crate::calls::{CallHistory, FirstToken, ProviderCall};
use crate::decision::{Answer, Facts, Fault, Step, Verb, Writes, decide};
use crate::messages::{self, Objection};
use crate::provider::Provider;
use crate::releases::Releases;
use crate::server::{ChosenServer, SIDE_CALL_TIME};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// The check of one call. It does nothing unless the helm provider calls, or `--verify` is given.
pub struct Check<'a> {
    request: &'a Request,
    host: &'a Host,
    /// Only for a provider that would drop its releases.
    history: Option<CallHistory<'a>>,
    first_token: FirstToken,
    facts: Facts,
    /// What was wrong with the latest answer.
    objection: Option<Objection>,
    server: Option<ChosenServer>,
    first_attempt: Option<Instant>,
    pause: Duration,
    has_tested_session: bool,
}

/// Why an attempt gave no token.
pub enum Setback {
    NotSigned(Error),
    /// A cached session had been revoked, and is now removed.
    SessionRevoked,
    Stopped(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::NotSigned(error)
    }
}

impl<'a> Check<'a> {
    pub fn new(request: &'a Request, host: &'a Host) -> Self {
        let provider = Provider::of(host).filter(Provider::drops_releases);
        let mut check = Self {
            request,
            host,
            history: provider.map(|provider| CallHistory::of(&provider, host)),
            first_token: FirstToken::default(),
            facts: Facts {
                call: ProviderCall::First,
                verify: request.verify_mode,
                verb: Verb::MayInstall,
                first_token_age: Duration::ZERO,
                was_first_accepted: false,
                answer: None,
                has_answered_401: false,
                waited: Duration::ZERO,
                timeout: Duration::ZERO,
                writes: None,
            },
            objection: None,
            server: None,
            first_attempt: None,
            pause: FIRST_PAUSE,
            has_tested_session: false,
        };
        if check.history.is_some() {
            check.facts.verb = verb(host);
            check.facts.timeout = request.broker.network.retry_policy.deadline;
        } else if request.verify_mode == VerifyMode::Default {
            check.facts.verify = VerifyMode::Off;
        }
        check.read_history();
        check
    }

    /// Runs `attempt`, which gets a permit and gives it to [`Self::token`]. It runs again for as
    /// long as a failure to sign is to be waited out.
    pub fn repeating<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Result<T, Setback>,
    ) -> Result<T> {
        loop {
            let error = match attempt(self) {
                Ok(value) => return Ok(value),
                Err(Setback::Stopped(error)) => return Err(error),
                Err(Setback::SessionRevoked) => continue,
                Err(Setback::NotSigned(error)) => error,
            };
            self.first_attempt.get_or_insert_with(Instant::now);
            self.facts.answer = Some(Answer::NoToken(signing_fault(&error)));
            if self.next_step() != Step::WaitAndTryAgain {
                return Err(messages::not_signed(error, &self.facts));
            }
            self.sleep();
        }
    }

    /// Signs the token to hand over. `steps` are those that led to the permit.
    pub fn token(&mut self, permit: &Permit, steps: &Steps) -> Result<SignedToken, Setback> {
        let mut signed = permit.mint()?;
        self.facts.answer = None;
        loop {
            if self.evict_revoked_session(permit, steps) {
                return Err(Setback::SessionRevoked);
            }
            match self.next_step() {
                Step::Issue => return Ok(signed),
                Step::Stop => {
                    let error = messages::stopped(self.objection.take(), &self.facts, permit);
                    return Err(Setback::Stopped(error));
                }
                Step::Ask => self.ask(permit, &signed),
                Step::WaitAndTryAgain => {
                    self.sleep();
                    // A cluster may remember that it rejected the last one.
                    signed = permit.mint()?;
                    self.ask(permit, &signed);
                }
                Step::LookForWrites => self.facts.writes = Some(self.writes(&signed)),
            }
        }
    }

    /// Notes that the client gets a token, which it will use until `expires`.
    pub fn record(&self, expires: DateTime<Utc>) {
        if let Some(history) = &self.history {
            history.record(expires, self.facts.answer == Some(Answer::Accepted));
        }
    }

    fn next_step(&mut self) -> Step {
        // With several entries in `env`, first calls overlap, and another may have been served.
        if self.facts.call == ProviderCall::First {
            self.read_history();
        }
        if let Some(start) = self.first_attempt {
            self.facts.waited = start.elapsed();
        }
        decide(&self.facts)
    }

    fn read_history(&mut self) {
        let Some(history) = &self.history else {
            return;
        };
        let Some(first_token) = history.first_token() else {
            return;
        };
        let age = self.host.clock.now() - first_token.time;
        self.first_token = first_token;
        self.facts.call = history.this_call();
        self.facts.first_token_age = age.to_std().unwrap_or_default();
        self.facts.was_first_accepted = first_token.was_accepted;
    }

    fn sleep(&mut self) {
        std::thread::sleep(self.pause);
        self.pause = MAX_PAUSE.min(self.pause * 2);
    }

    fn ask(&mut self, permit: &Permit, signed: &SignedToken) {
        self.first_attempt.get_or_insert_with(Instant::now);
        self.objection = self.try_token(permit, signed).err();
        let answer = self.objection.as_ref().map(Objection::answer);
        self.facts.answer = Some(answer.unwrap_or(Answer::Accepted));
        self.facts.has_answered_401 |= matches!(answer, Some(Answer::Unauthorized(_)));
    }

    fn try_token(&mut self, permit: &Permit, signed: &SignedToken) -> Result<(), Objection> {
        let mut server = match self.server.take() {
            Some(server) => server,
            None => ChosenServer::find(permit)?,
        };
        let mut outcome = self.question(&server, signed);
        if matches!(outcome, Err(Objection::Unreachable(_))) && server.follow_move(permit) {
            outcome = self.question(&server, signed);
        }
        self.server = Some(server);
        outcome
    }

    fn question(&self, server: &ChosenServer, signed: &SignedToken) -> Result<(), Objection> {
        let _budget = self.question_time().map(TimeBudget::start);
        let client = server.client.with_token(signed.token.clone());
        match self.ask_for_rights(&client) {
            Ok(None) => Ok(()),
            Ok(Some(objection)) => Err(objection),
            Err(ApiError::Unauthorized) => Err(Objection::Unauthorized(server.named_by)),
            // The cluster took the token, and only keeps its answers to itself.
            Err(ApiError::Forbidden | ApiError::NotFound) => Ok(()),
            Err(ApiError::Other(error)) => Err(server.objection_to(error)),
        }
    }

    /// An answer about releases also shows that the token is accepted, which saves a request.
    fn ask_for_rights(&self, client: &AuthenticatedClient) -> Result<Option<Objection>, ApiError> {
        let is_first = self.facts.call == ProviderCall::First;
        let is_helm = Provider::find(self.host).is_some_and(|provider| provider.is_helm());
        if !is_helm || !(is_first || self.facts.verify == VerifyMode::Strict) {
            client.user()?;
            return Ok(None);
        }
        let releases = Releases::new(client, self.request, &self.host.env);
        let unreadable = releases.unreadable_scope()?;
        Ok(unreadable.map(|scope| Objection::Forbidden(releases.driver, scope)))
    }

    /// The limit on one question, where it is less than `--timeout`.
    fn question_time(&self) -> Option<Duration> {
        let facts = &self.facts;
        match facts.call {
            ProviderCall::First if self.history.is_some() => {
                let left = facts.timeout.saturating_sub(facts.waited);
                Some(left.max(SIDE_CALL_TIME))
            }
            ProviderCall::PerhapsAfterRejection if !facts.has_answered_401 => Some(SIDE_CALL_TIME),
            _ => None,
        }
    }

    fn writes(&self, signed: &SignedToken) -> Writes {
        let Some(server) = &self.server else {
            return Writes::Unknown;
        };
        // A write that had passed the cluster's authentication may still be on its way.
        std::thread::sleep(FIRST_PAUSE);
        let _budget = TimeBudget::start(self.facts.timeout);
        let client = server.client.with_token(signed.token.clone());
        Releases::new(&client, self.request, &self.host.env).written_since(self.first_token.time)
    }

    /// After a failure that a revoked session would explain, asks STS once. If STS rejects a
    /// session that came from the cache, this removes it and says so.
    fn evict_revoked_session(&mut self, permit: &Permit, steps: &Steps) -> bool {
        let is_suspect = self.facts.call == ProviderCall::AfterRejection
            || self
                .objection
                .as_ref()
                .is_some_and(Objection::may_be_bad_session);
        if !is_suspect || self.has_tested_session || !steps.used_cache() {
            return false;
        }
        self.has_tested_session = true;
        let _budget = TimeBudget::start(SIDE_CALL_TIME);
        let session = permit.session();
        match session.broker().ask_identity(permit.credentials()) {
            Ok(_) => false,
            Err(error) => session.evict_if_rejected(&error, steps),
        }
    }
}

/// The nearest command is the one that started the provider.
fn verb(host: &Host) -> Verb {
    match TerraformCommand::above(host).first() {
        Some(command) if !command.may_create() => Verb::InstallsNothing,
        _ => Verb::MayInstall,
    }
}

/// At a renewal the same request has worked before, so even a missing or damaged file may be
/// half-way through being replaced. Only a refusal and AWS's considered no are final.
fn signing_fault(error: &Error) -> Fault {
    match error.kind {
        Kind::Unreachable | Kind::NoCredentials | Kind::SignIn | Kind::Input => Fault::MayPass,
        Kind::Rejected if error.aws_code().is_none() => Fault::MayPass,
        Kind::Rejected | Kind::Refused | Kind::Usage | Kind::Internal | Kind::Finding => {
            Fault::Lasting
        }
    }
}
