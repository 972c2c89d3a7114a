//! The syntax tree: the node kinds, fields and positions of Python's `ast` module, declared once.
//!
//! Nodes are `Copy` and live in an [`Arena`](crate::Arena), so a node's address identifies it.

mod constant;
pub mod reflect;
mod schema;

pub use constant::Constant;
use schema::schema;

/// A range of source text. Lines count from 1; columns are UTF-8 byte offsets from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub line: i32,
    pub col: i32,
    pub end_line: i32,
    pub end_col: i32,
}

impl Span {
    /// The range from the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end_line: last.end_line, end_col: last.end_col, ..self }
    }
}

/// A name, in NFKC form.
pub type Identifier<'a> = &'a str;
pub type ExprRef<'a> = &'a Expr<'a>;
pub type Exprs<'a> = &'a [ExprRef<'a>];
pub type Block<'a> = &'a [Stmt<'a>];

/// Free text in the tree, such as a type comment, which reflection tells apart from a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Text<'a>(pub &'a str);

schema! {
    root Mod "mod" {
        Module { body: Block<'a>, type_ignores: &'a [TypeIgnore<'a>] }
        Interactive { body: Block<'a> }
        Expression { body: ExprRef<'a> }
        FunctionType { argtypes: Exprs<'a>, returns: ExprRef<'a> }
    }

    sum Stmt(StmtKind) "stmt" OptionalEnd {
        FunctionDef {
            name: Identifier<'a>, args: &'a Arguments<'a>, body: Block<'a>,
            decorator_list: Exprs<'a>, returns: Option<ExprRef<'a>>,
            type_comment: Option<Text<'a>>, type_params: &'a [TypeParam<'a>]
        }
        AsyncFunctionDef {
            name: Identifier<'a>, args: &'a Arguments<'a>, body: Block<'a>,
            decorator_list: Exprs<'a>, returns: Option<ExprRef<'a>>,
            type_comment: Option<Text<'a>>, type_params: &'a [TypeParam<'a>]
        }
        ClassDef {
            name: Identifier<'a>, bases: Exprs<'a>, keywords: &'a [Keyword<'a>], body: Block<'a>,
            decorator_list: Exprs<'a>, type_params: &'a [TypeParam<'a>]
        }
        Return { value: Option<ExprRef<'a>> }
        Delete { targets: Exprs<'a> }
        Assign { targets: Exprs<'a>, value: ExprRef<'a>, type_comment: Option<Text<'a>> }
        TypeAlias { name: ExprRef<'a>, type_params: &'a [TypeParam<'a>], value: ExprRef<'a> }
        AugAssign { target: ExprRef<'a>, op: Operator, value: ExprRef<'a> }
        AnnAssign {
            target: ExprRef<'a>, annotation: ExprRef<'a>, value: Option<ExprRef<'a>>, simple: bool
        }
        For {
            target: ExprRef<'a>, iter: ExprRef<'a>, body: Block<'a>, orelse: Block<'a>,
            type_comment: Option<Text<'a>>
        }
        AsyncFor {
            target: ExprRef<'a>, iter: ExprRef<'a>, body: Block<'a>, orelse: Block<'a>,
            type_comment: Option<Text<'a>>
        }
        While { test: ExprRef<'a>, body: Block<'a>, orelse: Block<'a> }
        If { test: ExprRef<'a>, body: Block<'a>, orelse: Block<'a> }
        With { items: &'a [WithItem<'a>], body: Block<'a>, type_comment: Option<Text<'a>> }
        AsyncWith { items: &'a [WithItem<'a>], body: Block<'a>, type_comment: Option<Text<'a>> }
        Match { subject: ExprRef<'a>, cases: &'a [MatchCase<'a>] }
        Raise { exc: Option<ExprRef<'a>>, cause: Option<ExprRef<'a>> }
        Try {
            body: Block<'a>, handlers: &'a [ExceptHandler<'a>], orelse: Block<'a>,
            finalbody: Block<'a>
        }
        TryStar {
            body: Block<'a>, handlers: &'a [ExceptHandler<'a>], orelse: Block<'a>,
            finalbody: Block<'a>
        }
        Assert { test: ExprRef<'a>, msg: Option<ExprRef<'a>> }
        Import { names: &'a [Alias<'a>] }
        ImportFrom { module: Option<Identifier<'a>>, names: &'a [Alias<'a>], level: Option<i32> }
        Global { names: &'a [Identifier<'a>] }
        Nonlocal { names: &'a [Identifier<'a>] }
        Expr { value: ExprRef<'a> }
        Pass
        Break
        Continue
    }

    sum Expr(ExprKind) "expr" OptionalEnd {
        BoolOp { op: BoolOperator, values: Exprs<'a> }
        NamedExpr { target: ExprRef<'a>, value: ExprRef<'a> }
        BinOp { left: ExprRef<'a>, op: Operator, right: ExprRef<'a> }
        UnaryOp { op: UnaryOperator, operand: ExprRef<'a> }
        Lambda { args: &'a Arguments<'a>, body: ExprRef<'a> }
        IfExp { test: ExprRef<'a>, body: ExprRef<'a>, orelse: ExprRef<'a> }
        Dict { keys: &'a [Option<ExprRef<'a>>], values: Exprs<'a> }
        Set { elts: Exprs<'a> }
        ListComp { elt: ExprRef<'a>, generators: &'a [Comprehension<'a>] }
        SetComp { elt: ExprRef<'a>, generators: &'a [Comprehension<'a>] }
        DictComp { key: ExprRef<'a>, value: ExprRef<'a>, generators: &'a [Comprehension<'a>] }
        GeneratorExp { elt: ExprRef<'a>, generators: &'a [Comprehension<'a>] }
        Await { value: ExprRef<'a> }
        Yield { value: Option<ExprRef<'a>> }
        YieldFrom { value: ExprRef<'a> }
        Compare { left: ExprRef<'a>, ops: &'a [CmpOperator], comparators: Exprs<'a> }
        Call { func: ExprRef<'a>, args: Exprs<'a>, keywords: &'a [Keyword<'a>] }
        FormattedValue { value: ExprRef<'a>, conversion: i32, format_spec: Option<ExprRef<'a>> }
        Interpolation {
            value: ExprRef<'a>, str: Constant<'a>, conversion: i32, format_spec: Option<ExprRef<'a>>
        }
        JoinedStr { values: Exprs<'a> }
        TemplateStr { values: Exprs<'a> }
        Constant { value: Constant<'a>, kind: Option<Text<'a>> }
        Attribute { value: ExprRef<'a>, attr: Identifier<'a>, ctx: ExprContext }
        Subscript { value: ExprRef<'a>, slice: ExprRef<'a>, ctx: ExprContext }
        Starred { value: ExprRef<'a>, ctx: ExprContext }
        Name { id: Identifier<'a>, ctx: ExprContext }
        List { elts: Exprs<'a>, ctx: ExprContext }
        Tuple { elts: Exprs<'a>, ctx: ExprContext }
        Slice { lower: Option<ExprRef<'a>>, upper: Option<ExprRef<'a>>, step: Option<ExprRef<'a>> }
    }

    sum Pattern(PatternKind) "pattern" Required {
        MatchValue { value: ExprRef<'a> }
        MatchSingleton { value: Constant<'a> }
        MatchSequence { patterns: &'a [Pattern<'a>] }
        MatchMapping { keys: Exprs<'a>, patterns: &'a [Pattern<'a>], rest: Option<Identifier<'a>> }
        MatchClass {
            cls: ExprRef<'a>, patterns: &'a [Pattern<'a>], kwd_attrs: &'a [Identifier<'a>],
            kwd_patterns: &'a [Pattern<'a>]
        }
        MatchStar { name: Option<Identifier<'a>> }
        MatchAs { pattern: Option<&'a Pattern<'a>>, name: Option<Identifier<'a>> }
        MatchOr { patterns: &'a [Pattern<'a>] }
    }

    sum TypeParam(TypeParamKind) "type_param" Required {
        TypeVar {
            name: Identifier<'a>, bound: Option<ExprRef<'a>>, default_value: Option<ExprRef<'a>>
        }
        ParamSpec { name: Identifier<'a>, default_value: Option<ExprRef<'a>> }
        TypeVarTuple { name: Identifier<'a>, default_value: Option<ExprRef<'a>> }
    }

    choice ExprContext "expr_context" { Load Store Del }
    choice BoolOperator "boolop" { And Or }
    choice Operator "operator" {
        Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv
    }
    choice UnaryOperator "unaryop" { Invert Not UAdd USub }
    choice CmpOperator "cmpop" { Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn }

    product Comprehension "comprehension" "comprehension" {
        target: ExprRef<'a>, iter: ExprRef<'a>, ifs: Exprs<'a>, is_async: bool
    }
    product ExceptHandler "excepthandler" "ExceptHandler" + span {
        r#type: Option<ExprRef<'a>>, name: Option<Identifier<'a>>, body: Block<'a>
    }
    product Arguments "arguments" "arguments" {
        posonlyargs: &'a [Arg<'a>], args: &'a [Arg<'a>], vararg: Option<&'a Arg<'a>>,
        kwonlyargs: &'a [Arg<'a>], kw_defaults: &'a [Option<ExprRef<'a>>],
        kwarg: Option<&'a Arg<'a>>, defaults: Exprs<'a>
    }
    product Arg "arg" "arg" + span {
        arg: Identifier<'a>, annotation: Option<ExprRef<'a>>, type_comment: Option<Text<'a>>
    }
    product Keyword "keyword" "keyword" + span { arg: Option<Identifier<'a>>, value: ExprRef<'a> }
    product Alias "alias" "alias" + span { name: Identifier<'a>, asname: Option<Identifier<'a>> }
    product WithItem "withitem" "withitem" {
        context_expr: ExprRef<'a>, optional_vars: Option<ExprRef<'a>>
    }
    product MatchCase "match_case" "match_case" {
        pattern: &'a Pattern<'a>, guard: Option<ExprRef<'a>>, body: Block<'a>
    }
    product TypeIgnore "type_ignore" "TypeIgnore" { lineno: i32, tag: Text<'a> }
}
