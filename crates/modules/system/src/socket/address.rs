//! Socket addresses, between Python's tuples and strings and the system's `sockaddr`.

use std::ffi::CString;
use std::net::Ipv4Addr;

use krait_object::native::Place;
use krait_object::prelude::*;
use libc::{AF_INET, AF_INET6, AF_UNIX, AF_UNSPEC};

use super::names::endpoints;
use crate::arguments::Bits;
use crate::path::OsText;
use crate::sys::sockets::Address;
use crate::sys::{resolver, until_nul};

/// The size of `sun_path`.
const PATH_ROOM: usize = 108;

/// A host's name or address, in ASCII.
pub struct HostName(pub OsText);

impl FromPy<'_> for HostName {
    fn from_py(object: &Object, _: Place) -> PyResult<HostName> {
        let name = match object.downcast::<Str>() {
            Some(text) if text.is_ascii() => text.as_utf8()?.as_bytes().to_vec(),
            Some(text) => match text.encode("idna", "strict") {
                Ok(encoded) => encoded.as_slice().to_vec(),
                Err(failure) => return Err(failure.causing(|_| error!(TypeError, "encoding of hostname failed"))),
            },
            None if object.is_a::<Bytes>() || object.is_a::<ByteArray>() => object.extract::<Buffer>()?.to_vec(),
            None => raise!(TypeError, "str, bytes or bytearray expected, not {}", object.type_name()),
        };
        let name = CString::new(name).map_err(|_| error!(TypeError, "host name must not contain null character"))?;
        Ok(HostName(OsText(name)))
    }
}

impl HostName {
    /// The four or sixteen bytes of the host's first address in that family.
    pub fn resolve(&self, family: i32) -> PyResult<Vec<u8>> {
        match (self.0.bytes(), family) {
            (b"", AF_UNSPEC) => raise!(OSError, "wildcard resolved to multiple address"),
            (b"", _) => return Ok(vec![0; if family == AF_INET { 4 } else { 16 }]),
            (b"<broadcast>" | b"255.255.255.255", AF_INET6) => raise!(OSError, "address family mismatched"),
            (b"<broadcast>", _) => return Ok(vec![255; 4]),
            _ => {}
        }
        let mut families = [AF_INET, AF_INET6].into_iter().filter(|&each| family == each || family == AF_UNSPEC);
        if let Some(packed) = families.find_map(|each| resolver::pack(each, self.0.text())) {
            return Ok(packed);
        }
        let found = endpoints(Some(&self.0), None, [family, 0, 0], 0)?;
        found.first().map(|first| packed(&first.address)).ok_or_else(|| error!(OSError, "unknown address family"))
    }
}

/// The host's part of an IPv4 or IPv6 address.
pub fn packed(address: &Address) -> Vec<u8> {
    if address.family() == Some(AF_INET) { address.field::<4>(4).to_vec() } else { address.field::<16>(8).to_vec() }
}

/// The standard notation of an address of four or sixteen bytes.
pub fn spell(packed: &[u8]) -> String {
    match *packed {
        [a, b, c, d] => Ipv4Addr::new(a, b, c, d).to_string(),
        _ => resolver::spell_ipv6(packed.try_into().unwrap_or_default()),
    }
}

pub fn flow_label(given: Option<&Object>, caller: &str) -> PyResult<[u8; 4]> {
    match given.map_or(Ok(Bits(0)), Object::extract)?.0 as u32 {
        label @ ..=0xf_ffff => Ok(label.to_be_bytes()),
        _ => raise!(OverflowError, "{caller}(): flowinfo must be 0-1048575."),
    }
}

pub fn scope(given: Option<&Object>) -> PyResult<[u8; 4]> {
    Ok((given.map_or(Ok(Bits(0)), Object::extract)?.0 as u32).to_ne_bytes())
}

fn parse_internet(family: i32, given: &Object, caller: &str) -> PyResult<Address> {
    let (kind, shape, most) = match family {
        AF_INET => ("AF_INET", "a pair (host, port)", 2),
        _ => ("AF_INET6", "a tuple (host, port[, flowinfo[, scopeid]])", 4),
    };
    let Some(parts) = given.downcast::<Tuple>() else {
        raise!(TypeError, "{caller}(): {kind} address must be tuple, not {}", given.type_name());
    };
    let (host, port) = match parts.as_slice() {
        [host, port, ..] if parts.len() <= most => (host.extract::<HostName>()?, port.to_index()?),
        _ => raise!(TypeError, "{kind} address must be {shape}"),
    };
    let Some(port) = port.to_primitive().map(u16::to_be_bytes) else {
        raise!(OverflowError, "{caller}(): port must be 0-65535.");
    };
    let host = host.resolve(family)?;
    Ok(match family {
        AF_INET => Address::new(family, &[&port, &host, &[0; 8]]),
        _ => Address::new(family, &[&port, &flow_label(parts.get(2), caller)?, &host, &scope(parts.get(3))?]),
    })
}

fn parse_path(given: &Object) -> PyResult<Address> {
    let mut path = match given.downcast::<Str>() {
        Some(text) => text.to_os()?.into_owned(),
        None => given.extract::<Buffer>()?.to_vec(),
    };
    // A name that starts with a NUL is abstract, and has no terminator.
    if path.first().is_some_and(|&first| first != 0) {
        path.push(0);
    }
    if path.len() > PATH_ROOM {
        raise!(OSError, "AF_UNIX path too long");
    }
    Ok(Address::new(AF_UNIX, &[&path]))
}

pub fn parse(family: i32, given: &Object, caller: &str) -> PyResult<Address> {
    match family {
        AF_UNIX => parse_path(given),
        AF_INET | AF_INET6 => parse_internet(family, given, caller),
        _ => raise!(OSError, "{caller}(): bad family"),
    }
}

impl IntoPy for Address {
    fn into_py(self) -> Obj {
        let port = u16::from_be_bytes(self.field(2));
        match self.family() {
            None => ().into_py(),
            Some(AF_INET) => (spell(&packed(&self)), port).into_py(),
            Some(AF_INET6) => {
                let (flow_label, scope) = (u32::from_be_bytes(self.field(4)), u32::from_ne_bytes(self.field(24)));
                (spell(&packed(&self)), port, flow_label, scope).into_py()
            }
            Some(AF_UNIX) if self.body().first() == Some(&0) => self.body().into_py(),
            Some(AF_UNIX) => Str::from_os(until_nul(self.body())).into_obj(),
            Some(family) => (family, &self.field::<14>(2)[..]).into_py(),
        }
    }
}
