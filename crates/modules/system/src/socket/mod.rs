//! `_socket`: IPv4, IPv6 and Unix sockets, and the resolver.

mod address;
mod constants;
mod endpoint;
mod messages;
mod names;
mod transfer;

use krait_object::prelude::*;

use self::endpoint::Socket;

pub const MODULE: NativeModule = NativeModule { name: "_socket", doc: "The system's sockets and resolver.", init };

fn init(module: &Module) -> PyResult<()> {
    for functions in [endpoint::Functions::FUNCTIONS, messages::Functions::FUNCTIONS, names::Functions::FUNCTIONS] {
        module.add_functions(functions)?;
    }
    module.add_class::<Socket>()?;
    module.add("SocketType", module.getattr(name!("socket"))?)?;
    module.add("error", exc::OSError)?;
    module.add("timeout", exc::TimeoutError)?;
    module.add("herror", names::HOST_ERROR.get()?)?;
    module.add("gaierror", names::ADDRESS_ERROR.get()?)?;
    module.add("has_ipv6", true)?;
    crate::constants::add(module, constants::ALL)
}
