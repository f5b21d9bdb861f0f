//! An object as it comes back from the API's own types: no null, no zero where that means absent, and each quantity in
//! its one form.

use clearance_model::{
    amount::Amount,
    data::schemas::{FieldSchema, Form, Schema},
    json,
};
use serde_json::{Map, Value};

pub(crate) fn canonicalise(schema: Schema, value: &mut Value) {
    if value.is_null() {
        *value = zero(schema);
    }
    match (schema.form, value) {
        (Form::Struct(_), Value::Object(fields)) => {
            fields.retain(|name, value| {
                let Some(field) = schema.field(name).filter(|_| !value.is_null()) else { return false };
                canonicalise(schema.of(field), value);
                !is_absent(field, schema.of(field).form, value)
            });
            for field in schema.fields().filter(|field| field.is_always_written && !field.is_pointer) {
                if json::field(fields, field.name).is_none()
                    && !matches!(
                        schema.of(field).form,
                        Form::List(_) | Form::Map(_) | Form::Time | Form::Any | Form::Bytes
                    )
                {
                    canonicalise(schema.of(field), fields.entry(field.name).or_insert(Value::Null));
                }
            }
        }
        (Form::List(_), Value::Array(items)) => items.iter_mut().for_each(|item| canonicalise(schema.item(), item)),
        (Form::Map(Form::Quantity), Value::Object(list)) => {
            list.values_mut().for_each(|value| rewrite(value, Amount::in_thousandths))
        }
        (Form::Map(_), Value::Object(entries)) => {
            entries.values_mut().for_each(|value| canonicalise(schema.item(), value))
        }
        (Form::Quantity, value) => rewrite(value, |amount| amount),
        (Form::Bytes, Value::String(text)) => text.retain(|c| !matches!(c, '\n' | '\r')),
        _ => {}
    }
}

fn zero(schema: Schema) -> Value {
    match schema.form {
        Form::Bool => false.into(),
        Form::Int32 | Form::Int64 | Form::Float | Form::IntOrString | Form::Quantity => 0.into(),
        Form::Text | Form::Bytes => "".into(),
        Form::Struct(_) => Map::new().into(),
        _ => Value::Null,
    }
}

fn rewrite(quantity: &mut Value, round: fn(Amount) -> Amount) {
    if let Ok(amount) = Amount::of_json(quantity) {
        *quantity = round(amount).into();
    }
}

fn is_absent(field: &FieldSchema, form: &Form, value: &Value) -> bool {
    let is_zero = match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty() && matches!(form, Form::Map(_)),
        _ => *value == "" || *value == 0 || *value == false,
    };
    is_zero && !field.is_pointer && !field.is_always_written
}
