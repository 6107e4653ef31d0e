//! `inspect`: what a token says, which rules it breaks, and whose it is.

use std::io::{IsTerminal, Read, Write};

use chrono::{DateTime, Utc};
use secrecy::ExposeSecret;
use serde::Serialize;

use crate::aws::iam::Identity;
use crate::aws::{AwsClient, ClientOptions, Service, Settings};
use crate::base::error::{Kind, Result};
use crate::base::names::{ClusterName, Region};
use crate::base::table::Tone::{Bad, Good, Plain, Warning};
use crate::base::table::{Table, write_json};
use crate::base::text::{self, moment};
use crate::cli::args::Inspect;
use crate::cli::args::ReportFormat;
use crate::http::RetryPolicy;
use crate::os::files::MIB;
use crate::os::host::Host;
use crate::token::{self, Answer, ExtractedToken, Presigned, Problem};

const MAX_INPUT: u64 = MIB;

/// The JSON report. Its fields are a public contract.
#[derive(Default, Serialize)]
struct Report {
    bytes: usize,
    host: Option<String>,
    region: Option<Region>,
    access_key: Option<String>,
    temporary_credentials: Option<bool>,
    signed_at: Option<DateTime<Utc>>,
    expires: Option<DateTime<Utc>>,
    seconds_left: Option<i64>,
    reported_expires: Option<DateTime<Utc>>,
    cluster: Option<ClusterName>,
    sts: Sts,
    arn: Option<Identity>,
    account: Option<String>,
    role_arn: Option<String>,
    problems: Vec<Problem>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum Sts {
    #[default]
    NotAsked,
    Accepted,
    Rejected,
    Failed,
}

/// Prints what the token says even when STS cannot be reached.
pub fn run(inspect: &Inspect, host: &Host, out: &mut dyn Write) -> Result<()> {
    let given = ExtractedToken::read(&input(inspect)?)?;
    let (url, now) = (given.token.presigned(), host.clock.now());
    let mut report = Report {
        bytes: given.token.expose().len(),
        reported_expires: given.reported_expiry,
        cluster: inspect.cluster_name.clone(),
        problems: token::problems(&given.token, now),
        ..url
            .as_ref()
            .map(|url| Report::of(url, now))
            .unwrap_or_default()
    };
    let asked = match (&url, &inspect.cluster_name) {
        (Some(url), Some(cluster)) => report.record(ask(url, cluster, inspect, host)),
        _ => Ok(()),
    };
    match inspect.reporting.output {
        ReportFormat::Json => write_json(&report, out)?,
        ReportFormat::Text => report.table(now).write(out)?,
    }
    asked?;
    report.problems.first().map_or(Ok(()), |first| {
        Err(Kind::Finding.error(
            format!("a cluster would reject this token: {}", first.detail),
            first.remedy,
        ))
    })
}

fn input(inspect: &Inspect) -> Result<String> {
    match inspect.token.as_ref().map(ExposeSecret::expose_secret) {
        None if std::io::stdin().is_terminal() => {
            return Err(
                Kind::Usage.error("no token is given", "Pipe one in, or give `-` and paste it")
            );
        }
        None | Some("-") => {}
        Some(text) => return Ok(text.to_owned()),
    }
    let mut bytes: Vec<u8> = Vec::new();
    match std::io::stdin().take(MAX_INPUT + 1).read_to_end(&mut bytes) {
        Ok(size) if size as u64 <= MAX_INPUT => Ok(text::decode(bytes)),
        Ok(_) => Err(Kind::Input.error(
            format!("the input is over the limit of {} MiB", MAX_INPUT / MIB),
            "Give one token; for a plan or a state, use `ekstoken scan`",
        )),
        Err(error) => Err(Kind::Input.error(
            format!("cannot read stdin: {error}"),
            "Pipe in a token, or a file with one",
        )),
    }
}

fn ask(url: &Presigned, cluster: &ClusterName, inspect: &Inspect, host: &Host) -> Result<Answer> {
    let timeout = inspect.timeout.or(host.env.parsed("EKSTOKEN_TIMEOUT")?);
    let network = ClientOptions {
        ca_bundle: inspect.ca_bundle.clone(),
        unverified_tls: false,
        retry_policy: RetryPolicy::with_timeout(timeout),
    };
    let settings = Settings::load(&host.env, inspect.profile.as_ref())?;
    // The client needs no region, because the token names its own host.
    let aws = AwsClient::new(settings, &network, host.clock);
    token::replay(
        url,
        cluster,
        aws.endpoint_override(Service::Sts)?,
        aws.http(),
    )
}

impl Report {
    fn of(url: &Presigned, now: DateTime<Utc>) -> Self {
        Self {
            host: Some(url.host()),
            region: url.region(),
            access_key: url.masked_key(),
            temporary_credentials: Some(url.has_session_token()),
            signed_at: url.signed_at(),
            expires: url.expires(),
            seconds_left: url.expires().map(|expires| (expires - now).num_seconds()),
            ..Self::default()
        }
    }

    fn record(&mut self, answer: Result<Answer>) -> Result<()> {
        self.sts = match answer.inspect_err(|_| self.sts = Sts::Failed)? {
            Answer::NotAsked => Sts::NotAsked,
            Answer::Rejected(problem) => {
                self.problems.push(problem);
                Sts::Rejected
            }
            Answer::Accepted(identity) => {
                self.account = Some(identity.account().to_owned());
                self.role_arn = identity.role_arn();
                self.arn = Some(identity);
                Sts::Accepted
            }
        };
        Ok(())
    }

    fn table(&self, now: DateTime<Utc>) -> Table {
        let mut table = Table::default();
        let when = |time: DateTime<Utc>| moment(time, now);
        let term = if self.temporary_credentials == Some(true) {
            "temporary"
        } else {
            "with no session token"
        };
        let is_overstated = self
            .reported_expires
            .zip(self.expires)
            .is_some_and(|(reported, real)| reported > real);

        table.show("Size", Plain, Some(format!("{} bytes", self.bytes)));
        table.show("Host", Plain, self.host.clone());
        table.show("Region", Plain, self.region.as_ref().map(Region::to_string));
        table.show(
            "Access key",
            Plain,
            self.access_key.as_ref().map(|key| format!("{key}, {term}")),
        );
        table.show("Signed", Plain, self.signed_at.map(when));
        table.show("Expires", Plain, self.expires.map(when));
        table.show("Reported expiry", Plain, self.reported_expires.map(when));
        table.show(
            "",
            Warning,
            is_overstated
                .then(|| "too late: clients will go on using it after it expires".to_owned()),
        );
        table.show(
            "Cluster",
            Plain,
            self.cluster.as_ref().map(ClusterName::to_string),
        );
        let (tone, sts) = match (self.sts, &self.cluster) {
            (Sts::NotAsked, None) => (
                Plain,
                "not asked: add --cluster-name to learn whose token it is",
            ),
            (Sts::NotAsked, Some(_)) => (
                Warning,
                "not asked: its URL is not a plain GetCallerIdentity call to STS",
            ),
            (Sts::Accepted, _) => (Good, "accepts it"),
            (Sts::Rejected, _) => (Bad, "rejects it"),
            (Sts::Failed, _) => (Warning, "gave no answer"),
        };
        table.show("STS", tone, Some(sts.to_owned()));
        table.show(
            "Signed by",
            Good,
            self.arn.as_ref().map(Identity::to_string),
        );
        table.show("Role", Plain, self.role_arn.clone());
        table.show(
            "Problems",
            Good,
            self.problems.is_empty().then(|| "none".to_owned()),
        );
        for problem in &self.problems {
            table.show("Problem", Bad, Some(problem.detail.clone()));
            table.show("", Plain, Some(format!("{}.", problem.remedy)));
        }
        table
    }
}
