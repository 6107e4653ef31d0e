//! Working out why the helm provider calls its plugin, which the exec protocol does not say.
//!
//! client-go keeps a token for each configuration of a plugin. It runs the plugin again in only two
//! cases: the token has expired, or the cluster has answered 401. The provider lists `env` in a
//! random order, and to client-go each order is another configuration.
//! <https://github.com/kubernetes/client-go/blob/master/plugin/pkg/client/auth/exec/exec.go>

use std::time::Duration;

use chrono::{DateTime, Utc};
use ekstoken_base::os::env::{self, Environment};
use ekstoken_base::os::host::{EXEC_INFO_VARIABLE, Host};
use ekstoken_base::os::marker::{Marker, MarkerKind};
use ekstoken_base::os::process_table::ProcessId;
use ekstoken_base::text::digest_of;
use serde::{Deserialize, Serialize};

use crate::provider::Provider;

const SERVED: MarkerKind = MarkerKind {
    folder: "providers",
    prefix: "ekstoken-served-v1-",
    // Longer than any provider runs.
    lifetime: Duration::from_secs(2 * 24 * 60 * 60),
};
const LAST_TOKEN: MarkerKind = MarkerKind {
    folder: "providers",
    prefix: "ekstoken-last-token-v1-",
    // Longer than any token lasts.
    lifetime: Duration::from_secs(15 * 60),
};

/// Why the provider calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProviderCall {
    /// It has had no token, and so has written nothing.
    First,
    /// It needs another token, and may be in the middle of an install.
    Renewal,
    /// The cluster has answered 401 to a token that was still good.
    AfterRejection,
    /// The same, unless `env` only came in another order, which a wrapper hides.
    PerhapsAfterRejection,
}

/// The first token that a provider got. It is the note of the `SERVED` marker.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct FirstToken {
    /// The provider wrote nothing before this.
    pub time: DateTime<Utc>,
    /// Whether the cluster was seen to accept it.
    pub was_accepted: bool,
}

/// What one provider has been given so far.
pub struct CallHistory<'a> {
    host: &'a Host,
    served: Marker,
    last_token: Marker,
    /// The wrapper that the provider started, if it did not start ekstoken itself.
    wrapper: Option<ProcessId>,
    /// What it means if the last token is still good.
    repeat: ProviderCall,
}

#[derive(Serialize, Deserialize)]
struct LastToken {
    wrapper: Option<ProcessId>,
    expires: DateTime<Utc>,
}

impl<'a> CallHistory<'a> {
    pub fn of(provider: &Provider, host: &'a Host) -> Self {
        let wrapper = provider.wrapper();
        let variables = wrapper.and_then(|process| process.environment());
        let variables = variables.unwrap_or(&host.env);
        let mut configuration: Vec<Vec<u8>> = match wrapper {
            Some(process) => process
                .args()
                .iter()
                .map(|arg| arg.clone().into_bytes())
                .collect(),
            None => env::arguments()
                .into_iter()
                .map(|arg| arg.into_encoded_bytes())
                .collect(),
        };
        let repeat = if is_in_original_order(variables) {
            for (name, value) in variables.iter() {
                configuration.extend([name, value].map(|text| text.as_encoded_bytes().to_vec()));
            }
            ProviderCall::AfterRejection
        } else {
            ProviderCall::PerhapsAfterRejection
        };
        let subject = format!("{}-{}", provider.process().id(), digest_of(configuration));
        Self {
            host,
            served: Marker::new(&SERVED, provider.process(), host),
            last_token: Marker::named(&LAST_TOKEN, &subject, host),
            wrapper: wrapper.map(|process| process.id()),
            repeat,
        }
    }

    /// `None` if the provider has had no token. A note that cannot be read stands for a token of
    /// long ago.
    pub fn first_token(&self) -> Option<FirstToken> {
        let note = self.served.read()?;
        Some(serde_json::from_slice(&note).unwrap_or_default())
    }

    pub fn this_call(&self) -> ProviderCall {
        if !self.served.is_set() {
            return ProviderCall::First;
        }
        match self.last_token() {
            Some(last) if !self.is_from_this_run(&last) && last.expires > self.host.clock.now() => {
                self.repeat
            }
            _ => ProviderCall::Renewal,
        }
    }

    /// Notes a token that the provider will use until `expires`. Of those that one run of a wrapper
    /// gets, it may pass on any.
    pub fn record(&self, mut expires: DateTime<Utc>, was_accepted: bool) {
        if let Some(last) = self.last_token()
            && self.is_from_this_run(&last)
        {
            expires = expires.min(last.expires);
        }
        let token = LastToken {
            wrapper: self.wrapper,
            expires,
        };
        if !self.served.is_set() {
            let time = self.host.clock.now();
            let first = FirstToken { time, was_accepted };
            self.served
                .write(&serde_json::to_vec(&first).unwrap_or_default());
        }
        self.last_token
            .write(&serde_json::to_vec(&token).unwrap_or_default());
    }

    fn last_token(&self) -> Option<LastToken> {
        serde_json::from_slice(&self.last_token.read()?).ok()
    }

    fn is_from_this_run(&self, token: &LastToken) -> bool {
        self.wrapper.is_some() && token.wrapper == self.wrapper
    }
}

/// client-go puts the exec info last. A shell that gives way to its command reorders the variables.
fn is_in_original_order(variables: &Environment) -> bool {
    let last = variables.iter().last();
    last.is_some_and(|(name, _)| name == EXEC_INFO_VARIABLE)
}
