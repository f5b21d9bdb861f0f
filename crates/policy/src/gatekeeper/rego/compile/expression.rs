//! An expression to the steps that work it out.

use regorus::{
    Value,
    unstable::{ArithOp, Expr, Query, Ref, Span},
};

use super::{
    Compiled, Obstacle,
    body::BodyCompiler,
    constant, lacking,
    names::{Path, written_path},
    variables::parts,
};
use crate::gatekeeper::rego::{
    functions::Function,
    program::{Body, Document, Operand, Operation, RuleId, Step},
    values::{self, Collection},
};

/// What a call calls.
enum Callee {
    Rule(RuleId),
    Function(Function),
    ObjectGet,
    Walk,
}

impl<'m> BodyCompiler<'_, 'm> {
    /// Adds the steps that work `expression` out, and tells where its value then is.
    pub fn operand(&mut self, expression: &'m Expr) -> Compiled<Operand> {
        self.meter.spend(16)?;
        if let Some(known) = self.evaluated.get(&(&raw const *expression)) {
            return Ok(known.clone());
        }
        if let Some(path) = self.global_path(expression) {
            return self.global(path, expression.span());
        }
        let function = match expression {
            Expr::String { value, .. }
            | Expr::RawString { value, .. }
            | Expr::Number { value, .. }
            | Expr::Bool { value, .. }
            | Expr::Null { value, .. } => return Ok(Operand::Constant(value.clone())),
            Expr::Var { span, .. } => {
                return self.value_of(span).flatten().cloned().ok_or(Obstacle::Unsafe(span.clone()));
            }
            Expr::Array { .. } => return self.literal_of(Collection::Array, expression),
            Expr::Set { .. } => return self.literal_of(Collection::Set, expression),
            Expr::Object { .. } => return self.literal_of(Collection::Object, expression),
            Expr::ArrayCompr { term, query, .. } => return self.comprehension(Collection::Array, None, term, query),
            Expr::SetCompr { term, query, .. } => return self.comprehension(Collection::Set, None, term, query),
            Expr::ObjectCompr { key, value, query, .. } => {
                return self.comprehension(Collection::Object, Some(key), value, query);
            }
            Expr::Call { fcn, params, .. } => return self.call(fcn, params),
            Expr::RefDot { refr, field, .. } => {
                let holder = self.operand(refr)?;
                return Ok(self.assign(Operation::Field(holder, Operand::Constant(field.1.clone()))));
            }
            Expr::RefBrack { refr, index, .. } => return self.indexed(refr, index),
            Expr::UnaryExpr { expr, .. } => {
                let both = vec![Operand::Constant(0_usize.into()), self.operand(expr)?];
                return Ok(self.assign(Operation::Function(Function::arithmetic(&ArithOp::Sub), both)));
            }
            Expr::AssignExpr { span, .. } => {
                return Err(Obstacle::Invalid(span.clone(), "an assignment has no value".into()));
            }
            Expr::BinExpr { op, .. } => Function::of_sets(op),
            Expr::BoolExpr { op, .. } => Function::comparison(op),
            Expr::ArithExpr { op, .. } => Function::arithmetic(op),
            Expr::Membership { .. } => Function::MEMBER,
        };
        let operands = self.operands(parts(expression))?;
        Ok(self.assign(Operation::Function(function, operands)))
    }

    fn operands(&mut self, expressions: impl IntoIterator<Item = &'m Expr>) -> Compiled<Vec<Operand>> {
        expressions.into_iter().map(|expression| self.operand(expression)).collect()
    }

    fn literal_of(&mut self, collection: Collection, expression: &'m Expr) -> Compiled<Operand> {
        let operands = self.operands(parts(expression))?;
        Ok(match operands.iter().map(constant).collect::<Option<Vec<_>>>() {
            Some(all) => Operand::Constant(values::literal(collection, all.into_iter(), self.meter)?),
            None => self.assign(Operation::Literal(collection, operands)),
        })
    }

    fn comprehension(
        &mut self,
        collection: Collection,
        key: Option<&'m Expr>,
        value: &'m Expr,
        query: &'m Query,
    ) -> Compiled<Operand> {
        let (steps, (keys, value)) = self.inner(query.span.start, |this| {
            this.query(query)?;
            Ok((this.operands(key)?, this.operand(value)?))
        })?;
        let body = Body { steps, keys, value, is_member: key.is_none() };
        Ok(self.assign(Operation::Comprehension(collection, body.into())))
    }

    /// `holder[index]`, which is a loop if `index` has a variable without a value.
    fn indexed(&mut self, holder: &'m Expr, index: &'m Expr) -> Compiled<Operand> {
        let rule = self.global_path(holder).filter(|path| self.names.parameter_count(path) == Some(0));
        let holder = match (rule, index) {
            (Some(path), Expr::Object { fields, .. }) => {
                let given = fields.iter().filter_map(|(_, key, field)| match (&**key, &**field) {
                    (Expr::String { value: key, .. }, Expr::String { value, .. }) => Some((key.clone(), value.clone())),
                    _ => None,
                });
                let rule = self.linker.id((path, given.collect()));
                self.assign(Operation::Rule(rule, Vec::new()))
            }
            _ => self.operand(holder)?,
        };
        if !self.is_pattern(index) {
            let key = self.operand(index)?;
            return Ok(self.assign(Operation::Field(holder, key)));
        }
        let [key, value] = self.each(holder);
        self.unify(index, key).map(|()| value)
    }

    /// The path of a reference that is written out, and does not start with a variable.
    fn global_path(&self, reference: &'m Expr) -> Option<Path<'m>> {
        let (_, written) = written_path(reference).filter(|(name, _)| self.value_of(name.span()).is_none())?;
        Some([&self.names.global(self.module, written[0])?, &written[1..]].concat())
    }

    fn global(&mut self, path: Path<'m>, written: &Span) -> Compiled<Operand> {
        let rule = (2..=path.len()).find_map(|end| Some((end, self.names.parameter_count(&path[..end])?)));
        let (start, taken) = match rule {
            Some((end, 0)) => (Operation::Rule(self.linker.id((path[..end].into(), Vec::new())), Vec::new()), end),
            Some(_) => return Err(Obstacle::Invalid(written.clone(), "a function is used as a value".into())),
            None if path[0] == "input" => (Operation::Document(Document::Input), 1),
            None if path.len() > 1 && self.names.leads_to_rule(&path) => return lacking("a package as a value"),
            None => (Operation::Document(Document::Data), 1),
        };
        let start = self.assign(start);
        let field = |holder, key: &&str| self.assign(Operation::Field(holder, Operand::Constant(Value::from(*key))));
        Ok(path[taken..].iter().fold(start, field))
    }

    fn call(&mut self, function: &'m Expr, arguments: &'m [Ref<Expr>]) -> Compiled<Operand> {
        let name = written_path(function).map(|(_, path)| path.join(".")).unwrap_or_default();
        let own = self.global_path(function).and_then(|path| Some((self.names.parameter_count(&path)?, path)));
        let (callee, count) = match (own, name.as_str()) {
            // A rule that is no function does not hide a built-in one.
            (Some((count, path)), _) if count > 0 || arguments.is_empty() => {
                (Callee::Rule(self.linker.id((path, Vec::new()))), count)
            }
            (_, "print") => return Ok(Operand::Constant(true.into())),
            (_, "object.get") => (Callee::ObjectGet, 3),
            (_, "walk") => (Callee::Walk, 1),
            (_, name) => Function::named(name).map(|(function, count)| (Callee::Function(function), count))?,
        };
        let Some((inputs, output @ ([] | [_]))) = arguments.split_at_checked(count) else {
            return Err(Obstacle::Invalid(function.span().clone(), format!("{name}: arity mismatch")));
        };
        let inputs = self.operands(inputs.iter().map(|input| &**input))?;
        let result = match callee {
            Callee::Rule(rule) => self.assign(Operation::Rule(rule, inputs)),
            Callee::Function(function) => self.assign(Operation::Function(function, inputs)),
            Callee::ObjectGet => self.assign(Operation::FieldOr([0, 1, 2].map(|position| inputs[position].clone()))),
            Callee::Walk => {
                let pair = self.slot();
                self.steps.push(Step::Walk { document: inputs[0].clone(), pair });
                Operand::Slot(pair)
            }
        };
        // One more argument takes the result, and the call then only holds or not.
        match output.first() {
            Some(output) => self.unify(output, result).map(|()| Operand::Constant(true.into())),
            None => Ok(result),
        }
    }
}
