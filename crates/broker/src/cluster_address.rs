//! Caching where a cluster is. The cache key's subject and inputs belong to the stored format.

use chrono::TimeDelta;
use ekstoken_base::error::Result;
use ekstoken_base::names::ClusterName;

use crate::aws::eks::{ClusterAddress, Eks};
use crate::cache::{CacheKey, Cached, ClusterEntry, EntryId, Exchange, Presented, Route};
use crate::exchange::expiry_under;
use crate::setup::Broker;

/// An address changes only when the cluster is created again, and then the old one stops working.
const ADDRESS_LIFETIME: TimeDelta = TimeDelta::hours(12);

/// The cached addresses of clusters in the broker's region.
pub struct AddressCache<'a>(&'a Broker<'a>);

impl<'a> AddressCache<'a> {
    pub fn new(broker: &'a Broker<'a>) -> Self {
        Self(broker)
    }

    /// The address that is stored for this client's credentials, or else what `describe` gives.
    pub fn obtain(
        &self,
        eks: &Eks,
        name: &ClusterName,
        describe: impl FnOnce() -> Result<ClusterAddress>,
    ) -> Result<Cached<ClusterEntry>> {
        let aws = self.0.aws();
        let key = CacheKey {
            exchange: Exchange::DescribeCluster,
            subject: format!("{name} in {}", aws.signing_region()),
            presented: Presented::Credentials(eks.credentials()),
            inputs: vec![eks.endpoint().to_string()],
        };
        self.0.cache().obtain(&key, Route::of(aws), || {
            Ok(ClusterEntry {
                address: describe()?,
                expires: expiry_under(eks.credentials(), aws.now() + ADDRESS_LIFETIME),
            })
        })
    }

    pub fn evict(&self, id: &EntryId) {
        self.0.cache().evict(id);
    }
}
