//! Searching many accounts and regions for clusters.

mod parallel;
mod regions;
mod sources;

use std::collections::{BTreeMap, HashSet};

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::ClusterArn;
use ekstoken_base::os::host::Host;
use ekstoken_broker::{Request, Session};
use indicatif::{ProgressBar, ProgressStyle};

use self::parallel::in_parallel;
use self::regions::{AccountSearch, SilentRegions};
use self::sources::SearchSource;
use super::entries::{Found, entry_options};
use super::lookup::LookupCaller;
use super::omissions::{Omissions, SearchPlace};
use crate::RecordedContext;
use crate::options::Add;

/// How many sources are searched at once. The SSO portal throttles a caller that asks much faster.
const MAX_SOURCES: usize = 8;

/// The contexts that an earlier run of a search wrote, by their cluster's account.
type RecordedClusters<'a> = BTreeMap<&'a str, Vec<&'a RecordedContext>>;

/// Searches every source. The clusters of `contexts` are asked about even if they are not listed.
pub fn search(
    add: &Add,
    mut request: Request,
    contexts: &[RecordedContext],
    host: &Host,
) -> Result<SearchResults> {
    let mut recorded = RecordedClusters::new();
    for context in contexts {
        recorded
            .entry(&context.cluster.account)
            .or_default()
            .push(context);
    }
    let mut findings = SearchResults::default();
    let sources = sources::list(add, &mut request, &recorded, &mut findings.omissions, host)?;
    if sources.is_empty() {
        return Ok(findings);
    }
    let search = FleetSearch {
        add,
        request,
        recorded: &recorded,
        host,
        silent: SilentRegions::default(),
    };
    let jobs = search.sign_in_one_by_one(&sources);

    let progress = progress_bar(jobs.len())?;
    let results = in_parallel(&jobs, MAX_SOURCES, |job| {
        let findings = search.findings_of(job);
        progress.inc(1);
        findings
    });
    progress.finish_and_clear();

    for result in results {
        findings.extend(result);
    }
    if findings.regions_answered > 0 {
        findings.omissions.skip_denied();
    } else {
        findings.omissions.fail_denied();
    }
    search.check(&findings, &sources)?;
    // Two sources of one account can disagree while a cluster is being replaced.
    let present: HashSet<&String> = findings.clusters.iter().map(|it| &it.cluster.arn).collect();
    findings
        .gone
        .retain(|arn| !present.contains(&arn.to_string()));
    Ok(findings)
}

/// It draws on stderr, and only if that is a terminal.
fn progress_bar(length: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("Searching [{bar:30}] {pos}/{len}");
    let style = style.map_err(Error::internal)?.progress_chars("=> ");
    let bar = ProgressBar::new(length as u64).with_style(style);
    bar.tick();
    Ok(bar)
}

struct FleetSearch<'a> {
    add: &'a Add,
    request: Request,
    recorded: &'a RecordedClusters<'a>,
    host: &'a Host,
    silent: SilentRegions,
}

struct SourceJob<'a> {
    source: &'a SearchSource,
    /// Present if the source was signed in to before the threads started.
    signer: Option<Result<LookupCaller>>,
}

impl FleetSearch<'_> {
    /// Signs in to the sources that may use the terminal, so that no two of them ask at once.
    /// The first source always goes alone, since it may have to unlock the keyring.
    fn sign_in_one_by_one<'s>(&self, sources: &'s [SearchSource]) -> Vec<SourceJob<'s>> {
        let mut jobs = Vec::new();
        for source in sources {
            let mut signer = None;
            if jobs.is_empty() || source.may_use_terminal(self.host) {
                let request = source.request(&self.request);
                let session = Session::open(&request, self.host);
                signer = Some(session.and_then(|session| LookupCaller::obtain(self.add, &session)));
            }
            jobs.push(SourceJob { source, signer });
        }
        jobs
    }

    fn findings_of(&self, job: &SourceJob) -> SearchResults {
        let error = match self.search_source(job) {
            Ok(findings) => return findings,
            Err(error) => error,
        };
        let mut findings = SearchResults::default();
        let place = SearchPlace::Source(job.source.to_string());
        if job.source.account().is_some() && error.is_role_unassigned() {
            let reason = "you are not assigned that role there";
            findings.omissions.skip(place, reason);
        } else {
            findings.omissions.fail(place, error);
        }
        findings
    }

    fn search_source(&self, job: &SourceJob) -> Result<SearchResults> {
        let request = job.source.request(&self.request);
        let session = Session::open(&request, self.host)?;
        let signer = match &job.signer {
            Some(signer) => signer.clone()?,
            None => LookupCaller::obtain(self.add, &session)?,
        };
        let search = AccountSearch {
            add: self.add,
            source: job.source,
            options: entry_options(&request, &self.host.env)?,
            silent: &self.silent,
            broker: session.broker(),
            signer: &signer,
            recorded: self.recorded,
        };
        search.run()
    }

    /// Fails with one error if a single cause has spoilt the whole search.
    fn check(&self, findings: &SearchResults, sources: &[SearchSource]) -> Result<()> {
        let omissions = &findings.omissions;
        if self.request.broker.sso.is_some()
            && let Some(ended) = omissions.errors().find(|error| error.kind == Kind::SignIn)
        {
            return Err(ended.clone());
        }
        if findings.regions_answered > 0 {
            return Ok(());
        }
        if omissions.errors().next().is_none() {
            return Err(sources::role_nowhere(sources, &self.request, self.host)?);
        }
        omissions.as_one_error().map_or(Ok(()), Err)
    }
}

#[derive(Default)]
pub struct SearchResults {
    /// In the order of their sources, then of their regions, then of their names.
    pub clusters: Vec<Found>,
    /// The recorded clusters of which EKS says, to their own account, that they do not exist.
    pub gone: Vec<ClusterArn>,
    pub omissions: Omissions,
    /// Who looked, in words.
    pub searchers: Vec<String>,
    /// How many regions were listed or found to be off, over all sources.
    pub regions_answered: usize,
}

impl SearchResults {
    pub fn extend(&mut self, other: Self) {
        self.clusters.extend(other.clusters);
        self.gone.extend(other.gone);
        self.searchers.extend(other.searchers);
        self.omissions.extend(other.omissions);
        self.regions_answered += other.regions_answered;
    }
}
