//! What a search has learnt.

use ekstoken_base::iam::ClusterArn;

use crate::add::entries::Found;
use crate::add::omissions::Omissions;

#[derive(Default)]
pub struct SearchResults {
    /// In the order of their sources, then of their regions, then of their names.
    pub clusters: Vec<Found>,
    /// The recorded clusters of which EKS says, to their own account, that they do not exist.
    pub gone: Vec<ClusterArn>,
    pub omissions: Omissions,
    /// How many regions were listed or found to be off, over all sources.
    pub regions_answered: usize,
}

impl SearchResults {
    pub fn extend(&mut self, other: Self) {
        self.clusters.extend(other.clusters);
        self.gone.extend(other.gone);
        self.omissions.extend(other.omissions);
        self.regions_answered += other.regions_answered;
    }
}
