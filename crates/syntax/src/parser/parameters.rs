//! The grammar of the parameters of functions and lambdas, and of type parameters.

use super::Parser;
use crate::ast::{Arg, Arguments, ExprKind, ExprRef, TypeParam, TypeParamKind};
use crate::tokenizer::Kind;

/// A parameter list under construction.
#[derive(Default)]
struct Parameters<'a> {
    in_lambda: bool,
    positional: Vec<Arg<'a>>,
    defaults: Vec<ExprRef<'a>>,
    /// How many parameters come before `/`.
    positional_only: usize,
    after_star: bool,
    vararg: Option<&'a Arg<'a>>,
    keyword_only: Vec<Arg<'a>>,
    keyword_defaults: Vec<Option<ExprRef<'a>>>,
    kwarg: Option<&'a Arg<'a>>,
}

impl Parameters<'_> {
    fn closer(&self) -> Kind {
        if self.in_lambda { Kind::Colon } else { Kind::RParen }
    }
}

impl<'a> Parser<'a> {
    /// Parses the parameters before `closer`, which is `)` for a function and `:` for a lambda.
    /// Commas separate them, and one may follow the last.
    ///
    /// ```text
    /// params:   [(param [default])+ '/'] (param [default])* [star_etc] ['**' param]
    /// star_etc: '*' param (param [default])* | '*' (param [default])+
    /// ```
    #[inline(never)]
    pub(super) fn parameters(&mut self, closer: Kind) -> Option<&'a Arguments<'a>> {
        let mut list = Parameters { in_lambda: closer == Kind::Colon, ..Parameters::default() };
        while list.kwarg.is_none() && !self.at(closer) {
            match self.peek() {
                Kind::Slash => self.slash(&mut list)?,
                Kind::Star => self.star_parameter(&mut list)?,
                Kind::DoubleStar => self.double_star_parameter(&mut list)?,
                Kind::LParen if self.diagnosing => return self.parenthesized_parameters(&list),
                _ => self.named_parameter(&mut list)?,
            }
        }
        let (posonlyargs, args) = self.list(&list.positional).split_at(list.positional_only);
        Some(self.arena.alloc(Arguments {
            posonlyargs,
            args,
            vararg: list.vararg,
            kwonlyargs: self.list(&list.keyword_only),
            kw_defaults: self.list(&list.keyword_defaults),
            kwarg: list.kwarg,
            defaults: self.list(&list.defaults),
        }))
    }

    /// ```text
    /// param: NAME [':' expression]
    /// ```
    fn parameter(
        &mut self,
        list: &Parameters<'a>,
        annotation: fn(&mut Self) -> Option<ExprRef<'a>>,
    ) -> Option<Arg<'a>> {
        let start = self.position;
        let arg = self.name()?;
        let annotation = if list.in_lambda { None } else { self.after(Kind::Colon, annotation) };
        Some(Arg { arg, annotation, type_comment: None, span: self.span_from(start) })
    }

    /// `',' [TYPE_COMMENT] | [TYPE_COMMENT] &closer`
    fn end_parameter(&mut self, list: &Parameters<'a>, arg: Arg<'a>) -> Option<Arg<'a>> {
        let comma = self.eat(Kind::Comma);
        let type_comment = if list.in_lambda { None } else { self.type_comment() };
        (comma || self.at(list.closer())).then_some(Arg { type_comment, ..arg })
    }

    fn named_parameter(&mut self, list: &mut Parameters<'a>) -> Option<()> {
        let arg = self.parameter(list, Self::expression)?;
        let default = match self.expect(Kind::Equal) {
            Some(equal) if self.at_any(&[Kind::RParen, Kind::Comma]) => {
                return self.mistake(self.span(equal), "expected default value expression");
            }
            Some(_) => Some(self.expression()?),
            None => None,
        };
        let arg = self.end_parameter(list, arg)?;
        if list.after_star {
            list.keyword_only.push(arg);
            list.keyword_defaults.push(default);
        } else if default.is_none() && !list.defaults.is_empty() {
            return self.mistake(arg.span, "parameter without a default follows parameter with a default");
        } else {
            list.positional.push(arg);
            list.defaults.extend(default);
        }
        Some(())
    }

    fn slash(&mut self, list: &mut Parameters<'a>) -> Option<()> {
        let span = self.span(self.position);
        if list.after_star {
            return self.mistake(span, "/ must be ahead of *");
        }
        if list.positional_only > 0 {
            return self.mistake(span, "/ may appear only once");
        }
        if list.positional.is_empty() {
            (self.diagnosing && self.peek_second() == Kind::Comma).then_some(())?;
            return self.fail(span, "at least one argument must precede /");
        }
        self.advance();
        list.positional_only = list.positional.len();
        if self.at(Kind::Star) {
            return self.mistake(self.span(self.position), "expected comma between / and *");
        }
        (self.eat(Kind::Comma) || self.at(list.closer())).then_some(())?;
        self.require_version(8, "Positional-only parameters are")
    }

    fn star_parameter(&mut self, list: &mut Parameters<'a>) -> Option<()> {
        let span = self.span(self.position);
        self.advance();
        if list.after_star {
            self.diagnosing.then_some(())?;
            if !self.eat(Kind::Comma) {
                let arg = self.parameter(list, Self::expression)?;
                self.end_parameter(list, arg)?;
            }
            return self.fail(span, "* argument may appear only once");
        }
        list.after_star = true;
        if self.at(Kind::Name) {
            let arg = self.parameter(list, Self::star_expression)?;
            if self.at(Kind::Equal) {
                return self.mistake(self.span(self.position), "var-positional argument cannot have default value");
            }
            list.vararg = Some(self.arena.alloc(self.end_parameter(list, arg)?));
            return Some(());
        }
        let comma = self.eat(Kind::Comma);
        if self.at(list.closer()) || (comma && self.at(Kind::DoubleStar)) {
            let span = if list.in_lambda { self.span(self.furthest) } else { span };
            return self.mistake(span, "named arguments must follow bare *");
        }
        if comma && self.at(Kind::TypeComment) {
            return self.mistake(self.span(self.furthest), "bare * has associated type comment");
        }
        comma.then_some(())
    }

    fn double_star_parameter(&mut self, list: &mut Parameters<'a>) -> Option<()> {
        self.advance();
        let arg = self.parameter(list, Self::expression)?;
        let follower = match self.peek() {
            Kind::Equal => {
                return self.mistake(self.span(self.position), "var-keyword argument cannot have default value");
            }
            _ => {
                list.kwarg = Some(self.arena.alloc(self.end_parameter(list, arg)?));
                match self.peek() {
                    Kind::Name if self.diagnosing => self.parameter(list, Self::expression)?.span,
                    Kind::Star | Kind::DoubleStar | Kind::Slash => self.span(self.position),
                    _ => return Some(()),
                }
            }
        };
        self.mistake(follower, "arguments cannot follow var-keyword argument")
    }

    /// Recognises Python 2's `def f(a, (b, c))`.
    fn parenthesized_parameters<T>(&mut self, list: &Parameters<'a>) -> Option<T> {
        if list.after_star || list.positional_only > 0 || !list.defaults.is_empty() {
            return None;
        }
        let start = self.advance();
        self.parameter(list, Self::expression)?;
        while self.eat(Kind::Comma) && self.parameter(list, Self::expression).is_some() {}
        self.expect(Kind::RParen)?;
        let owner = if list.in_lambda { "Lambda expression" } else { "Function" };
        self.fail(self.span_from(start), format!("{owner} parameters cannot be parenthesized"))
    }

    /// ```text
    /// type_params: ['[' ','.type_param+ [','] ']']
    /// ```
    pub(super) fn type_params(&mut self) -> &'a [TypeParam<'a>] {
        let params = self.after(Kind::LBracket, |p| {
            if p.diagnosing && p.at(Kind::RBracket) {
                return p.fail_from(p.span(p.position), "Type parameter list cannot be empty");
            }
            let first = p.type_param()?;
            let params = p.rest_of_list(first, Self::type_param);
            p.expect(Kind::RBracket)?;
            p.require_version(12, "Type parameter lists are")?;
            Some(params)
        });
        params.unwrap_or_default()
    }

    /// ```text
    /// type_param: NAME [':' expression] ['=' expression] | '*' NAME ['=' star_expression] | '**' NAME ['=' expression]
    /// ```
    fn type_param(&mut self) -> Option<TypeParam<'a>> {
        let start = self.position;
        let stars = self.peek();
        self.position += usize::from(matches!(stars, Kind::Star | Kind::DoubleStar));
        let name = self.name()?;
        let colon = self.span(self.position);
        let bound =
            if stars == Kind::Name || self.diagnosing { self.after(Kind::Colon, Self::expression) } else { None };
        if let Some(bound) = bound.filter(|_| stars != Kind::Name) {
            let what = if matches!(bound.kind, ExprKind::Tuple { .. }) { "constraints" } else { "bound" };
            let owner = if stars == Kind::Star { "TypeVarTuple" } else { "ParamSpec" };
            return self.fail_from(colon, format!("cannot use {what} with {owner}"));
        }
        let default_value =
            self.after(Kind::Equal, if stars == Kind::Star { Self::star_expression } else { Self::expression });
        if default_value.is_some() {
            self.require_version(13, "Type parameter defaults are")?;
        }
        let kind = match stars {
            Kind::Star => TypeParamKind::TypeVarTuple { name, default_value },
            Kind::DoubleStar => TypeParamKind::ParamSpec { name, default_value },
            _ => TypeParamKind::TypeVar { name, bound, default_value },
        };
        Some(TypeParam { kind, span: self.span_from(start) })
    }
}
