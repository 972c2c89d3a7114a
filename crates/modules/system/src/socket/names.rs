//! Looking up hosts, services and interfaces, and converting addresses and byte orders.

use krait_object::prelude::*;
use libc::{AF_INET, AF_INET6, AF_UNSPEC};

use super::address::{self, HostName, spell};
use crate::arguments::Unsigned;
use crate::call::{ErrorClass, audit, last_error, os_error, succeed};
use crate::path::{self, OsText};
use crate::sys::resolver::{self, Endpoint, Host};
use crate::sys::sockets::Address;
use crate::sys::{self, until_nul};

pub static HOST_ERROR: ErrorClass = ErrorClass::new("socket.herror", exc::OSError);
pub static ADDRESS_ERROR: ErrorClass = ErrorClass::new("socket.gaierror", exc::OSError);

/// Make a blocking call whose error is an `EAI_` code.
fn resolving<T: Send>(call: impl FnOnce() -> Result<T, i32> + Send) -> PyResult<T> {
    without_gil(|| call().map_err(|code| (code, sys::errno()))).map_err(|(code, errno)| match code {
        libc::EAI_SYSTEM => os_error(errno, None),
        _ => ADDRESS_ERROR.raise(&[&code.into_py(), &Str::from_os(&resolver::describe_address_error(code))]),
    })
}

pub fn endpoints(
    host: Option<&OsText>,
    service: Option<&OsText>,
    socket: [i32; 3],
    flags: i32,
) -> PyResult<Vec<Endpoint>> {
    resolving(|| resolver::endpoints(host.map(OsText::text), service.map(OsText::text), socket, flags))
}

/// Make a blocking look-up, and give the host's name, aliases and addresses.
fn describe_host(find: impl FnOnce() -> Result<Host, i32> + Send) -> PyResult<Obj> {
    let host = without_gil(find)
        .map_err(|code| HOST_ERROR.raise(&[&code.into_py(), &Str::from_os(&resolver::describe_host_error(code))]))?;
    let aliases = List::collect(host.aliases.iter().map(|alias| Str::from_os(alias)));
    let addresses = List::collect(host.packed_addresses.iter().map(|packed| spell(packed)));
    Ok((Str::from_os(&host.name), aliases, addresses).into_py())
}

fn optional_text(text: Option<&str>) -> PyResult<Option<OsText>> {
    text.map(OsText::new).transpose()
}

#[pyfunctions]
impl Functions {
    /// List the ways to reach a service, each as (family, type, proto, canonname, sockaddr).
    #[sig(host, port, family = 0, r#type = 0, proto = 0, flags = 0)]
    fn getaddrinfo(host: &Object, port: &Object, family: i32, r#type: i32, proto: i32, flags: i32) -> PyResult<Obj> {
        let name = match host.downcast::<Str>() {
            Some(text) => Some(OsText::new(text.encode("idna", "strict")?.as_slice())?),
            None if host.is_a::<Bytes>() => Some(host.extract()?),
            None if host.is_none() => None,
            None => raise!(TypeError, "getaddrinfo() argument 1 must be string or None"),
        };
        let service = match port.downcast::<Str>() {
            Some(text) => Some(OsText::new(text.as_utf8()?)?),
            None if port.has_index() => Some(OsText::new(port.to_index()?.to_exact().str()?.as_utf8()?)?),
            None if port.is_a::<Bytes>() => Some(port.extract()?),
            None if port.is_none() => None,
            None => raise!(OSError, "Int or String expected"),
        };
        audit("socket.getaddrinfo", (host, port, family, r#type, proto))?;
        let found = endpoints(name.as_ref(), service.as_ref(), [family, r#type, proto], flags)?;
        let describe = |Endpoint { socket: [family, kind, protocol], canonical_name, address }| {
            (family, kind, protocol, Str::from_os(&canonical_name), address)
        };
        Ok(List::collect(found.into_iter().map(describe)).into_obj())
    }

    /// Give the host and the service that a socket address stands for.
    fn getnameinfo(sockaddr: &Object, flags: i32) -> PyResult<(Ref<Str>, Ref<Str>)> {
        let Some(parts) = sockaddr.downcast::<Tuple>() else {
            raise!(TypeError, "getnameinfo() argument 1 must be a tuple");
        };
        let (host, port) = match parts.as_slice() {
            [host, port, ..] if parts.len() <= 4 => (OsText::new(host.extract::<&str>()?)?, port.extract::<i32>()?),
            _ => raise!(TypeError, "getnameinfo(): illegal sockaddr argument"),
        };
        let (flow_label, scope) = (address::flow_label(parts.get(2), "getnameinfo")?, address::scope(parts.get(3))?);
        audit("socket.getnameinfo", (sockaddr,))?;
        let service = OsText::new(port.to_string())?;
        let found = endpoints(Some(&host), Some(&service), [AF_UNSPEC, libc::SOCK_DGRAM, 0], libc::AI_NUMERICHOST)?;
        let Ok([Endpoint { mut address, .. }]) = <[Endpoint; 1]>::try_from(found) else {
            raise!(OSError, "sockaddr resolved to multiple addresses");
        };
        if address.family() == Some(AF_INET6) {
            address =
                Address::new(AF_INET6, &[&address.field::<2>(2), &flow_label, &address::packed(&address), &scope]);
        } else if parts.len() != 2 {
            raise!(OSError, "IPv4 sockaddr must be 2 tuple");
        }
        let [host, service] = resolving(|| resolver::names(&address, flags))?;
        Ok((Str::from_os(&host), Str::from_os(&service)))
    }

    /// Give a host's IPv4 address.
    fn gethostbyname(host: &Object) -> PyResult<String> {
        let name: HostName = host.extract()?;
        audit("socket.gethostbyname", (host,))?;
        Ok(spell(&name.resolve(AF_INET)?))
    }

    /// Give a host's true name, its aliases and its IPv4 addresses.
    fn gethostbyname_ex(host: &Object) -> PyResult<Obj> {
        let name: HostName = host.extract()?;
        audit("socket.gethostbyname", (host,))?;
        name.resolve(AF_INET)?;
        describe_host(|| resolver::host_by_name(name.0.text()))
    }

    /// Give the true name, the aliases and the addresses of the host at an address.
    fn gethostbyaddr(host: &Object) -> PyResult<Obj> {
        let name: HostName = host.extract()?;
        audit("socket.gethostbyaddr", (host,))?;
        let packed = name.resolve(AF_UNSPEC)?;
        describe_host(|| resolver::host_by_address(if packed.len() == 4 { AF_INET } else { AF_INET6 }, &packed))
    }

    /// Give this machine's name.
    fn gethostname() -> PyResult<Ref<Str>> {
        audit("socket.gethostname", ())?;
        let mut name = [0; 1024];
        succeed(resolver::host_name(&mut name))?;
        Ok(Str::from_os(until_nul(&name)))
    }

    /// Rename this machine.
    fn sethostname(name: &Object) -> PyResult<()> {
        let encoded = path::encode(&*path::fspath(name)?)?;
        audit("socket.sethostname", (name,))?;
        succeed(resolver::set_host_name(&encoded))
    }

    /// Give a service's port.
    fn getservbyname(servicename: &str, protocolname: Option<&str>) -> PyResult<u16> {
        let (name, protocol) = (OsText::new(servicename)?, optional_text(protocolname)?);
        audit("socket.getservbyname", (servicename, protocolname))?;
        resolver::service_port(name.text(), protocol.as_ref().map(OsText::text))
            .ok_or_else(|| error!(OSError, "service/proto not found"))
    }

    /// Give the name of the service at a port.
    fn getservbyport(port: i32, protocolname: Option<&str>) -> PyResult<Ref<Str>> {
        let Ok(port) = u16::try_from(port) else { raise!(OverflowError, "getservbyport: port must be 0-65535.") };
        audit("socket.getservbyport", (port, protocolname))?;
        match resolver::service_name(port, optional_text(protocolname)?.as_ref().map(OsText::text)) {
            Some(name) => Ok(Str::from_os(&name)),
            None => raise!(OSError, "port/proto not found"),
        }
    }

    /// Give a protocol's number.
    fn getprotobyname(name: &str) -> PyResult<i32> {
        resolver::protocol_number(OsText::new(name)?.text()).ok_or_else(|| error!(OSError, "protocol not found"))
    }

    /// List each network interface's index and name.
    fn if_nameindex() -> PyResult<Ref<List>> {
        let interfaces = resolver::interfaces().ok_or_else(last_error)?;
        Ok(List::collect(interfaces.iter().map(|(index, name)| (*index, Str::from_os(name)))))
    }

    /// Give a network interface's index.
    fn if_nametoindex(oname: OsText) -> PyResult<u32> {
        Some(resolver::if_nametoindex(oname.text())).filter(|&index| index != 0).ok_or_else(last_error)
    }

    /// Give a network interface's name.
    fn if_indextoname(if_index: Unsigned<u32>) -> PyResult<Ref<Str>> {
        Ok(Str::from_os(&resolver::interface_name(if_index.0).ok_or_else(last_error)?))
    }

    /// Pack an IPv4 address in any of the traditional notations.
    fn inet_aton(ip_addr: &str) -> PyResult<Ref<Bytes>> {
        let mut packed = 0;
        if resolver::inet_aton(OsText::new(ip_addr)?.text(), &mut packed) == 0 {
            raise!(OSError, "illegal IP address string passed to inet_aton");
        }
        Ok(Bytes::new(&packed.to_ne_bytes()))
    }

    /// Spell out a packed IPv4 address.
    fn inet_ntoa(packed_ip: Buffer) -> PyResult<String> {
        if packed_ip.len() != 4 {
            raise!(OSError, "packed IP wrong length");
        }
        Ok(spell(&packed_ip))
    }

    /// Pack an address in its family's standard notation.
    fn inet_pton(af: i32, ip: &str) -> PyResult<Ref<Bytes>> {
        if af != AF_INET && af != AF_INET6 {
            return Err(os_error(libc::EAFNOSUPPORT, None));
        }
        match resolver::pack(af, OsText::new(ip)?.text()) {
            Some(packed) => Ok(Bytes::new(&packed)),
            None => raise!(OSError, "illegal IP address string passed to inet_pton"),
        }
    }

    /// Spell out a packed address in its family's standard notation.
    fn inet_ntop(af: i32, packed_ip: Buffer) -> PyResult<String> {
        match (af, packed_ip.len()) {
            (AF_INET, 4) | (AF_INET6, 16) => Ok(spell(&packed_ip)),
            (AF_INET | AF_INET6, _) => raise!(ValueError, "invalid length of packed IP address string"),
            _ => raise!(ValueError, "unknown address family {af}"),
        }
    }

    /// Put 16 bits in the network's byte order.
    fn htons(integer: Unsigned<u16>) -> u16 {
        integer.0.to_be()
    }

    /// Put 32 bits in the network's byte order.
    fn htonl(integer: Unsigned<u32>) -> u32 {
        integer.0.to_be()
    }

    /// Put 16 bits from the network in this machine's byte order.
    fn ntohs(integer: Unsigned<u16>) -> u16 {
        u16::from_be(integer.0)
    }

    /// Put 32 bits from the network in this machine's byte order.
    fn ntohl(integer: Unsigned<u32>) -> u32 {
        u32::from_be(integer.0)
    }
}
