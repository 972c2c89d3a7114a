//! The meanings of instruction arguments that select an operator or a helper.

macro_rules! operands {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $number:literal, $text:literal;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant = $number,)*
        }

        impl $name {
            /// Every value, in numerical order.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The value with this number, if any.
            #[inline]
            pub const fn from_number(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// How Python spells it.
            pub const fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

operands! {
    /// The argument of `BINARY_OP`.
    BinaryOp {
        Add = 0, "+";
        And = 1, "&";
        FloorDivide = 2, "//";
        Lshift = 3, "<<";
        MatrixMultiply = 4, "@";
        Multiply = 5, "*";
        Remainder = 6, "%";
        Or = 7, "|";
        Power = 8, "**";
        Rshift = 9, ">>";
        Subtract = 10, "-";
        TrueDivide = 11, "/";
        Xor = 12, "^";
        InplaceAdd = 13, "+=";
        InplaceAnd = 14, "&=";
        InplaceFloorDivide = 15, "//=";
        InplaceLshift = 16, "<<=";
        InplaceMatrixMultiply = 17, "@=";
        InplaceMultiply = 18, "*=";
        InplaceRemainder = 19, "%=";
        InplaceOr = 20, "|=";
        InplacePower = 21, "**=";
        InplaceRshift = 22, ">>=";
        InplaceSubtract = 23, "-=";
        InplaceTrueDivide = 24, "/=";
        InplaceXor = 25, "^=";
        Subscr = 26, "[]";
    }
}

impl BinaryOp {
    const INPLACE_OFFSET: usize = Self::InplaceAdd as usize;

    /// Whether this is an augmented assignment's operator.
    pub const fn is_inplace(self) -> bool {
        self as usize >= Self::INPLACE_OFFSET && !matches!(self, Self::Subscr)
    }

    /// `+=` for `+`; an operator with no augmented form stays as it is.
    pub const fn inplace(self) -> Self {
        if (self as usize) < Self::INPLACE_OFFSET { Self::ALL[self as usize + Self::INPLACE_OFFSET] } else { self }
    }

    /// `+` for `+=`; any other operator stays as it is.
    pub const fn plain(self) -> Self {
        if self.is_inplace() { Self::ALL[self as usize - Self::INPLACE_OFFSET] } else { self }
    }
}

operands! {
    /// A rich comparison, numbered as in the C API.
    Comparison {
        Lt = 0, "<";
        Le = 1, "<=";
        Eq = 2, "==";
        Ne = 3, "!=";
        Gt = 4, ">";
        Ge = 5, ">=";
    }
}

impl Comparison {
    /// The bit of `COMPARE_OP`'s argument that asks for the result as a `bool`.
    pub const TO_BOOL: u32 = 16;

    /// The comparison in an argument of `COMPARE_OP`.
    pub const fn from_arg(arg: u32) -> Option<Self> {
        Self::from_number(arg >> 5)
    }

    /// The argument of `COMPARE_OP`. Its low bits are the outcomes that make the comparison true.
    pub const fn to_arg(self) -> u32 {
        let (unordered, less, greater, equal) = (1, 2, 4, 8);
        let outcomes = match self {
            Self::Lt => less,
            Self::Le => less | equal,
            Self::Eq => equal,
            Self::Ne => unordered | less | greater,
            Self::Gt => greater,
            Self::Ge => greater | equal,
        };
        (self as u32) << 5 | outcomes
    }
}

operands! {
    /// The argument of `CALL_INTRINSIC_1`.
    Intrinsic1 {
        Invalid = 0, "INTRINSIC_1_INVALID";
        Print = 1, "INTRINSIC_PRINT";
        ImportStar = 2, "INTRINSIC_IMPORT_STAR";
        StopIterationError = 3, "INTRINSIC_STOPITERATION_ERROR";
        AsyncGenWrap = 4, "INTRINSIC_ASYNC_GEN_WRAP";
        UnaryPositive = 5, "INTRINSIC_UNARY_POSITIVE";
        ListToTuple = 6, "INTRINSIC_LIST_TO_TUPLE";
        TypeVar = 7, "INTRINSIC_TYPEVAR";
        ParamSpec = 8, "INTRINSIC_PARAMSPEC";
        TypeVarTuple = 9, "INTRINSIC_TYPEVARTUPLE";
        SubscriptGeneric = 10, "INTRINSIC_SUBSCRIPT_GENERIC";
        TypeAlias = 11, "INTRINSIC_TYPEALIAS";
    }
}

operands! {
    /// The argument of `CALL_INTRINSIC_2`.
    Intrinsic2 {
        Invalid = 0, "INTRINSIC_2_INVALID";
        PrepReraiseStar = 1, "INTRINSIC_PREP_RERAISE_STAR";
        TypeVarWithBound = 2, "INTRINSIC_TYPEVAR_WITH_BOUND";
        TypeVarWithConstraints = 3, "INTRINSIC_TYPEVAR_WITH_CONSTRAINTS";
        SetFunctionTypeParams = 4, "INTRINSIC_SET_FUNCTION_TYPE_PARAMS";
        SetTypeParamDefault = 5, "INTRINSIC_SET_TYPEPARAM_DEFAULT";
    }
}

operands! {
    /// The argument of `LOAD_SPECIAL`.
    SpecialMethod {
        Enter = 0, "__enter__";
        Exit = 1, "__exit__";
        AsyncEnter = 2, "__aenter__";
        AsyncExit = 3, "__aexit__";
    }
}

operands! {
    /// The argument of `LOAD_COMMON_CONSTANT`.
    CommonConstant {
        AssertionError = 0, "AssertionError";
        NotImplementedError = 1, "NotImplementedError";
        Tuple = 2, "tuple";
        All = 3, "all";
        Any = 4, "any";
    }
}

operands! {
    /// The argument of `CONVERT_VALUE`, and bits 2 and up of `BUILD_INTERPOLATION`'s.
    Conversion {
        Str = 1, "s";
        Repr = 2, "r";
        Ascii = 3, "a";
    }
}

operands! {
    /// The argument of `SET_FUNCTION_ATTRIBUTE`.
    FunctionAttribute {
        Defaults = 1, "__defaults__";
        KwDefaults = 2, "__kwdefaults__";
        Annotations = 4, "__annotations__";
        Closure = 8, "__closure__";
        Annotate = 16, "__annotate__";
    }
}

operands! {
    /// The low two bits of `RESUME`'s argument: what suspended the frame.
    ResumePoint {
        Start = 0, "def";
        AfterYield = 1, "yield";
        AfterYieldFrom = 2, "yield from";
        AfterAwait = 3, "await";
    }
}

impl ResumePoint {
    /// The bit of `RESUME`'s argument that says that no `try` or `with` encloses the `yield`.
    pub const OUTSIDE_HANDLERS: u32 = 4;
}
