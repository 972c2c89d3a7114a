//! `marshal`.

use krait_bytecode::marshal::VERSION;
use krait_object::prelude::*;
use krait_object::types::buffer::Buffer;
use krait_vm::marshal;

pub const MODULE: NativeModule = NativeModule {
    name: "marshal",
    doc: "Read and write values in the format of .pyc files.",
    init: |module| {
        module.add("version", VERSION)?;
        module.add_functions(Functions::FUNCTIONS)
    },
};

#[pyfunctions]
impl Functions {
    /// Give the bytes that stand for a value.
    #[sig(value, version = VERSION as i32, /, *, allow_code = True)]
    fn dumps(value: &Object, version: i32, allow_code: bool) -> PyResult<Ref<Bytes>> {
        marshal::dumps(value, version, allow_code).map(|data| Bytes::new(&data))
    }

    /// Write a value to a binary file.
    #[sig(value, file, version = VERSION as i32, /, *, allow_code = True)]
    fn dump(value: &Object, file: &Object, version: i32, allow_code: bool) -> PyResult<Obj> {
        file.call_method(name!("write"), &[&*Functions::dumps(value, version, allow_code)?])
    }

    /// Read the first value in some bytes.
    #[sig(bytes, /, *, allow_code = True)]
    fn loads(data: Buffer, allow_code: bool) -> PyResult<Obj> {
        marshal::loads(&data, allow_code)
    }

    /// Read one value from a binary file.
    #[sig(file, /, *, allow_code = True)]
    fn load(file: &Object, allow_code: bool) -> PyResult<Obj> {
        marshal::load(file, allow_code)
    }
}
