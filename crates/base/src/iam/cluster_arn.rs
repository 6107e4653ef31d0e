//! The ARN of an EKS cluster.

use std::fmt;
use std::str::FromStr;

use crate::names::{ClusterName, Region};

/// The parts of `arn:PARTITION:eks:REGION:ACCOUNT:cluster/NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterArn {
    pub partition: String,
    pub region: Region,
    pub account: String,
    pub name: ClusterName,
}

impl FromStr for ClusterArn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const SHAPE: &str =
            "a cluster ARN looks like arn:aws:eks:eu-west-1:111122223333:cluster/NAME";
        let parts: Vec<&str> = text.split(':').collect();
        let ["arn", partition, "eks", region, account, resource] = parts[..] else {
            return Err(SHAPE.to_owned());
        };
        let name = resource.strip_prefix("cluster/").ok_or(SHAPE)?;
        Ok(Self {
            partition: partition.to_owned(),
            region: region.parse()?,
            account: account.to_owned(),
            name: name.parse()?,
        })
    }
}

impl fmt::Display for ClusterArn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "arn:{}:eks:{}:{}:cluster/{}",
            self.partition, self.region, self.account, self.name
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arn_splits_into_its_parts_and_joins_again() {
        let text = "arn:aws-cn:eks:cn-north-1:111122223333:cluster/prod";
        let arn: ClusterArn = text.parse().unwrap();
        assert_eq!(arn.partition, "aws-cn");
        assert_eq!(arn.region.as_str(), "cn-north-1");
        assert_eq!(arn.account, "111122223333");
        assert_eq!(arn.name.as_str(), "prod");
        assert_eq!(arn.to_string(), text);
    }

    #[test]
    fn other_names_are_refused() {
        for text in [
            "prod",
            "arn:aws:ecs:eu-west-1:111122223333:cluster/prod",
            "arn:aws:eks:eu-west-1:111122223333:nodegroup/prod",
            "arn:aws:eks::111122223333:cluster/prod",
            "arn:aws:eks:eu-west-1:111122223333:cluster/",
        ] {
            assert!(text.parse::<ClusterArn>().is_err(), "{text}");
        }
    }
}
