//! `inspect`: what a token says, which rules it breaks, and who signed it.

mod destination;
mod extract;
mod rules;

use std::io::{Read, Write};

use chrono::{DateTime, Utc};
use ekstoken_base::encoding::decode;
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::http::RetryPolicy;
use ekstoken_base::iam::Identity;
use ekstoken_base::names::{ClusterName, Region};
use ekstoken_base::os::files::MIB;
use ekstoken_base::os::host::Host;
use ekstoken_base::os::terminal;
use ekstoken_base::time::moment;
use ekstoken_broker::SignedUrl;
use ekstoken_broker::{AwsClient, ClientOptions, Service, Settings, StsAnswer, replay};
use ekstoken_presigned::{CredentialPart, Presigned};
use secrecy::ExposeSecret;
use serde::Serialize;

use self::destination::destination;
use self::extract::ExtractedToken;
use self::rules::{Problem, TokenRule};
use crate::args::{Inspect, ReportFormat};
use crate::table::Tone::{self, Bad, Good, Plain, Warning};
use crate::table::{Table, write_json};

const MAX_INPUT: u64 = MIB;

/// The JSON report. Its fields are a public contract.
#[derive(Default, Serialize)]
struct InspectReport {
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
    sts: StsStatus,
    arn: Option<Identity>,
    account: Option<String>,
    role_arn: Option<String>,
    problems: Vec<Problem>,
}

/// What STS said when the token was sent to it.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum StsStatus {
    #[default]
    NotAsked,
    Accepted,
    Rejected,
    Failed,
}

/// Prints what the token says even when STS cannot be reached.
pub fn run(inspect: &Inspect, host: &Host, out: &mut dyn Write) -> Result<()> {
    let extracted = ExtractedToken::read(&read_input(inspect)?)?;
    let url = Presigned::decode(extracted.token.encoded_url());
    let now = host.clock.now();
    let mut report = InspectReport {
        bytes: extracted.token.expose().len(),
        reported_expires: extracted.reported_expiry,
        cluster: inspect.cluster_name.clone(),
        problems: rules::problems(&extracted.token, now),
        ..InspectReport::default()
    };
    if let Some(url) = &url {
        report.add_url(url, now);
    }

    let mut sts_failure = None;
    if let (Some(url), Some(cluster)) = (&url, &inspect.cluster_name) {
        match ask_sts(url, cluster, inspect, host) {
            Ok(answer) => report.add_answer(answer),
            Err(error) => {
                report.sts = StsStatus::Failed;
                sts_failure = Some(error);
            }
        }
    }

    match inspect.reporting.output {
        ReportFormat::Json => write_json(&report, out)?,
        ReportFormat::Text => report.table(now).write(out)?,
    }
    if let Some(error) = sts_failure {
        return Err(error);
    }
    if let Some(problem) = report.problems.first() {
        let cause = format!("a cluster would reject this token: {}", problem.detail);
        return Err(Kind::Finding.error(cause, problem.remedy));
    }
    Ok(())
}

/// The argument, or stdin when the argument is `-` or absent.
fn read_input(inspect: &Inspect) -> Result<String> {
    match inspect.token.as_ref().map(ExposeSecret::expose_secret) {
        None if terminal::is_stdin_a_terminal() => {
            return Err(
                Kind::Usage.error("no token is given", "Pipe one in, or give `-` and paste it")
            );
        }
        None | Some("-") => {}
        Some(text) => return Ok(text.to_owned()),
    }
    let mut bytes: Vec<u8> = Vec::new();
    match terminal::stdin()
        .take(MAX_INPUT + 1)
        .read_to_end(&mut bytes)
    {
        Ok(size) if size as u64 <= MAX_INPUT => Ok(decode(&bytes).text),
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

fn ask_sts(
    url: &Presigned,
    cluster: &ClusterName,
    inspect: &Inspect,
    host: &Host,
) -> Result<StsAnswer> {
    let timeout = inspect.timeout.or(host.env.parsed("EKSTOKEN_TIMEOUT")?);
    let network = ClientOptions {
        ca_bundle: inspect.ca_bundle.clone(),
        unverified_tls: false,
        retry_policy: RetryPolicy::with_timeout(timeout),
    };
    let settings = Settings::load(&host.env, inspect.profile.as_ref())?;
    // The client needs no region, because the token names its own host.
    let aws = AwsClient::new(settings, &network, host.clock);
    match destination(url, aws.endpoint_override(Service::Sts)?) {
        Some(endpoint) => replay(&signed_url(url), cluster, &endpoint, aws.http()),
        None => Ok(StsAnswer::NotAsked),
    }
}

impl InspectReport {
    fn add_url(&mut self, url: &Presigned, now: DateTime<Utc>) {
        self.host = Some(url.host());
        self.region = url.region();
        self.access_key = url.masked_key();
        self.temporary_credentials = Some(url.has_session_token());
        self.signed_at = url.signed_at();
        self.expires = url.expires();
        self.seconds_left = url.expires().map(|expires| (expires - now).num_seconds());
    }

    fn add_answer(&mut self, answer: StsAnswer) {
        match answer {
            StsAnswer::NotAsked => self.sts = StsStatus::NotAsked,
            StsAnswer::Rejected { detail, remedy } => {
                self.sts = StsStatus::Rejected;
                self.problems.push(Problem {
                    rule: TokenRule::Sts,
                    detail,
                    remedy,
                });
            }
            StsAnswer::Accepted(identity) => {
                self.sts = StsStatus::Accepted;
                self.account = Some(identity.account().to_owned());
                self.role_arn = identity.role_arn();
                self.arn = Some(identity);
            }
        }
    }

    fn table(&self, now: DateTime<Utc>) -> Table {
        let mut table = Table::default();
        table.show("Size", Plain, Some(format!("{} bytes", self.bytes)));
        table.show("Host", Plain, self.host.clone());
        table.show("Region", Plain, self.region.as_ref().map(Region::to_string));
        table.show("Access key", Plain, self.describe_key());
        for (label, time) in [
            ("Signed", self.signed_at),
            ("Expires", self.expires),
            ("Reported expiry", self.reported_expires),
        ] {
            table.show(label, Plain, time.map(|time| moment(time, now)));
        }
        if let (Some(reported), Some(real)) = (self.reported_expires, self.expires)
            && reported > real
        {
            let warning = "too late: clients will go on using it after it expires";
            table.show("", Warning, Some(warning.to_owned()));
        }

        let cluster = self.cluster.as_ref().map(ClusterName::to_string);
        table.show("Cluster", Plain, cluster);
        let (tone, sts) = self.describe_sts();
        table.show("STS", tone, Some(sts.to_owned()));
        let signer = self.arn.as_ref().map(Identity::to_string);
        table.show("Signed by", Good, signer);
        table.show("Role", Plain, self.role_arn.clone());

        if self.problems.is_empty() {
            table.show("Problems", Good, Some("none".to_owned()));
        }
        for problem in &self.problems {
            table.show("Problem", Bad, Some(problem.detail.clone()));
            table.show("", Plain, Some(format!("{}.", problem.remedy)));
        }
        table
    }

    fn describe_key(&self) -> Option<String> {
        let key = self.access_key.as_ref()?;
        if self.temporary_credentials == Some(true) {
            Some(format!("{key}, temporary"))
        } else {
            Some(format!("{key}, with no session token"))
        }
    }

    fn describe_sts(&self) -> (Tone, &'static str) {
        match self.sts {
            StsStatus::NotAsked if self.cluster.is_none() => (
                Plain,
                "not asked: add --cluster-name to learn whose token it is",
            ),
            StsStatus::NotAsked => (
                Warning,
                "not asked: its URL is not a plain GetCallerIdentity call to STS",
            ),
            StsStatus::Accepted => (Good, "accepts it"),
            StsStatus::Rejected => (Bad, "rejects it"),
            StsStatus::Failed => (Warning, "gave no answer"),
        }
    }
}

fn signed_url(url: &Presigned) -> SignedUrl<'_> {
    let secrets = [
        url.parameter("X-Amz-Security-Token"),
        url.parameter("X-Amz-Signature"),
        url.credential_part(CredentialPart::AccessKey),
    ];
    SignedUrl {
        authority: &url.authority,
        query: &url.query,
        secrets: secrets.into_iter().flatten().collect(),
    }
}
