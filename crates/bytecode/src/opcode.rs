//! The opcode table: every fact about an instruction is declared here, once.

/// What an instruction's argument means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgKind {
    /// The argument is ignored.
    None,
    /// A count, a flag or an operator.
    Plain,
    /// An index into `co_consts`.
    Const,
    /// An index into `co_names`, shifted left by [`Opcode::name_shift`].
    Name,
    /// A distance in code units.
    Jump,
    /// The index of a cell among the frame's variables.
    Free,
    /// The index of a variable, or two four-bit indices in a fused instruction.
    Local,
    /// The start of an exception handler. Only pseudo-instructions have one.
    Handler,
}

macro_rules! opcodes {
    ($n:ident; $($variant:ident = $number:literal, $name:literal, $kind:ident, $caches:literal,
        $popped:expr => $pushed:expr;)*) => {
        /// An operation, with CPython's number. Those above 255 exist only inside the compiler.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        pub enum Opcode {
            $($variant = $number,)*
        }

        impl Opcode {
            /// Every opcode, in numerical order.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The opcode with this number, if any.
            #[inline]
            pub const fn from_number(number: u16) -> Option<Self> {
                match number {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The name that `dis` prints.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What `popped_and_pushed` gives, without the help of `FACTS`.
            const fn slots(self, arg: u32) -> (i64, i64) {
                let $n = arg as i64;
                match self {
                    $(Self::$variant => ($popped, $pushed),)*
                }
            }
        }

        static FACTS: [Facts; 267] = {
            let mut facts = [Facts::new(Opcode::Nop, ArgKind::None, 0); 267];
            $(facts[$number] = Facts::new(Opcode::$variant, ArgKind::$kind, $caches);)*
            facts
        };
    };
}

/// A row of the table. Reading one is quicker than a `match`, whose jump is hard to predict.
#[derive(Clone, Copy)]
struct Facts {
    arg_kind: ArgKind,
    caches: u8,
    /// The slots popped and pushed, unless they depend on the argument.
    fixed_slots: Option<(u8, u8)>,
}

impl Facts {
    const fn new(opcode: Opcode, arg_kind: ArgKind, caches: u8) -> Self {
        let (without, with) = (opcode.slots(0), opcode.slots(1));
        let is_fixed = without.0 == with.0 && without.1 == with.1;
        Self { arg_kind, caches, fixed_slots: if is_fixed { Some((with.0 as u8, with.1 as u8)) } else { None } }
    }
}

// Variant = number, name, argument, cache units, slots popped => slots pushed, where `n` is the argument.
opcodes! {
    n;
    Cache = 0, "CACHE", None, 0, 0 => 0;
    BinarySlice = 1, "BINARY_SLICE", None, 0, 3 => 1;
    BuildTemplate = 2, "BUILD_TEMPLATE", None, 0, 2 => 1;
    CallFunctionEx = 4, "CALL_FUNCTION_EX", None, 0, 4 => 1;
    CheckEgMatch = 5, "CHECK_EG_MATCH", None, 0, 2 => 2;
    CheckExcMatch = 6, "CHECK_EXC_MATCH", None, 0, 2 => 2;
    CleanupThrow = 7, "CLEANUP_THROW", None, 0, 3 => 2;
    DeleteSubscr = 8, "DELETE_SUBSCR", None, 0, 2 => 0;
    EndFor = 9, "END_FOR", None, 0, 1 => 0;
    EndSend = 10, "END_SEND", None, 0, 2 => 1;
    ExitInitCheck = 11, "EXIT_INIT_CHECK", None, 0, 1 => 0;
    FormatSimple = 12, "FORMAT_SIMPLE", None, 0, 1 => 1;
    FormatWithSpec = 13, "FORMAT_WITH_SPEC", None, 0, 2 => 1;
    GetAiter = 14, "GET_AITER", None, 0, 1 => 1;
    GetAnext = 15, "GET_ANEXT", None, 0, 1 => 2;
    GetIter = 16, "GET_ITER", None, 0, 1 => 1;
    Reserved = 17, "RESERVED", None, 0, 0 => 0;
    GetLen = 18, "GET_LEN", None, 0, 1 => 2;
    GetYieldFromIter = 19, "GET_YIELD_FROM_ITER", None, 0, 1 => 1;
    InterpreterExit = 20, "INTERPRETER_EXIT", None, 0, 1 => 0;
    LoadBuildClass = 21, "LOAD_BUILD_CLASS", None, 0, 0 => 1;
    LoadLocals = 22, "LOAD_LOCALS", None, 0, 0 => 1;
    MakeFunction = 23, "MAKE_FUNCTION", None, 0, 1 => 1;
    MatchKeys = 24, "MATCH_KEYS", None, 0, 2 => 3;
    MatchMapping = 25, "MATCH_MAPPING", None, 0, 1 => 2;
    MatchSequence = 26, "MATCH_SEQUENCE", None, 0, 1 => 2;
    Nop = 27, "NOP", None, 0, 0 => 0;
    NotTaken = 28, "NOT_TAKEN", None, 0, 0 => 0;
    PopExcept = 29, "POP_EXCEPT", None, 0, 1 => 0;
    PopIter = 30, "POP_ITER", None, 0, 1 => 0;
    PopTop = 31, "POP_TOP", None, 0, 1 => 0;
    PushExcInfo = 32, "PUSH_EXC_INFO", None, 0, 1 => 2;
    PushNull = 33, "PUSH_NULL", None, 0, 0 => 1;
    ReturnGenerator = 34, "RETURN_GENERATOR", None, 0, 0 => 1;
    ReturnValue = 35, "RETURN_VALUE", None, 0, 1 => 1;
    SetupAnnotations = 36, "SETUP_ANNOTATIONS", None, 0, 0 => 0;
    StoreSlice = 37, "STORE_SLICE", None, 0, 4 => 0;
    StoreSubscr = 38, "STORE_SUBSCR", None, 1, 3 => 0;
    ToBool = 39, "TO_BOOL", None, 3, 1 => 1;
    UnaryInvert = 40, "UNARY_INVERT", None, 0, 1 => 1;
    UnaryNegative = 41, "UNARY_NEGATIVE", None, 0, 1 => 1;
    UnaryNot = 42, "UNARY_NOT", None, 0, 1 => 1;
    WithExceptStart = 43, "WITH_EXCEPT_START", None, 0, 5 => 6;
    BinaryOp = 44, "BINARY_OP", Plain, 5, 2 => 1;
    BuildInterpolation = 45, "BUILD_INTERPOLATION", Plain, 0, 2 + (n & 1) => 1;
    BuildList = 46, "BUILD_LIST", Plain, 0, n => 1;
    BuildMap = 47, "BUILD_MAP", Plain, 0, 2 * n => 1;
    BuildSet = 48, "BUILD_SET", Plain, 0, n => 1;
    BuildSlice = 49, "BUILD_SLICE", Plain, 0, n => 1;
    BuildString = 50, "BUILD_STRING", Plain, 0, n => 1;
    BuildTuple = 51, "BUILD_TUPLE", Plain, 0, n => 1;
    Call = 52, "CALL", Plain, 3, 2 + n => 1;
    CallIntrinsic1 = 53, "CALL_INTRINSIC_1", Plain, 0, 1 => 1;
    CallIntrinsic2 = 54, "CALL_INTRINSIC_2", Plain, 0, 2 => 1;
    CallKw = 55, "CALL_KW", Plain, 3, 3 + n => 1;
    CompareOp = 56, "COMPARE_OP", Plain, 1, 2 => 1;
    ContainsOp = 57, "CONTAINS_OP", Plain, 1, 2 => 1;
    ConvertValue = 58, "CONVERT_VALUE", Plain, 0, 1 => 1;
    Copy = 59, "COPY", Plain, 0, n => 1 + n;
    CopyFreeVars = 60, "COPY_FREE_VARS", Plain, 0, 0 => 0;
    DeleteAttr = 61, "DELETE_ATTR", Name, 0, 1 => 0;
    DeleteDeref = 62, "DELETE_DEREF", Free, 0, 0 => 0;
    DeleteFast = 63, "DELETE_FAST", Local, 0, 0 => 0;
    DeleteGlobal = 64, "DELETE_GLOBAL", Name, 0, 0 => 0;
    DeleteName = 65, "DELETE_NAME", Name, 0, 0 => 0;
    DictMerge = 66, "DICT_MERGE", Plain, 0, 4 + n => 3 + n;
    DictUpdate = 67, "DICT_UPDATE", Plain, 0, 1 + n => n;
    EndAsyncFor = 68, "END_ASYNC_FOR", Jump, 0, 2 => 0;
    ExtendedArg = 69, "EXTENDED_ARG", Plain, 0, 0 => 0;
    ForIter = 70, "FOR_ITER", Jump, 1, 1 => 2;
    GetAwaitable = 71, "GET_AWAITABLE", Plain, 0, 1 => 1;
    ImportFrom = 72, "IMPORT_FROM", Name, 0, 1 => 2;
    ImportName = 73, "IMPORT_NAME", Name, 0, 2 => 1;
    IsOp = 74, "IS_OP", Plain, 0, 2 => 1;
    JumpBackward = 75, "JUMP_BACKWARD", Jump, 1, 0 => 0;
    JumpBackwardNoInterrupt = 76, "JUMP_BACKWARD_NO_INTERRUPT", Jump, 0, 0 => 0;
    JumpForward = 77, "JUMP_FORWARD", Jump, 0, 0 => 0;
    ListAppend = 78, "LIST_APPEND", Plain, 0, 1 + n => n;
    ListExtend = 79, "LIST_EXTEND", Plain, 0, 1 + n => n;
    LoadAttr = 80, "LOAD_ATTR", Name, 9, 1 => 1 + (n & 1);
    LoadCommonConstant = 81, "LOAD_COMMON_CONSTANT", Plain, 0, 0 => 1;
    LoadConst = 82, "LOAD_CONST", Const, 0, 0 => 1;
    LoadDeref = 83, "LOAD_DEREF", Local, 0, 0 => 1;
    LoadFast = 84, "LOAD_FAST", Local, 0, 0 => 1;
    LoadFastAndClear = 85, "LOAD_FAST_AND_CLEAR", Local, 0, 0 => 1;
    LoadFastBorrow = 86, "LOAD_FAST_BORROW", Local, 0, 0 => 1;
    LoadFastBorrowLoadFastBorrow = 87, "LOAD_FAST_BORROW_LOAD_FAST_BORROW", Local, 0, 0 => 2;
    LoadFastCheck = 88, "LOAD_FAST_CHECK", Local, 0, 0 => 1;
    LoadFastLoadFast = 89, "LOAD_FAST_LOAD_FAST", Local, 0, 0 => 2;
    LoadFromDictOrDeref = 90, "LOAD_FROM_DICT_OR_DEREF", Free, 0, 1 => 1;
    LoadFromDictOrGlobals = 91, "LOAD_FROM_DICT_OR_GLOBALS", Name, 0, 1 => 1;
    LoadGlobal = 92, "LOAD_GLOBAL", Name, 4, 0 => 1 + (n & 1);
    LoadName = 93, "LOAD_NAME", Name, 0, 0 => 1;
    LoadSmallInt = 94, "LOAD_SMALL_INT", Plain, 0, 0 => 1;
    LoadSpecial = 95, "LOAD_SPECIAL", Plain, 0, 1 => 2;
    LoadSuperAttr = 96, "LOAD_SUPER_ATTR", Name, 1, 3 => 1 + (n & 1);
    MakeCell = 97, "MAKE_CELL", Free, 0, 0 => 0;
    MapAdd = 98, "MAP_ADD", Plain, 0, 2 + n => n;
    MatchClass = 99, "MATCH_CLASS", Plain, 0, 3 => 1;
    PopJumpIfFalse = 100, "POP_JUMP_IF_FALSE", Jump, 1, 1 => 0;
    PopJumpIfNone = 101, "POP_JUMP_IF_NONE", Jump, 1, 1 => 0;
    PopJumpIfNotNone = 102, "POP_JUMP_IF_NOT_NONE", Jump, 1, 1 => 0;
    PopJumpIfTrue = 103, "POP_JUMP_IF_TRUE", Jump, 1, 1 => 0;
    RaiseVarargs = 104, "RAISE_VARARGS", Plain, 0, n => 0;
    Reraise = 105, "RERAISE", Plain, 0, 1 + n => n;
    Send = 106, "SEND", Jump, 1, 2 => 2;
    SetAdd = 107, "SET_ADD", Plain, 0, 1 + n => n;
    SetFunctionAttribute = 108, "SET_FUNCTION_ATTRIBUTE", Plain, 0, 2 => 1;
    SetUpdate = 109, "SET_UPDATE", Plain, 0, 1 + n => n;
    StoreAttr = 110, "STORE_ATTR", Name, 4, 2 => 0;
    StoreDeref = 111, "STORE_DEREF", Free, 0, 1 => 0;
    StoreFast = 112, "STORE_FAST", Local, 0, 1 => 0;
    StoreFastLoadFast = 113, "STORE_FAST_LOAD_FAST", Local, 0, 1 => 1;
    StoreFastStoreFast = 114, "STORE_FAST_STORE_FAST", Local, 0, 2 => 0;
    StoreGlobal = 115, "STORE_GLOBAL", Name, 0, 1 => 0;
    StoreName = 116, "STORE_NAME", Name, 0, 1 => 0;
    Swap = 117, "SWAP", Plain, 0, n => n;
    UnpackEx = 118, "UNPACK_EX", Plain, 0, 1 => 1 + (n & 0xff) + (n >> 8);
    UnpackSequence = 119, "UNPACK_SEQUENCE", Plain, 1, 1 => n;
    YieldValue = 120, "YIELD_VALUE", Plain, 0, 1 => 1;
    Resume = 128, "RESUME", Plain, 0, 0 => 0;
    AnnotationsPlaceholder = 256, "ANNOTATIONS_PLACEHOLDER", None, 0, 0 => 0;
    Jump = 257, "JUMP", Jump, 0, 0 => 0;
    JumpIfFalse = 258, "JUMP_IF_FALSE", Jump, 0, 1 => 1;
    JumpIfTrue = 259, "JUMP_IF_TRUE", Jump, 0, 1 => 1;
    JumpNoInterrupt = 260, "JUMP_NO_INTERRUPT", Jump, 0, 0 => 0;
    LoadClosure = 261, "LOAD_CLOSURE", Local, 0, 0 => 1;
    PopBlock = 262, "POP_BLOCK", None, 0, 0 => 0;
    SetupCleanup = 263, "SETUP_CLEANUP", Handler, 0, 0 => 2;
    SetupFinally = 264, "SETUP_FINALLY", Handler, 0, 0 => 1;
    SetupWith = 265, "SETUP_WITH", Handler, 0, 0 => 1;
    StoreFastMaybeNull = 266, "STORE_FAST_MAYBE_NULL", Local, 0, 1 => 0;
}

impl Opcode {
    /// What the argument means.
    #[inline]
    pub const fn arg_kind(self) -> ArgKind {
        FACTS[self as usize].arg_kind
    }

    /// How many cache units follow the instruction.
    #[inline]
    pub const fn caches(self) -> u32 {
        FACTS[self as usize].caches as u32
    }

    /// How many stack slots the instruction reads, and how many it leaves in their place.
    #[inline]
    pub const fn popped_and_pushed(self, arg: u32) -> (i64, i64) {
        match FACTS[self as usize].fixed_slots {
            Some((popped, pushed)) => (popped as i64, pushed as i64),
            None => self.slots(arg),
        }
    }

    /// Whether the assembler replaces this instruction with a real one, or with nothing.
    pub const fn is_pseudo(self) -> bool {
        self as u16 > 255
    }

    /// Whether the argument is used. A handler's address counts as an argument.
    pub const fn has_arg(self) -> bool {
        !matches!(self.arg_kind(), ArgKind::None)
    }

    /// Whether the argument is a jump's distance.
    #[inline]
    pub const fn is_jump(self) -> bool {
        matches!(self.arg_kind(), ArgKind::Jump)
    }

    /// Whether this pseudo-instruction starts a region that has an exception handler.
    #[inline]
    pub const fn pushes_handler(self) -> bool {
        matches!(self.arg_kind(), ArgKind::Handler)
    }

    /// Whether the argument counts backwards. `END_ASYNC_FOR` names its `END_SEND` so, but never jumps there.
    #[inline]
    pub const fn points_backward(self) -> bool {
        matches!(self, Self::JumpBackward | Self::JumpBackwardNoInterrupt | Self::EndAsyncFor)
    }

    /// Whether the instruction always jumps.
    #[inline]
    pub const fn is_unconditional_jump(self) -> bool {
        matches!(
            self,
            Self::Jump | Self::JumpNoInterrupt | Self::JumpForward | Self::JumpBackward | Self::JumpBackwardNoInterrupt
        )
    }

    /// Whether the instruction pops a value and jumps depending on it.
    #[inline]
    pub const fn is_conditional_jump(self) -> bool {
        matches!(self, Self::PopJumpIfFalse | Self::PopJumpIfTrue | Self::PopJumpIfNone | Self::PopJumpIfNotNone)
    }

    /// Whether the instruction returns or raises.
    #[inline]
    pub const fn is_exit(self) -> bool {
        matches!(self, Self::ReturnValue | Self::RaiseVarargs | Self::Reraise)
    }

    /// Whether the next instruction can run after this one.
    #[inline]
    pub const fn falls_through(self) -> bool {
        !self.is_exit() && !self.is_unconditional_jump()
    }

    /// How many low bits of a name argument are flags.
    pub const fn name_shift(self) -> u32 {
        match self {
            Self::LoadAttr | Self::LoadGlobal => 1,
            Self::LoadSuperAttr => 2,
            _ => 0,
        }
    }

    /// The change in the stack's depth, on the jumping path or on the other.
    #[inline]
    pub const fn stack_effect(self, arg: u32, jump: bool) -> i64 {
        if self.pushes_handler() && !jump {
            return 0;
        }
        let (popped, pushed) = self.popped_and_pushed(arg);
        pushed - popped
    }
}
