//! The calls that a buffered stream makes on its raw stream, which keep track of that stream's position.

use krait_object::prelude::*;
use krait_object::runtime::error;
use krait_object::types::memoryview::MemoryView;

use super::Buffered;
use crate::base::call_retrying;
use crate::file::FileIo;

/// What a foreign `readinto` or `write` returned for a buffer of `size` bytes.
fn checked_count(count: &Object, size: usize, method: &str) -> PyResult<Option<usize>> {
    if count.is_none() {
        return Ok(None);
    }
    let count = count.to_isize(exc::ValueError);
    let count = count.map_err(|raised| raised.causing(|_| error!(OSError, "raw {method}() failed")))?;
    if count < 0 || count as usize > size {
        raise!(OSError, "raw {method}() returned invalid length {count} (should have been between 0 and {size})");
    }
    Ok(Some(count as usize))
}

pub(super) fn offset_of(position: &Object) -> PyResult<i64> {
    let offset = position.to_index()?.to_primitive();
    offset.ok_or_else(|| error!(ValueError, "cannot fit '{}' into an offset-sized integer", position.type_name()))
}

impl Buffered {
    fn advance(&self, count: Option<usize>) -> Option<usize> {
        self.raw_position
            .update(|position| position.map(|position| position.saturating_add(count.unwrap_or(0) as i64)));
        count
    }

    /// Read up to `size` bytes onto the end of `data`; `None` if that would block.
    pub(super) fn raw_read(&self, data: &mut Vec<u8>, size: usize) -> PyResult<Option<usize>> {
        let raw = self.attached()?;
        if let Some(file) = raw.downcast_exact::<FileIo>() {
            return Ok(self.advance(file.read_onto(data, size)?));
        }
        let array = ByteArray::build(size, |_| Ok(()))?;
        let room = array.store.pin();
        let count = call_retrying(&raw, name!("readinto"), &[&*MemoryView::of(&array)?])?;
        let count = checked_count(&count, size, "readinto")?;
        error::reserve(data, count.unwrap_or(0))?;
        data.extend_from_slice(&room[..count.unwrap_or(0)]);
        Ok(self.advance(count))
    }

    pub(super) fn raw_read_into(&self, buffer: &mut [u8]) -> PyResult<Option<usize>> {
        if let Some(file) = self.attached()?.downcast_exact::<FileIo>() {
            return Ok(self.advance(file.read_into(buffer)?));
        }
        let mut data = Vec::new();
        let count = self.raw_read(&mut data, buffer.len())?;
        buffer[..data.len()].copy_from_slice(&data);
        Ok(count)
    }

    pub(super) fn raw_write(&self, data: &[u8]) -> PyResult<Option<usize>> {
        let raw = self.attached()?;
        if let Some(file) = raw.downcast_exact::<FileIo>() {
            return Ok(self.advance(file.write_from(data)?));
        }
        let count = call_retrying(&raw, name!("write"), &[&*MemoryView::of(&Bytes::new(data))?])?;
        Ok(self.advance(checked_count(&count, data.len(), "write")?))
    }

    fn arrive_at(&self, position: i64) -> PyResult<i64> {
        if position < 0 {
            raise!(OSError, "Raw stream returned invalid position {position}");
        }
        self.raw_position.set(Some(position));
        Ok(position)
    }

    pub(super) fn raw_seek(&self, offset: i64, whence: i32) -> PyResult<i64> {
        let raw = self.attached()?;
        self.arrive_at(match raw.downcast_exact::<FileIo>() {
            Some(file) => file.seek(offset, whence)?,
            None => offset_of(&*raw.call_method(name!("seek"), &[&offset.into_py(), &whence.into_py()])?)?,
        })
    }

    pub(super) fn raw_tell(&self) -> PyResult<i64> {
        self.arrive_at(offset_of(&*self.attached()?.call_method(name!("tell"), &[])?)?)
    }
}
