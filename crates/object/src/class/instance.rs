//! Where an instance keeps its own attributes.
//!
//! A plain class has a [`Shape`], which numbers the attribute names that its instances have used, and each instance
//! has [`InlineValues`] right after its header. Its `__dict__` is made on demand as a view of those values. When the
//! values cannot follow (a key that is no string, no room left, a new `__class__`), they move into the dictionary for
//! good. Every other type keeps an ordinary dictionary.

use std::cell::Cell;

use super::{Type, flags};
use crate::heap::lifecycle::MANAGED_DICT_OFFSET;
use crate::native::{self, GetSetDef};
use crate::{Dict, Field, Obj, Object, PyClass, PyResult, Ref, Str, Trace, Visitor};

const MOST_INLINE: usize = 96;
/// Room for names not seen yet, given to a class's first instance and halved for each one after.
const FIRST_SLACK: usize = 24;

/// The attribute names of a class's instances. A name's position never changes.
#[derive(Default)]
pub(crate) struct Shape {
    names: Field<Dict>,
    instances: Cell<u32>,
}

impl Type {
    fn shape_names(&self) -> &Dict {
        let names = &self.details().shape.names;
        // SAFETY: once set, it stays until the type is freed.
        unsafe { names.peek() }.unwrap_or_else(|| {
            names.set(Dict::untracked());
            self.shape_names()
        })
    }

    /// The position of `name` among this class's inline values.
    #[inline]
    pub fn inline_position(&self, name: &Str) -> Option<usize> {
        self.shape_names().position_of_str(name)
    }

    pub(crate) fn inline_name(&self, position: usize) -> Option<Obj> {
        self.shape_names().entry_at(&mut { position }).map(|(name, _)| name)
    }

    /// As `inline_position`, adding the name if there is room.
    pub(crate) fn claim_inline_position(&self, name: &Str) -> PyResult<Option<usize>> {
        let names = self.shape_names();
        let known = names.position_of_str(name);
        if known.is_some() || names.len() >= MOST_INLINE {
            return Ok(known);
        }
        // Caches of a class attribute rely on no instance having one of that name.
        if self.lookup(name).is_some() {
            self.modified();
        }
        names.set(&name.to_ref().intern(), crate::none())?;
        Ok(names.position_of_str(name))
    }
}

/// How many inline values the next instance gets, if its class has them.
#[inline]
pub fn inline_capacity_for_new(class: &Type) -> Option<usize> {
    if !class.has_flag(flags::INLINE_VALUES) {
        return None;
    }
    let instances = &class.details().shape.instances;
    let slack = FIRST_SLACK >> instances.get();
    instances.update(|count| count + u32::from(slack > 0));
    let wanted = (class.shape_names().len() + slack).clamp(1, MOST_INLINE);
    // The allocator rounds sizes up, which may leave room for one more.
    let fits_another = InlineValues::size(wanted + 1) <= InlineValues::size(wanted).next_multiple_of(16);
    Some(wanted + usize::from(fits_another))
}

/// The head of an instance's attribute values, which follow it; then come their positions in order of insertion.
#[repr(C, align(8))]
pub struct InlineValues {
    /// Zero once the values have moved to a dictionary, so that one comparison guards every access.
    capacity: Cell<u8>,
    count: Cell<u8>,
}

impl InlineValues {
    /// From the object's header.
    pub const CAPACITY_OFFSET: usize = size_of::<Object>();
    pub const COUNT_OFFSET: usize = Self::CAPACITY_OFFSET + 1;
    pub const VALUES_OFFSET: usize = Self::CAPACITY_OFFSET + size_of::<InlineValues>();

    pub(crate) fn size(capacity: usize) -> usize {
        size_of::<InlineValues>() + capacity * (size_of::<Field>() + 1)
    }

    /// # Safety
    /// The object's type must have the flag `INLINE_VALUES`.
    #[inline(always)]
    pub unsafe fn of(object: &Object) -> &InlineValues {
        // SAFETY: the caller's promise.
        unsafe { object.at_offset(Self::CAPACITY_OFFSET as isize) }
    }

    /// # Safety
    /// `size(capacity)` zeroed bytes must start here.
    pub(crate) unsafe fn start(&self, capacity: usize) {
        self.capacity.set(capacity as u8);
    }

    #[inline(always)]
    pub fn is_in_use(&self) -> bool {
        self.capacity.get() != 0
    }

    #[inline(always)]
    pub fn values(&self) -> &[Field] {
        // SAFETY: promised to `start`.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).add(1).cast(), self.capacity.get().into()) }
    }

    /// The positions of the values that are set, oldest first.
    #[inline(always)]
    pub(crate) fn order(&self) -> &[Cell<u8>] {
        // SAFETY: promised to `start`; the count is at most the capacity.
        unsafe { std::slice::from_raw_parts(self.values().as_ptr_range().end.cast(), self.count.get().into()) }
    }

    /// # Safety
    /// The value at `position` must exist and be empty, and any view of the values must be told of it.
    #[inline(always)]
    pub unsafe fn insert(&self, position: usize, value: Obj) {
        let count = self.count.get();
        self.count.set(count + 1);
        // SAFETY: an empty value means that the count was below the capacity.
        unsafe {
            self.order().get_unchecked(usize::from(count)).set(position as u8);
            std::mem::forget(self.values().get_unchecked(position).replace(value));
        }
    }

    fn remove(&self, position: usize) -> Option<Obj> {
        let value = self.values().get(position)?.take()?;
        let order = self.order();
        let later = order.iter().position(|entry| usize::from(entry.get()) == position)?;
        order[later..].windows(2).for_each(|pair| pair[0].set(pair[1].get()));
        self.count.update(|count| count - 1);
        Some(value)
    }

    /// Stop using the values, passing each to `receive` with its position, oldest first.
    #[inline]
    pub(crate) fn retire(&self, mut receive: impl FnMut(usize, Obj)) {
        let (values, order) = (self.values(), self.order());
        self.capacity.set(0);
        self.count.set(0);
        for position in order.iter().map(|entry| usize::from(entry.get())) {
            values[position].take().into_iter().for_each(|value| receive(position, value));
        }
    }
}

impl Object {
    /// The inline values, if the object has them and they are in use.
    #[inline(always)]
    pub fn inline_values(&self) -> Option<&InlineValues> {
        // SAFETY: just checked.
        let values = self.class().has_flag(flags::INLINE_VALUES).then(|| unsafe { InlineValues::of(self) });
        values.filter(|values| values.is_in_use())
    }

    /// Where the instance dictionary goes, if the type gives it one.
    #[inline(always)]
    pub fn dict_field(&self) -> Option<&Field<Dict>> {
        // SAFETY: the type says that the field is there.
        self.class().dict_field_offset().map(|offset| unsafe { self.at_offset(offset) })
    }

    /// The instance dictionary, made now if need be; `None` if the type has none.
    pub fn instance_dict(&self) -> Option<Ref<Dict>> {
        let make = || if self.inline_values().is_some() { Dict::view_of(self) } else { Dict::new() };
        Some(self.dict_field()?.get_or_init(make))
    }

    /// Replace the instance dictionary, or delete it.
    pub fn set_instance_dict(&self, dict: Option<&Object>) -> PyResult<()> {
        let Some(field) = self.dict_field() else { raise!(AttributeError, "This object has no __dict__") };
        let dict = match dict.map(|dict| dict.downcast::<Dict>().ok_or(dict)) {
            Some(Err(other)) => {
                raise!(TypeError, "__dict__ must be set to a dictionary, not a '{}'", other.type_name())
            }
            Some(Ok(dict)) => Some(dict.to_ref()),
            None => None,
        };
        self.move_attributes_to_dict();
        field.set(dict);
        Ok(())
    }

    pub(crate) fn move_attributes_to_dict(&self) {
        if self.inline_values().is_some() {
            self.instance_dict().inspect(|dict| dict.unshare());
        }
    }

    /// The instance's own attribute, whatever its class says.
    #[inline]
    pub fn own_attribute(&self, name: &Str) -> PyResult<Option<Obj>> {
        match self.inline_values() {
            Some(inline) if name.is_exactly::<Str>() => {
                Ok(self.class().inline_position(name).and_then(|position| inline.values().get(position)?.get()))
            }
            Some(_) => self.instance_dict().map_or(Ok(None), |dict| dict.get(name)),
            None => self.dict_field().and_then(Field::get).map_or(Ok(None), |dict| dict.get(name)),
        }
    }

    /// Set or delete the instance's own attribute; false if there is no dictionary, or nothing to delete.
    pub fn set_own_attribute(&self, name: &Str, value: Option<&Object>) -> PyResult<bool> {
        match value {
            Some(value) if self.store_inline(name, value)? => Ok(true),
            Some(value) => self.instance_dict().map_or(Ok(false), |dict| dict.set(name, value).map(|()| true)),
            None => match self.inline_values().filter(|_| name.is_exactly::<Str>()) {
                Some(inline) => {
                    let removed = self.class().inline_position(name).and_then(|position| inline.remove(position));
                    self.update_view(inline);
                    Ok(removed.is_some())
                }
                None => self.instance_dict().map_or(Ok(false), |dict| Ok(dict.remove(name)?.is_some())),
            },
        }
    }

    /// Store an attribute among the inline values; false if it cannot go there.
    pub(crate) fn store_inline(&self, name: &Str, value: &Object) -> PyResult<bool> {
        if self.inline_values().is_none() || !name.is_exactly::<Str>() {
            return Ok(false);
        }
        let position = self.class().to_ref().claim_inline_position(name)?;
        let (Some(inline), Some(position)) = (self.inline_values(), position) else { return Ok(false) };
        match inline.values().get(position) {
            None => return Ok(false),
            Some(field) if field.is_set() => field.set(value.to_obj()),
            Some(_) => {
                // SAFETY: it exists and is empty, and the view is told next.
                unsafe { inline.insert(position, value.to_obj()) };
                self.update_view(inline);
            }
        }
        Ok(true)
    }

    fn update_view(&self, inline: &InlineValues) {
        self.dict_field().and_then(Field::get).inspect(|view| view.set_shared_len(inline.order().len()));
    }

    /// Visit the attributes. A view of the inline values answers for them.
    #[inline]
    pub(super) fn trace_attributes(&self, dict: &Field<Dict>, visitor: &mut Visitor) {
        match self.inline_values() {
            Some(inline) if !dict.is_set() => inline.values().trace(visitor),
            _ => dict.trace(visitor),
        }
    }

    /// Drop the attributes, leaving them to the dictionary if anything else refers to it.
    #[inline]
    pub(super) fn drop_attributes(&self, dict: &Field<Dict>) {
        let dict = dict.take();
        if let Some(inline) = self.inline_values() {
            match &dict {
                Some(view) if view.reference_count() > 1 => view.unshare(),
                Some(view) => view.forget_owner(),
                None => {}
            }
            inline.retire(|_, value| drop(value));
        }
    }
}

impl Type {
    /// Where instances keep their dictionary, from their header.
    #[inline(always)]
    pub fn dict_field_offset(&self) -> Option<isize> {
        match self.dict_offset() {
            0 => None,
            -1 => Some(MANAGED_DICT_OFFSET),
            offset => Some(offset),
        }
    }
}

/// The `__dict__` attribute of a class that adds a dictionary.
pub(super) const DICT_ATTRIBUTE: &GetSetDef = {
    extern "C" fn get(this: &Object, _: usize) -> PyResult<Ref<Dict>> {
        this.instance_dict().ok_or_else(|| error!(AttributeError, "This object has no __dict__"))
    }
    extern "C" fn set(this: &Object, value: Option<&Object>, _: usize) -> i32 {
        // A built-in base that has its own dictionary decides whether it may be replaced.
        let native = this.class().native_base();
        let inherited = native.lookup(name!("__dict__")).filter(|_| native.dict_offset() > 0);
        native::status(match inherited {
            Some(descriptor) => descriptor.descriptor_set(this, value),
            None => this.set_instance_dict(value),
        })
    }
    // SAFETY: both have C's signatures, and accept any object.
    &unsafe {
        GetSetDef::new(c"__dict__", c"dictionary for instance variables", get as *const ())
            .with_setter(set as *const ())
    }
};
