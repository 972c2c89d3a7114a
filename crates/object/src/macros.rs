//! Shorthands for raising an exception and for naming an attribute.

/// Raise a built-in exception with a formatted message, and give the [`Raised`](crate::Raised) that proves it.
#[macro_export]
macro_rules! error {
    ($class:ident, $($message:tt)+) => {
        $crate::runtime::error::raise_formatted($crate::exc::$class, format_args!($($message)+))
    };
}

/// Raise a built-in exception with a formatted message, and return from the function.
#[macro_export]
macro_rules! raise {
    ($($arguments:tt)+) => {
        return Err($crate::error!($($arguments)+))
    };
}

/// A literal as an interned, immortal `&'static Str`, made on first use.
#[macro_export]
macro_rules! name {
    ($text:expr) => {{
        static NAME: $crate::types::str::Name = $crate::types::str::Name::new($text);
        NAME.get()
    }};
}
