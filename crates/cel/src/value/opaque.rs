//! The values of CEL that JSON lacks.

use std::net::IpAddr;

use clearance_model::{image::ImageReference, user::User};
use ipnet::IpNet;

use crate::notation::{quantity::Quantity, url::Url};

#[derive(Clone, Debug, PartialEq)]
pub enum Opaque {
    Bytes(Vec<u8>),
    Type(&'static str),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(jiff::Timestamp),
    Quantity(Quantity),
    Url(Url),
    Ip(IpAddr),
    Cidr(IpNet),
    /// Without its build, which takes no part in the order.
    Semver(semver::Version),
    /// The name of a format of strings.
    Format(&'static str),
    Check(AuthorizerCheck),
    /// What the authorizer said.
    Decision(bool),
    Image(ImageReference),
}

/// A question to the authorizer, as far as it has been put.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AuthorizerCheck {
    /// Nobody stands for the user who makes the request.
    pub user: Option<User>,
    pub path: Option<String>,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
}

impl Opaque {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Bytes(_) => "bytes",
            Self::Type(_) => "type",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Check(_) => "kubernetes.authorization.Authorizer",
            Self::Decision(_) => "kubernetes.authorization.Decision",
            Self::Image(_) => "kyverno.image",
        }
    }
}
