//! Reading.

use krait_bytecode::marshal::{DIGIT_BITS, MAX_DEPTH, tag};
use krait_object::prelude::*;
use krait_object::runtime::thread;
use krait_object::types::complex::Complex;
use krait_object::types::set::{FrozenSet, Set};
use krait_object::types::slice::Slice;

use crate::objects::code::CodeParts;

trait Source {
    /// The next `count` bytes, or fewer at the end.
    fn take(&mut self, count: usize) -> PyResult<&[u8]>;

    /// No more than this many bytes are left.
    fn most_left(&self) -> usize;
}

impl Source for &[u8] {
    #[inline(always)]
    fn take(&mut self, count: usize) -> PyResult<&[u8]> {
        Ok(self.split_off(..count).unwrap_or_default())
    }

    fn most_left(&self) -> usize {
        self.len()
    }
}

/// A file is read only as far as the value goes.
struct File<'a> {
    file: &'a Object,
    last: Ref<Bytes>,
}

impl Source for File<'_> {
    fn take(&mut self, count: usize) -> PyResult<&[u8]> {
        let data = self.file.call_method(name!("read"), &[&count.into_py()])?.downcast_into();
        self.last =
            data.map_err(|other| error!(TypeError, "file.read() returned not bytes but {}", other.type_name()))?;
        if self.last.len() > count {
            raise!(ValueError, "read() returned too much data: {count} bytes requested, {} returned", self.last.len());
        }
        Ok(self.last.as_slice())
    }

    fn most_left(&self) -> usize {
        usize::MAX
    }
}

pub fn loads(data: &[u8], allow_code: bool) -> PyResult<Obj> {
    Reader { source: data, references: Vec::new(), depth: 0, allow_code }.object("object")
}

pub fn load(file: &Object, allow_code: bool) -> PyResult<Obj> {
    let mut source = File { file, last: Bytes::new(&[]) };
    source.take(0)?;
    Reader { source, references: Vec::new(), depth: 0, allow_code }.object("object")
}

struct Reader<S> {
    source: S,
    /// Empty while an immutable value is still being read.
    references: Vec<Option<Obj>>,
    depth: usize,
    allow_code: bool,
}

#[cold]
fn bad(problem: &str) -> Raised {
    error!(ValueError, "bad marshal data ({problem})")
}

impl<S: Source> Reader<S> {
    #[inline(always)]
    fn bytes(&mut self, count: usize) -> PyResult<&[u8]> {
        Some(self.source.take(count)?)
            .filter(|data| data.len() == count)
            .ok_or_else(|| error!(EOFError, "marshal data too short"))
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> PyResult<[u8; N]> {
        Ok(self.bytes(N)?.try_into().unwrap_or([0; N]))
    }

    #[inline(always)]
    fn byte(&mut self) -> PyResult<u8> {
        self.source.take(1)?.first().copied().ok_or_else(|| error!(EOFError, "EOF read where object expected"))
    }

    fn int(&mut self) -> PyResult<i32> {
        self.array().map(i32::from_le_bytes)
    }

    fn count(&mut self, kind: &str) -> PyResult<usize> {
        usize::try_from(self.int()?).map_err(|_| bad(&format!("{kind} size out of range")))
    }

    fn float(&mut self, is_binary: bool) -> PyResult<f64> {
        if is_binary {
            return self.array().map(f64::from_le_bytes);
        }
        let len = self.byte()?.into();
        Float::BUILTIN.call(&[&Str::from_units(self.bytes(len)?)])?.to_f64()
    }

    fn long(&mut self) -> PyResult<Ref<Int>> {
        let count = self.int()?;
        let data = self.bytes(count.unsigned_abs() as usize * 2)?;
        let halves: Vec<u32> = data.chunks_exact(2).map(|half| u16::from_le_bytes([half[0], half[1]]).into()).collect();
        if halves.iter().any(|half| half >> DIGIT_BITS != 0) {
            return Err(bad("digit out of range in long"));
        }
        if halves.last() == Some(&0) {
            return Err(bad("unnormalized long data"));
        }
        let digits: Vec<u32> =
            halves.chunks(2).map(|pair| pair[0] | pair.get(1).map_or(0, |high| high << DIGIT_BITS)).collect();
        Int::from_view(krait_numeric::IntRef { negative: count < 0, digits: &digits })
    }

    fn text(&mut self, kind: u8) -> PyResult<Ref<Str>> {
        let len = if matches!(kind, tag::SHORT_ASCII | tag::SHORT_ASCII_INTERNED) {
            self.byte()?.into()
        } else {
            self.count("string")?
        };
        let data = self.bytes(len)?;
        Ok(match kind {
            tag::UNICODE => Str::from_surrogate_utf8(data)?,
            tag::INTERNED => Str::from_surrogate_utf8(data)?.intern(),
            tag::ASCII | tag::SHORT_ASCII => Str::from_units(data),
            _ => std::str::from_utf8(data).map_or_else(|_| Str::from_units(data), Str::interned),
        })
    }

    fn tuple(&mut self, len: usize, kind: &str) -> PyResult<Ref<Tuple>> {
        // Each item takes at least a byte, so a length past the end fails there, before it can use much memory.
        Tuple::build(len.min(self.source.most_left().saturating_add(1)), |_| self.object(kind))
    }

    fn field<T: PyClass>(&mut self) -> PyResult<Ref<T>> {
        self.object("object")?.downcast_into().map_err(|_| error!(SystemError, "bad argument to internal function"))
    }

    fn code(&mut self) -> PyResult<Obj> {
        if !self.allow_code {
            raise!(ValueError, "unmarshalling code objects is disallowed");
        }
        let parts = CodeParts {
            arg_count: self.int()? as u32,
            positional_only_count: self.int()? as u32,
            keyword_only_count: self.int()? as u32,
            stack_size: self.int()? as u32,
            flags: self.int()? as u32,
            bytecode: self.field()?,
            constants: self.field()?,
            names: self.field()?,
            variable_names: self.field()?,
            variable_kinds: self.field()?,
            filename: self.field()?,
            name: self.field()?,
            qualified_name: self.field()?,
            first_line: self.int()?,
            location_table: self.field()?,
            exception_table: self.field()?,
        };
        parts.build().map(Ref::into_obj)
    }

    /// A value inside a `container`, where the null marker does not belong.
    #[inline]
    fn object(&mut self, container: &str) -> PyResult<Obj> {
        self.optional()?.ok_or_else(|| error!(TypeError, "NULL object in marshal data for {container}"))
    }

    fn optional(&mut self) -> PyResult<Option<Obj>> {
        let first = self.byte()?;
        let kind = first & !tag::FLAG_REF;
        let singleton: &Object = match kind {
            tag::NULL => return Ok(None),
            tag::NONE => none(),
            tag::TRUE | tag::FALSE => Bool::of(kind == tag::TRUE),
            tag::ELLIPSIS => ellipsis(),
            tag::STOP_ITERATION => exc::StopIteration.get(),
            tag::REF => {
                let index = self.int()? as usize;
                return self.references.get(index).cloned().flatten().map(Some).ok_or_else(|| bad("invalid reference"));
            }
            _ => return self.referable(kind, first & tag::FLAG_REF != 0).map(Some),
        };
        Ok(Some(singleton.to_obj()))
    }

    fn referable(&mut self, kind: u8, is_referred_to: bool) -> PyResult<Obj> {
        self.depth += 1;
        if self.depth > MAX_DEPTH || thread::stack_is_exhausted() {
            raise!(ValueError, "recursion limit exceeded");
        }
        let slot = is_referred_to.then(|| {
            self.references.push(None);
            self.references.len() - 1
        });
        let object = match kind {
            tag::INT => self.int()?.into_py(),
            tag::INT64 => i64::from_le_bytes(self.array()?).into_py(),
            tag::LONG => self.long()?.into_obj(),
            tag::FLOAT | tag::TEXT_FLOAT => self.float(kind == tag::FLOAT)?.into_py(),
            tag::COMPLEX | tag::TEXT_COMPLEX => {
                Complex::new(self.float(kind == tag::COMPLEX)?, self.float(kind == tag::COMPLEX)?).into_obj()
            }
            tag::BYTES => self.count("bytes object").and_then(|len| self.bytes(len))?.into_py(),
            tag::UNICODE
            | tag::INTERNED
            | tag::ASCII
            | tag::ASCII_INTERNED
            | tag::SHORT_ASCII
            | tag::SHORT_ASCII_INTERNED => self.text(kind)?.into_obj(),
            tag::SMALL_TUPLE => self.byte().and_then(|len| self.tuple(len.into(), "tuple"))?.into_obj(),
            tag::TUPLE => self.count("tuple").and_then(|len| self.tuple(len, "tuple"))?.into_obj(),
            tag::FROZENSET => {
                FrozenSet::from_iterable(&*self.count("set").and_then(|len| self.tuple(len, "set"))?)?.into_obj()
            }
            tag::SLICE => Slice::new(self.object("slice")?, self.object("slice")?, self.object("slice")?).into_obj(),
            tag::CODE => self.code()?,
            _ => self.mutable(kind, slot)?,
        };
        self.remember(slot, &object);
        self.depth -= 1;
        Ok(object)
    }

    #[inline(always)]
    fn remember(&mut self, slot: Option<usize>, object: &Object) {
        if let Some(slot) = slot {
            self.references[slot] = Some(object.to_obj());
        }
    }

    /// A container that may contain itself.
    fn mutable(&mut self, kind: u8, slot: Option<usize>) -> PyResult<Obj> {
        match kind {
            tag::LIST => {
                let list = List::new();
                self.remember(slot, &list);
                (0..self.count("list")?).try_for_each(|_| list.push(self.object("list")?)).map(|()| list.into_obj())
            }
            tag::SET => {
                let set = Set::new();
                self.remember(slot, &set);
                (0..self.count("set")?).try_for_each(|_| set.add(&*self.object("set")?)).map(|()| set.into_obj())
            }
            tag::DICT => {
                let dict = Dict::new();
                self.remember(slot, &dict);
                while let Some(key) = self.optional()? {
                    dict.set(&key, &*self.object("dict")?)?;
                }
                Ok(dict.into_obj())
            }
            _ => Err(bad("unknown type code")),
        }
    }
}
