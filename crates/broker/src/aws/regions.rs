//! Which regions an account can use.

use std::fmt;
use std::str::FromStr;

use aws_smithy_xml::decode::{Document, try_data};
use ekstoken_base::error::Result;
use ekstoken_base::names::Region;
use ekstoken_base::partition::Partition;

use super::call::Call;
use super::client::AwsClient;
use super::credentials::Credentials;
use super::endpoints::Service;
use super::sigv4;

/// The commercial regions that no account can turn off. The list cannot grow, since every region
/// that opened after March 2019 is opt-in.
const ALWAYS_ENABLED: &[&str] = &[
    "ap-northeast-1",
    "ap-northeast-2",
    "ap-northeast-3",
    "ap-south-1",
    "ap-southeast-1",
    "ap-southeast-2",
    "ca-central-1",
    "eu-central-1",
    "eu-north-1",
    "eu-west-1",
    "eu-west-2",
    "eu-west-3",
    "sa-east-1",
    "us-east-1",
    "us-east-2",
    "us-west-1",
    "us-west-2",
];

/// One item in a list of regions to search.
#[derive(Clone, PartialEq, Eq)]
pub enum RegionChoice {
    /// Every region that the account has enabled.
    All,
    Named(Region),
}

impl FromStr for RegionChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        Ok(Self::Named(text.parse()?))
    }
}

impl fmt::Display for RegionChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all"),
            Self::Named(region) => region.fmt(f),
        }
    }
}

/// Whether an account must enable the region before it can use it.
pub fn is_opt_in(region: &Region) -> bool {
    let is_always_enabled = ALWAYS_ENABLED.contains(&region.as_str());
    Partition::of(region).name == "aws" && !is_always_enabled
}

/// Asks EC2 for the regions that the caller's account has enabled.
pub fn enabled_regions(aws: &AwsClient, credentials: &Credentials) -> Result<Vec<Region>> {
    let url = format!("{}/", aws.endpoint(Service::Ec2)?);
    let headers = [("content-type", "application/x-www-form-urlencoded")];
    let form = "Action=DescribeRegions&Version=2016-11-15".to_owned();
    let signing = aws.signing("ec2", credentials);
    let request = sigv4::signed_request(&signing, &url, &headers, Some(form))?;
    let call = Call {
        action: "EC2 DescribeRegions",
        secrets: &credentials.secrets_to_hide(),
        if_denied: "Allow ec2:DescribeRegions, or name the regions with --regions A,B",
    };
    let reply = call.send(aws.http(), &request)?;

    let mut regions = Vec::new();
    let mut document = Document::new(&reply);
    while let Some(element) = document.next_start_element() {
        if element.local() != "regionName" {
            continue;
        }
        let name = try_data(&mut document.scoped_to(element)).map_err(|_| call.unreadable())?;
        regions.push(name.trim().parse().map_err(|_| call.unreadable())?);
    }
    if regions.is_empty() {
        return Err(call.unreadable());
    }
    Ok(regions)
}
