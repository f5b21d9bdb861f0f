//! The macros that loop: `all`, `exists`, `map`, `filter` and their kin.

use super::{
    Evaluator, cost,
    evaluate::absorb,
    library::sorted_by_key,
    operators::no_overload,
    tree::{Fold, Loop},
};
use crate::value::{Fallible, Map, Val, fail};

impl<'a> Evaluator<'a> {
    pub(super) fn fold(&mut self, fold: &'a Loop) -> Fallible<Val<'a>> {
        let range = self.node(&fold.range)?;
        let depth = self.locals.len();
        let result = match &range {
            Val::List(list) => {
                self.over(fold, list.iter().enumerate().map(|(index, item)| Ok((Val::count(index), item?))))
            }
            Val::Map(map) if fold.binds_two => self.over(fold, map.iter()),
            Val::Map(map) => self.over(fold, map.keys().map(|key| Ok((Val::Null, key)))),
            _ => fail!("expected a list or a map, got {}", range.type_name()),
        };
        self.locals.truncate(depth);
        result
    }

    fn over(
        &mut self,
        fold: &'a Loop,
        entries: impl Iterator<Item = Fallible<(Val<'a>, Val<'a>)>>,
    ) -> Fallible<Val<'a>> {
        let (depth, before) = (self.locals.len(), self.trail);
        let (mut fault, mut first_passed) = (None, None);
        let (mut items, mut pairs, mut passed) = (Vec::new(), Vec::new(), 0);
        for entry in entries {
            let (key, value) = entry?;
            self.trail = before.entering(&value);
            self.locals.truncate(depth);
            self.locals.extend(fold.binds_two.then(|| key.clone()));
            self.locals.push(value.clone());
            let holds = fold.test.as_ref().map_or(Ok(true), |test| self.test(test));
            if let Fold::All | Fold::Exists = fold.fold {
                // The expansion reads its result twice on each turn, and `exists` negates it.
                let decisive = fold.fold == Fold::Exists;
                self.account.charge(3 + u64::from(decisive))?;
                match holds {
                    Ok(holds) if holds == decisive => return Ok(decisive.into()),
                    Ok(_) => {}
                    Err(later) => absorb(&mut fault, later)?,
                }
                continue;
            }
            if !holds? {
                continue;
            }
            passed += 1;
            first_passed = first_passed.or(fold.test.is_some().then_some(self.trail));
            self.account.charge(if fold.fold == Fold::List { cost::LIST + 2 } else { 2 })?;
            let Some(yields) = &fold.yields else { continue };
            match (fold.fold, self.node(yields)?) {
                (Fold::Map, result) => pairs.push((key, result)),
                (Fold::Sorted, order) => pairs.push((order, value)),
                (Fold::MapEntries, Val::Map(map)) => {
                    for entry in map.iter() {
                        let (key, value) = entry?;
                        if Map::put(&mut pairs, key, value, self.meter)? {
                            fail!("insert failed: key already exists");
                        }
                    }
                }
                (Fold::MapEntries, _) => return Err(no_overload()),
                (_, result) => items.push(result),
            }
        }
        self.trail = first_passed.unwrap_or(before);
        self.account.charge(1)?;
        match fold.fold {
            Fold::All | Fold::Exists => fault.map_or(Ok((fold.fold == Fold::All).into()), Err),
            Fold::ExistsOne => Ok((passed == 1).into()),
            Fold::List => Val::list(items),
            Fold::Map | Fold::MapEntries => Val::map(pairs),
            Fold::Sorted => sorted_by_key(pairs),
        }
    }
}
