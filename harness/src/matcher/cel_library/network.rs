//! `url(...)`, `ip(...)` and `cidr(...)`.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use cel::Value;
use http::Uri;

use super::{CallError, Function, Outcome, Typed, only_typed, text};

pub(super) const FUNCTIONS: &[(&str, Function)] = &[
    ("url", |arguments| Ok(Typed::Url(Url::parse(text(arguments)?).ok_or(CallError::Text("a URL"))?).value())),
    ("isURL", |arguments| Ok(Url::parse(text(arguments)?).is_some().into())),
    ("getScheme", |arguments| Ok(url(arguments)?.uri.scheme_str().unwrap_or_default().into())),
    ("getHost", |arguments| Ok(url(arguments)?.host().into())),
    ("getHostname", |arguments| Ok(url(arguments)?.uri.host().unwrap_or_default().trim_matches(['[', ']']).into())),
    ("getPort", |arguments| Ok(url(arguments)?.uri.port().map(|port| port.to_string()).unwrap_or_default().into())),
    ("getEscapedPath", |arguments| url(arguments).map(|url| if url.has_path { url.uri.path() } else { "" }.into())),
    ("getQuery", |arguments| Ok(url(arguments)?.query().into())),
    ("ip", |arguments| match only_typed(arguments) {
        Some(Typed::Cidr(cidr)) => Ok(Typed::Ip(cidr.address).value()),
        _ => Ok(Typed::Ip(ip_in(text(arguments)?)?).value()),
    }),
    ("isIP", |arguments| Ok(ip_in(text(arguments)?).is_ok().into())),
    ("ip.isCanonical", |arguments| Ok((ip_in(text(arguments)?)?.to_string() == text(arguments)?).into())),
    ("family", |arguments| Ok(Value::Int(if ip(arguments)?.is_ipv4() { 4 } else { 6 }))),
    ("isUnspecified", |arguments| Ok(ip(arguments)?.is_unspecified().into())),
    ("isLoopback", |arguments| Ok(ip(arguments)?.is_loopback().into())),
    ("isLinkLocalUnicast", |arguments| Ok(is_link_local(ip(arguments)?).into())),
    ("isLinkLocalMulticast", |arguments| match ip(arguments)? {
        IpAddr::V4(address) => Ok(address.octets().starts_with(&[224, 0, 0]).into()),
        IpAddr::V6(address) => Ok((address.segments()[0] & 0xff0f == 0xff02).into()),
    }),
    ("isGlobalUnicast", |arguments| {
        let address = ip(arguments)?;
        let is_special = address.is_unspecified() || address.is_loopback() || address.is_multicast();
        Ok((!is_special && !is_link_local(address) && address != Ipv4Addr::BROADCAST).into())
    }),
    ("cidr", |arguments| Ok(Typed::Cidr(Cidr::parse(text(arguments)?)?).value())),
    ("isCIDR", |arguments| Ok(Cidr::parse(text(arguments)?).is_ok().into())),
    ("masked", |arguments| cidr(arguments).map(|cidr| Typed::Cidr(cidr.around(cidr.address)).value())),
    ("prefixLength", |arguments| Ok(Value::Int(cidr(arguments)?.length.into()))),
    ("containsIP", |arguments| {
        let (outer, inner) = arguments.split_at(1.min(arguments.len()));
        Ok(cidr(outer)?.contains(text(inner).map_or_else(|_| ip(inner), ip_in)?).into())
    }),
    ("containsCIDR", |arguments| {
        let (outer, inner) = arguments.split_at(1.min(arguments.len()));
        let (outer, inner) = (cidr(outer)?, text(inner).map_or_else(|_| cidr(inner), Cidr::parse)?);
        Ok((outer.length <= inner.length && outer.contains(inner.address)).into())
    }),
];

pub(super) fn string(arguments: &[Value]) -> Outcome {
    match only_typed(arguments) {
        Some(Typed::Cidr(Cidr { address, length })) => Ok(format!("{address}/{length}").into()),
        _ => Ok(ip(arguments)?.to_string().into()),
    }
}

/// An absolute URL or an absolute path, as it was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::matcher) struct Url {
    uri: Uri,
    /// `Uri` gives `/` for none.
    has_path: bool,
}

impl Url {
    fn parse(text: &str) -> Option<Self> {
        let uri: Uri = text.replace(' ', "%20").parse().ok()?;
        let rest =
            if uri.scheme().is_some() { text.split_once("://")?.1 } else { text.starts_with('/').then_some(text)? };
        Some(Self { has_path: rest.matches(['/', '?', '#']).next() == Some("/"), uri })
    }

    fn host(&self) -> &str {
        self.uri.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default()
    }

    fn query(&self) -> HashMap<String, Vec<String>> {
        let mut query = HashMap::<_, Vec<_>>::new();
        for (name, value) in form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes()).into_owned() {
            query.entry(name).or_default().push(value);
        }
        query
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::matcher) struct Cidr {
    address: IpAddr,
    length: u32,
}

impl Cidr {
    fn parse(text: &str) -> Result<Self, CallError> {
        let parsed = text
            .split_once('/')
            .and_then(|(address, length)| Some(Self { address: ip_in(address).ok()?, length: length.parse().ok()? }));
        parsed
            .filter(|cidr| cidr.length <= if cidr.address.is_ipv4() { 32 } else { 128 })
            .ok_or(CallError::Text("a CIDR"))
    }

    /// The network of this length that the address is in.
    fn around(self, address: IpAddr) -> Self {
        let mask = !u128::MAX.checked_shr(self.length).unwrap_or(0);
        let address = match address {
            IpAddr::V4(address) => Ipv4Addr::from_bits(address.to_bits() & (mask >> 96) as u32).into(),
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & mask).into(),
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        self.around(address) == self.around(self.address)
    }
}

/// Kubernetes refuses an IPv4 address that is written as IPv6.
fn ip_in(text: &str) -> Result<IpAddr, CallError> {
    let address = text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address);
    address.ok_or(CallError::Text("an IP address"))
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn url(arguments: &[Value]) -> Result<&Url, CallError> {
    if let Some(Typed::Url(url)) = only_typed(arguments) { Ok(url) } else { Err(CallError::Types) }
}

fn ip(arguments: &[Value]) -> Result<IpAddr, CallError> {
    if let Some(Typed::Ip(address)) = only_typed(arguments) { Ok(*address) } else { Err(CallError::Types) }
}

fn cidr(arguments: &[Value]) -> Result<Cidr, CallError> {
    if let Some(Typed::Cidr(cidr)) = only_typed(arguments) { Ok(*cidr) } else { Err(CallError::Types) }
}
