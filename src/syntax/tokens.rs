//! Runs the grammar, which turns text into a flat list of tokens that know their part.

use pest::Parser;

use super::ast::Span;

mod generated {
    #[derive(pest_derive::Parser)]
    #[grammar = "../grammar/gbn.pest"]
    pub struct Grammar;
}

pub(super) use generated::Rule;

/// A word, literal, operator or mistake.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub rule: Rule,
    pub span: Span,
}

impl Token {
    pub fn text(self, source: &str) -> &str {
        &source[self.span.range()]
    }

    /// Whether it is a `(` or a `[`.
    pub fn opens(self) -> bool {
        matches!(self.rule, Rule::open_round | Rule::open_call | Rule::open_categories | Rule::open_square)
    }

    /// Whether it is a `)` or a `]`.
    pub fn closes(self) -> bool {
        matches!(self.rule, Rule::close_round | Rule::close_square)
    }

    /// Whether the grammar put it here to mark something wrong.
    pub fn is_mistake(self) -> bool {
        (self.span.start == self.span.end && !matches!(self.rule, Rule::end | Rule::no_value))
            || matches!(self.rule, Rule::too_deep | Rule::unclosed_quote | Rule::stray | Rule::stray_member)
    }

    /// How the formatter writes it: operators in ASCII, all else as it stands.
    pub fn spelling(self, source: &str) -> &str {
        match self.rule {
            Rule::gets => "<-",
            Rule::points_to => "->",
            Rule::tilde => "~",
            Rule::minus | Rule::negative => "-",
            Rule::times => "*",
            Rule::divide => "/",
            Rule::less_or_equal => "<=",
            Rule::greater_or_equal => ">=",
            Rule::not_equal => "!=",
            Rule::near => "~=",
            Rule::open_angle => "<",
            Rule::close_angle => ">",
            _ => self.text(source),
        }
    }
}

/// Calls `visit` with the tokens of each statement in `source[start..]`. The last is `Rule::end`.
pub(super) fn for_each_statement(source: &str, mut start: usize, mut visit: impl FnMut(&[Token])) {
    let mut tokens = Vec::new();
    loop {
        let pairs =
            generated::Grammar::parse(Rule::statements, &source[start..]).expect("the grammar matches any text");
        let offset = start;
        for pair in pairs {
            let (rule, span) = (pair.as_rule(), pair.as_span());
            let span = Span::new(offset + span.start(), offset + span.end());
            tokens.push(Token { rule, span });
            if rule == Rule::end {
                visit(&tokens);
                tokens.clear();
                start = span.end as usize;
            }
        }
        if start == offset {
            return;
        }
    }
}

/// Whether all of `text` is one token of the given rule.
pub(super) fn is_token(rule: Rule, text: &str) -> bool {
    generated::Grammar::parse(rule, text).is_ok_and(|pairs| pairs.as_str() == text)
}
