//! Whether a client gets its token. For the helm provider, no token means that it is stopped.
//!
//! The provider is stopped only when that costs no more than a rerun: when it has written nothing,
//! or when nothing that it has begun could finish.

use std::time::Duration;

use ekstoken_broker::VerifyMode;

use crate::calls::ProviderCall;

/// About how long a new access entry or policy takes to start working.
const NEW_ACCESS_TIME: Duration = Duration::from_secs(5);
/// How long a provider that may be writing is kept waiting for a fault to pass.
const PASSING_FAULT_TIME: Duration = Duration::from_secs(60);
/// A provider uses a token at once, and an API server remembers a good one for 10 s. So a 401 this
/// soon after the first token means that the cluster accepted none.
/// <https://github.com/kubernetes/kubernetes/blob/master/pkg/kubeapiserver/options/authentication.go>
const MOMENTS: Duration = Duration::from_secs(5);

/// All that is known about one call. Any client but the helm provider counts as a first call.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub call: ProviderCall,
    pub verify: VerifyMode,
    pub verb: Verb,
    /// How long before this call the provider got its first token.
    pub first_token_age: Duration,
    /// Whether the cluster was seen to accept that token.
    pub was_first_accepted: bool,
    /// The outcome of the latest attempt, if one has been made.
    pub answer: Option<Answer>,
    /// Whether the cluster has answered 401 to any attempt of this call.
    pub has_answered_401: bool,
    /// The time since the first attempt began.
    pub waited: Duration,
    /// How long a server may take to answer.
    pub timeout: Duration,
    /// `None` until the cluster has been searched.
    pub writes: Option<Writes>,
}

/// What Terraform's verb can do to releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// It only reads or deletes, and a second run takes up where the first was stopped.
    InstallsNothing,
    MayInstall,
}

/// The outcome of signing a token and trying it on the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// No token could be signed.
    NoToken(Fault),
    /// No server is known, or none whose certificate can be checked.
    NoServer,
    Unreachable(Fault),
    Unauthorized(NamedBy),
    /// The token is accepted, and its identity cannot read Helm's releases.
    Forbidden,
    Accepted,
}

/// Whether waiting could help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    MayPass,
    Lasting,
}

/// Who named the server that was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedBy {
    Client,
    /// The client may use a cluster of the same name in another account or region.
    Eks,
}

/// What the cluster shows of the releases that were written since the provider's first token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    Found,
    Unknown,
}

/// What to do next. Only the first two end the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Issue,
    Stop,
    Ask,
    WaitAndTryAgain,
    LookForWrites,
}

/// The one decision. It reads nothing but its argument.
pub fn decide(facts: &Facts) -> Step {
    match facts.call {
        ProviderCall::First => before_first_token(facts),
        ProviderCall::AfterRejection => after_401(facts),
        // A guess stops nothing. It takes the cluster's own 401.
        ProviderCall::PerhapsAfterRejection if facts.has_answered_401 => after_401(facts),
        ProviderCall::PerhapsAfterRejection | ProviderCall::Renewal => at_renewal(facts),
    }
}

/// Nothing has been written, so this fails closed.
fn before_first_token(facts: &Facts) -> Step {
    let is_strict = facts.verify == VerifyMode::Strict;
    match facts.answer {
        None if facts.verify == VerifyMode::Off => Step::Issue,
        None => Step::Ask,
        Some(Answer::Accepted) => Step::Issue,
        Some(Answer::NoServer) if !is_strict => Step::Issue,
        Some(Answer::Unreachable(Fault::MayPass)) => facts.wait(facts.timeout, Step::Stop),
        // If it is the provider's cluster, the provider's next call shows the 401.
        Some(Answer::Unauthorized(NamedBy::Eks)) if !is_strict => {
            facts.wait(NEW_ACCESS_TIME, Step::Issue)
        }
        Some(Answer::Unauthorized(_) | Answer::Forbidden) => {
            facts.wait(NEW_ACCESS_TIME, Step::Stop)
        }
        Some(Answer::NoToken(_) | Answer::NoServer | Answer::Unreachable(Fault::Lasting)) => {
            Step::Stop
        }
    }
}

/// The request that got the 401 fails whatever is done now. If it was a read, only stopping keeps
/// that release in state. If anything is being written, only going on lets Helm finish or undo it.
fn after_401(facts: &Facts) -> Step {
    let is_early = facts.first_token_age < MOMENTS;
    if facts.verb == Verb::InstallsNothing || (is_early && !facts.was_first_accepted) {
        return Step::Stop;
    }
    let when_in_doubt = if is_early { Step::Stop } else { Step::Issue };
    match facts.answer {
        Some(Answer::NoToken(fault)) => without_token(facts, fault),
        // The provider has been at work with a token that no server of ours was seen to accept.
        _ if !facts.was_first_accepted => when_in_doubt,
        None => Step::Ask,
        Some(Answer::NoServer) => when_in_doubt,
        Some(Answer::Unauthorized(_) | Answer::Unreachable(_)) => {
            facts.wait(PASSING_FAULT_TIME, Step::Stop)
        }
        Some(Answer::Accepted | Answer::Forbidden) => stop_unless_written(facts, when_in_doubt),
    }
}

/// No request of the provider's is known to have failed.
fn at_renewal(facts: &Facts) -> Step {
    let is_strict = facts.verify == VerifyMode::Strict;
    let is_guess = facts.call == ProviderCall::PerhapsAfterRejection;
    match facts.answer {
        Some(Answer::NoToken(fault)) => without_token(facts, fault),
        None if is_strict || (is_guess && facts.verify == VerifyMode::Default) => Step::Ask,
        None | Some(Answer::Accepted) => Step::Issue,
        Some(_) if !is_strict => Step::Issue,
        Some(Answer::Unauthorized(_)) => facts.wait(PASSING_FAULT_TIME, Step::Stop),
        Some(_) if facts.verb == Verb::InstallsNothing => Step::Stop,
        Some(Answer::Forbidden) => stop_unless_written(facts, Step::Issue),
        // Helm's own wait outlasts an outage.
        Some(Answer::NoServer | Answer::Unreachable(_)) => Step::Issue,
    }
}

fn without_token(facts: &Facts, fault: Fault) -> Step {
    match fault {
        Fault::MayPass => facts.wait(PASSING_FAULT_TIME, Step::Stop),
        Fault::Lasting => Step::Stop,
    }
}

fn stop_unless_written(facts: &Facts, when_in_doubt: Step) -> Step {
    match facts.writes {
        None => Step::LookForWrites,
        Some(Writes::Nothing) => Step::Stop,
        Some(Writes::Found) => Step::Issue,
        Some(Writes::Unknown) => when_in_doubt,
    }
}

impl Facts {
    fn wait(&self, limit: Duration, then: Step) -> Step {
        if self.waited < limit {
            Step::WaitAndTryAgain
        } else {
            then
        }
    }

    /// Whether a stop now would come only because nothing could finish.
    pub fn may_leave_pending(&self) -> bool {
        let is_at_work = self.call != ProviderCall::First && self.verb == Verb::MayInstall;
        is_at_work && self.waited >= PASSING_FAULT_TIME
    }
}

#[cfg(test)]
mod tests {
    use super::Step::{Ask, Issue, LookForWrites, Stop, WaitAndTryAgain as Wait};
    use super::*;

    /// A first call in an apply, with the default check. Later calls come 30 s after a token that
    /// was accepted. Each word changes one fact.
    fn facts(words: &str) -> Facts {
        let mut facts = Facts {
            call: ProviderCall::First,
            verify: VerifyMode::Default,
            verb: Verb::MayInstall,
            first_token_age: Duration::from_secs(30),
            was_first_accepted: true,
            answer: None,
            has_answered_401: false,
            waited: Duration::ZERO,
            timeout: Duration::from_secs(20),
            writes: None,
        };
        for word in words.split_whitespace() {
            match word {
                "first" => {}
                "renewal" => facts.call = ProviderCall::Renewal,
                "rejected" => facts.call = ProviderCall::AfterRejection,
                "guess" => facts.call = ProviderCall::PerhapsAfterRejection,
                "strict" => facts.verify = VerifyMode::Strict,
                "off" => facts.verify = VerifyMode::Off,
                "destroy" => facts.verb = Verb::InstallsNothing,
                "early" => facts.first_token_age = Duration::from_secs(1),
                "unconfirmed" => facts.was_first_accepted = false,
                "unwritten" => facts.writes = Some(Writes::Nothing),
                "written" => facts.writes = Some(Writes::Found),
                "unsearchable" => facts.writes = Some(Writes::Unknown),
                _ => match word.strip_suffix('s').map(str::parse) {
                    Some(Ok(seconds)) => facts.waited = Duration::from_secs(seconds),
                    _ => facts.answer = Some(answer(word)),
                },
            }
            facts.has_answered_401 |= word.starts_with("401");
        }
        facts
    }

    fn answer(word: &str) -> Answer {
        match word {
            "outage" => Answer::NoToken(Fault::MayPass),
            "refusal" => Answer::NoToken(Fault::Lasting),
            "no-server" => Answer::NoServer,
            "silent" => Answer::Unreachable(Fault::MayPass),
            "bad-certificate" => Answer::Unreachable(Fault::Lasting),
            "401" => Answer::Unauthorized(NamedBy::Client),
            "401-from-eks" => Answer::Unauthorized(NamedBy::Eks),
            "403" => Answer::Forbidden,
            "accepted" => Answer::Accepted,
            _ => panic!("{word}"),
        }
    }

    #[test]
    fn the_table() {
        for (words, expected) in [
            ("first", Ask),
            ("first off", Issue),
            ("first accepted", Issue),
            ("first no-server", Issue),
            ("first strict no-server", Stop),
            ("first outage", Stop),
            ("first off refusal", Stop),
            ("first silent 19s", Wait),
            ("first silent 20s", Stop),
            ("first bad-certificate", Stop),
            ("first 401 4s", Wait),
            ("first 401 5s", Stop),
            ("first 401-from-eks 4s", Wait),
            ("first 401-from-eks 5s", Issue),
            ("first strict 401-from-eks 5s", Stop),
            ("first 403 4s", Wait),
            ("first 403 5s", Stop),
            ("renewal", Issue),
            ("renewal destroy", Issue),
            ("renewal outage 59s", Wait),
            ("renewal outage 60s", Stop),
            ("renewal refusal", Stop),
            ("renewal strict", Ask),
            ("renewal strict accepted", Issue),
            ("renewal strict 401 59s", Wait),
            ("renewal strict 401 60s", Stop),
            ("renewal strict 401 accepted", Issue),
            ("renewal strict silent", Issue),
            ("renewal strict no-server", Issue),
            ("renewal strict destroy silent", Stop),
            ("renewal strict 403", LookForWrites),
            ("renewal strict 403 unwritten", Stop),
            ("renewal strict 403 written", Issue),
            ("renewal strict 403 unsearchable", Issue),
            ("rejected destroy", Stop),
            ("rejected destroy outage", Stop),
            ("rejected unconfirmed early", Stop),
            ("rejected unconfirmed", Issue),
            ("rejected unconfirmed outage", Wait),
            ("rejected off unconfirmed early", Stop),
            ("rejected off unconfirmed", Issue),
            ("rejected", Ask),
            ("rejected early", Ask),
            ("rejected no-server", Issue),
            ("rejected early no-server", Stop),
            ("rejected 401 59s", Wait),
            ("rejected 401 60s", Stop),
            ("rejected silent 59s", Wait),
            ("rejected silent 60s", Stop),
            ("rejected outage 59s", Wait),
            ("rejected refusal", Stop),
            ("rejected accepted", LookForWrites),
            ("rejected accepted unwritten", Stop),
            ("rejected accepted written", Issue),
            ("rejected early accepted written", Issue),
            ("rejected strict 403 written", Issue),
            ("rejected accepted unsearchable", Issue),
            ("rejected early accepted unsearchable", Stop),
            ("guess", Ask),
            ("guess destroy 401", Stop),
            ("guess unconfirmed early 401-from-eks", Stop),
            ("guess unconfirmed 401-from-eks", Issue),
            ("guess 401", Wait),
            ("guess 401 accepted unwritten", Stop),
            ("guess 401 accepted written", Issue),
        ] {
            assert_eq!(decide(&facts(words)), expected, "{words}");
        }
    }

    #[test]
    fn a_guess_alone_never_stops_the_provider() {
        for situation in [
            "",
            "destroy",
            "early unconfirmed",
            "destroy early unconfirmed",
        ] {
            for answer in [
                "off",
                "no-server",
                "silent 99s",
                "bad-certificate",
                "accepted",
            ] {
                let words = format!("guess {situation} {answer}");
                assert_eq!(decide(&facts(&words)), Issue, "{words}");
            }
        }
    }
}
