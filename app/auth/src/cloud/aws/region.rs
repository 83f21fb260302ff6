//! Chooses the region that a request goes to.

use reqsign_aws_v4::SharedConfig;

use crate::{Machine, Refusal};

const DEFAULT_REGION: &str = "us-east-1";

/// An inference profile's prefix, how the names of the regions that take it begin, and the usual one of them.
const GEOGRAPHIES: &[(&str, &[&str], &str)] = &[
    ("us.", &["us-", "ca-", "mx-"], DEFAULT_REGION),
    ("us-gov.", &["us-gov-"], "us-gov-west-1"),
    ("ca.", &["ca-"], "ca-central-1"),
    ("eu.", &["eu-", "il-"], "eu-central-1"),
    ("apac.", &["ap-", "me-"], "ap-northeast-1"),
    ("jp.", &["ap-northeast-1", "ap-northeast-3"], "ap-northeast-1"),
    ("au.", &["ap-southeast-2", "ap-southeast-4", "ap-southeast-6"], "ap-southeast-2"),
    ("in.", &["ap-south-"], "ap-south-1"),
];
/// These clouds have accounts of their own, and their users' prompts must not leave them.
const OTHER_PARTITIONS: &[&str] = &["us-gov-", "us-iso", "eu-iso", "eusc-", "cn-"];

pub(super) async fn choose(machine: &Machine, url: &str, resource: &str) -> Result<String, Refusal> {
    let in_url = url.split_once(".amazonaws.com").and_then(|(host, _)| host.rsplit('.').find(|it| is_region(it)));
    let in_arn = resource.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2)).filter(|it| is_region(it));
    if let Some(region) = in_url.or(in_arn) {
        return Ok(region.into());
    }
    let users = match machine.variable("AWS_REGION").or(machine.variable("AWS_DEFAULT_REGION")) {
        Some(region) => region.to_owned(),
        None => SharedConfig::new().load(&machine.context()).await?.region().unwrap_or(DEFAULT_REGION).to_owned(),
    };
    if is_region(&users) {
        Ok(serving(resource, &users).into())
    } else {
        Err(format!("{users:?} is not a valid AWS region").into())
    }
}

fn is_region(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    is_plain && name.matches('-').count() >= 2 && name.ends_with(|c: char| c.is_ascii_digit())
}

/// A region refuses the inference profiles of every geography but its own.
fn serving<'a>(resource: &str, users: &'a str) -> &'a str {
    let is_among = |regions: &[&str]| regions.iter().any(|start| users.starts_with(start));
    match GEOGRAPHIES.iter().find(|(prefix, ..)| resource.starts_with(prefix)) {
        Some((_, regions, usual)) if !is_among(regions) && !is_among(OTHER_PARTITIONS) => usual,
        _ => users,
    }
}

#[test]
fn an_inference_profile_goes_to_its_geography() {
    for (resource, users, region) in [
        ("us.m", "eu-central-1", "us-east-1"),
        ("us.m", "us-west-2", "us-west-2"),
        ("us.m", "ca-central-1", "ca-central-1"),
        ("us-gov.m", "us-east-1", "us-gov-west-1"),
        ("ca.m", "us-east-1", "ca-central-1"),
        ("eu.m", "us-east-1", "eu-central-1"),
        ("eu.m", "eu-west-3", "eu-west-3"),
        ("eu.m", "us-gov-east-1", "us-gov-east-1"),
        ("apac.m", "us-east-1", "ap-northeast-1"),
        ("jp.m", "ap-northeast-2", "ap-northeast-1"),
        ("au.m", "ap-southeast-1", "ap-southeast-2"),
        ("in.m", "ap-southeast-1", "ap-south-1"),
        ("global.m", "sa-east-1", "sa-east-1"),
        ("anthropic.m", "eu-west-1", "eu-west-1"),
    ] {
        assert_eq!(serving(resource, users), region, "{resource} in {users}");
    }
}
