//! `traceback`: the frames that an exception has passed through, outermost first.

use krait_object::prelude::*;

use crate::frame::Frame;
use crate::frame::object::FrameObject;

/// One step of an exception's way up the stack.
#[pyclass(name = "traceback", doc, gc, export = "PyTraceBack_Type")]
pub struct Traceback {
    pub next: Field<Traceback>,
    #[get("tb_frame")]
    pub frame: Ref<FrameObject>,
    /// In bytes.
    #[get("tb_lasti")]
    offset: i32,
    /// -1 to have it computed from the offset.
    line: i32,
}

impl Traceback {
    /// Record that `exception` has reached `frame`.
    pub fn add(exception: &BaseException, frame: &Frame) {
        let next = Field::new(exception.traceback.take().and_then(|next| next.downcast_into().ok()));
        let entry = TracebackFields { next, frame: frame.object(), offset: frame.position() as i32 * 2, line: -1 };
        exception.traceback.set(entry.alloc().into_obj());
    }

    pub fn line(&self) -> Option<i32> {
        let computed =
            || u32::try_from(self.offset).map_or(-1, |offset| self.frame.frame().code.location_at(offset / 2).line);
        Some(if self.line == -1 { computed() } else { self.line }).filter(|&line| line >= 0)
    }

    fn checked(next: &Object) -> Result<Option<Ref<Traceback>>, String> {
        if next.is_none() {
            Ok(None)
        } else {
            next.to_obj().downcast_into().map(Some).map_err(|other| other.type_name())
        }
    }
}

#[pymethods]
impl Traceback {
    #[sig(tb_next, tb_frame, tb_lasti, tb_lineno)]
    fn __new__(
        _class: &Type,
        next: &Object,
        frame: Ref<FrameObject>,
        offset: i32,
        line: i32,
    ) -> PyResult<Ref<Traceback>> {
        let next = Traceback::checked(next)
            .map_err(|found| error!(TypeError, "expected traceback object or None, got '{found}'"))?;
        Ok(TracebackFields { next: Field::new(next), frame, offset, line }.alloc())
    }

    fn __dir__(&self) -> Vec<&str> {
        vec!["tb_frame", "tb_next", "tb_lasti", "tb_lineno"]
    }

    #[getter]
    fn tb_lineno(&self) -> Option<i32> {
        self.line()
    }

    #[getter]
    fn tb_next(&self) -> Option<Ref<Traceback>> {
        self.next.get()
    }

    #[setter]
    fn set_tb_next(&self, next: Option<&Object>) -> PyResult<()> {
        let Some(next) = next else { raise!(TypeError, "can't delete tb_next attribute") };
        let next =
            Traceback::checked(next).map_err(|found| error!(TypeError, "expected traceback object, got '{found}'"))?;
        if std::iter::successors(next.clone(), |entry| entry.next.get()).any(|entry| entry.is(self)) {
            raise!(ValueError, "traceback loop detected");
        }
        self.next.set(next);
        Ok(())
    }
}
