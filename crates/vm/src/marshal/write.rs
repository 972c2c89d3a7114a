//! Writing.

use std::collections::hash_map::Entry;

use krait_bytecode::marshal::{MAX_DEPTH, tag, write_long, write_sized, write_str, write_tuple_header, write_u32};
use krait_numeric::ByteOrder;
use krait_object::prelude::*;
use krait_object::runtime::thread;
use krait_object::types::complex::Complex;
use krait_object::types::set::{FrozenSet, Set};
use krait_object::types::slice::Slice;
use rustc_hash::FxHashMap;

use crate::objects::code::Code;

pub fn dumps(object: &Object, version: i32, allow_code: bool) -> PyResult<Vec<u8>> {
    let mut writer = Writer { out: Vec::new(), written: FxHashMap::default(), depth: 0, version, allow_code };
    writer.object(object)?;
    Ok(writer.out)
}

struct Writer {
    out: Vec<u8>,
    /// The number of each object that may come up again, by its address, which owning it keeps unique.
    written: FxHashMap<usize, (u32, Obj)>,
    depth: usize,
    version: i32,
    allow_code: bool,
}

#[cold]
fn unmarshallable() -> Raised {
    error!(ValueError, "unmarshallable object")
}

fn size(len: usize) -> PyResult<u32> {
    i32::try_from(len).map(|len| len as u32).map_err(|_| unmarshallable())
}

impl Writer {
    fn object(&mut self, object: &Object) -> PyResult<()> {
        let singletons: [(&Object, u8); 5] = [
            (none(), tag::NONE),
            (Bool::of(true), tag::TRUE),
            (Bool::of(false), tag::FALSE),
            (ellipsis(), tag::ELLIPSIS),
            (&exc::StopIteration, tag::STOP_ITERATION),
        ];
        if let Some((_, kind)) = singletons.iter().find(|(singleton, _)| singleton.is(object)) {
            self.out.push(*kind);
            return Ok(());
        }
        let may_recur =
            self.version >= 3 && (object.reference_count() > 1 || object.downcast().is_some_and(Str::is_interned));
        if may_recur {
            let next = size(self.written.len())?;
            match self.written.entry(object.id()) {
                Entry::Vacant(entry) => _ = entry.insert((next, object.to_obj())),
                Entry::Occupied(entry) => {
                    self.out.push(tag::REF);
                    write_u32(&mut self.out, entry.get().0);
                    return Ok(());
                }
            }
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH || thread::stack_is_exhausted() {
            raise!(ValueError, "object too deeply nested to marshal");
        }
        let start = self.out.len();
        if !self.scalar(object)? {
            self.container(object)?;
        }
        self.out[start] |= if may_recur { tag::FLAG_REF } else { 0 };
        self.depth -= 1;
        Ok(())
    }

    fn floats(&mut self, [binary, textual]: [u8; 2], values: &[f64]) -> PyResult<()> {
        self.out.push(if self.version > 1 { binary } else { textual });
        for value in values {
            if self.version > 1 {
                self.out.extend(value.to_le_bytes());
            } else {
                let text = Float::new(*value).format(name!(".17g"))?.to_string();
                self.out.push(text.len() as u8);
                self.out.extend(text.bytes());
            }
        }
        Ok(())
    }

    /// False if the object is not one.
    fn scalar(&mut self, object: &Object) -> PyResult<bool> {
        if let Some(text) = object.downcast_exact::<Str>() {
            let data = text.to_surrogate_utf8();
            size(data.len())?;
            if self.version >= 4 {
                write_str(&mut self.out, &data, text.is_interned(), 0);
            } else {
                self.out.push(if self.version == 3 && text.is_interned() { tag::INTERNED } else { tag::UNICODE });
                write_sized(&mut self.out, &data);
            }
        } else if let Some(small) = object.downcast_exact().and_then(Int::to_primitive::<i32>) {
            self.out.push(tag::INT);
            write_u32(&mut self.out, small as u32);
        } else if let Some(int) = object.downcast_exact::<Int>() {
            let mut magnitude = vec![0; int.view().abs().byte_length(false)];
            int.view().abs().to_bytes_wrapping(&mut magnitude, ByteOrder::Little);
            self.out.push(tag::LONG);
            write_long(&mut self.out, int.is_negative(), &magnitude);
        } else if let Some(float) = object.downcast_exact::<Float>() {
            self.floats([tag::FLOAT, tag::TEXT_FLOAT], &[float.value()])?;
        } else if let Some(complex) = object.downcast_exact::<Complex>() {
            self.floats([tag::COMPLEX, tag::TEXT_COMPLEX], &[complex.value().real, complex.value().imag])?;
        } else if object.has_buffer() {
            let data = object.buffer().ignoring_errors().ok_or_else(unmarshallable)?;
            size(data.len())?;
            self.out.push(tag::BYTES);
            write_sized(&mut self.out, &data);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn all(&mut self, objects: &[&Object]) -> PyResult<()> {
        objects.iter().try_for_each(|object| self.object(object))
    }

    fn sequence(&mut self, kind: u8, items: &[&Object]) -> PyResult<()> {
        let len = size(items.len())?;
        if kind == tag::TUPLE && self.version >= 4 {
            write_tuple_header(&mut self.out, items.len(), 0);
        } else {
            self.out.push(kind);
            write_u32(&mut self.out, len);
        }
        self.all(items)
    }

    fn container(&mut self, object: &Object) -> PyResult<()> {
        if let Some(tuple) = object.downcast_exact::<Tuple>() {
            self.sequence(tag::TUPLE, tuple.as_slice())
        } else if let Some(list) = object.downcast_exact::<List>() {
            self.sequence(tag::LIST, list.snapshot()?.as_slice())
        } else if let Some(dict) = object.downcast_exact::<Dict>() {
            self.out.push(tag::DICT);
            dict.iter().try_for_each(|(key, value)| self.all(&[&key, &value]))?;
            self.out.push(tag::NULL);
            Ok(())
        } else if object.is_exactly::<Set>() || object.is_exactly::<FrozenSet>() {
            // In the order of their own encodings, so that the output does not depend on hashes.
            let elements = object.to_tuple()?;
            let encoded = elements.iter().map(|element| Ok((dumps(element, self.version, self.allow_code)?, element)));
            let mut sorted = encoded.collect::<PyResult<Vec<_>>>()?;
            sorted.sort_by(|left, right| left.0.cmp(&right.0));
            let sorted: Vec<&Object> = sorted.into_iter().map(|(_, element)| element).collect();
            self.sequence(if object.is_exactly::<Set>() { tag::SET } else { tag::FROZENSET }, &sorted)
        } else if let Some(slice) = object.downcast::<Slice>().filter(|_| self.version >= 5) {
            self.out.push(tag::SLICE);
            self.all(&[&slice.start, &slice.stop, &slice.step])
        } else {
            self.code(object.downcast().ok_or_else(unmarshallable)?)
        }
    }

    fn code(&mut self, code: &Code) -> PyResult<()> {
        if !self.allow_code {
            raise!(ValueError, "marshalling code objects is disallowed");
        }
        self.out.push(tag::CODE);
        for number in [code.arg_count, code.positional_only_count, code.keyword_only_count, code.stack_size, code.flags]
        {
            write_u32(&mut self.out, number);
        }
        self.all(&[&code.bytecode, &code.constants, &code.names, &code.variable_names, &code.variable_kinds])?;
        self.all(&[&code.filename.get(), &code.name, &code.qualified_name])?;
        write_u32(&mut self.out, code.first_line as u32);
        self.all(&[&code.location_table, &code.exception_table])
    }
}
