//! The JSON Schemas describe what the program reads and writes.

use std::{collections::BTreeSet, fs};

use clearance_manifest::objects_in;
use clearance_rules as rules;
use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{clearance, documentation::root};

fn schema(name: &str) -> Value {
    serde_json::from_slice(&fs::read(root().join(format!("schemas/{name}.schema.json"))).unwrap()).unwrap()
}

fn validator(schema: Value) -> impl Fn(&Value) -> Result<(), String> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("schema.json", schema).unwrap();
    let index = compiler.compile("schema.json", &mut schemas).unwrap();
    move |value| schemas.validate(value, index).map_err(|error| format!("{error:#}"))
}

/// Forbids the keys that the schema leaves room for, so that none goes undescribed.
fn close(schema: &mut Value) {
    if schema.get("required").is_some() {
        schema["additionalProperties"] = json!(false);
    }
    schema.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()).for_each(close);
}

#[test]
fn the_report_on_each_rule_s_example_fits_its_schema() {
    let mut schema = schema("report");
    close(&mut schema);
    let validate = validator(schema);
    for rule in rules::all() {
        validate(&clearance(&[&["check", "-", "missing.yaml", "-o", "json"], rule.flags].concat(), rule.bad).json())
            .unwrap();
    }
    assert!(validate(&json!({"version": 1})).is_err());
}

#[test]
fn the_configurations_in_the_manual_fit_their_schema() {
    let validate = validator(schema("config"));
    let pages =
        fs::read_dir(root().join("docs")).unwrap().filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok());
    let blocks = |page: String| {
        page.split("```yaml\n")
            .skip(1)
            .flat_map(|rest| objects_in(rest.split("```").next().unwrap()))
            .collect::<Vec<_>>()
    };
    let configurations: Vec<_> =
        pages.flat_map(blocks).filter(|block| block["version"] == 1 && block["kind"].is_null()).collect();
    assert!(configurations.len() >= 3);
    configurations.iter().for_each(|configuration| validate(configuration).unwrap());
}

/// Asks the program, by way of an unknown key, which keys it takes where `wrap` puts a value.
fn assert_same_keys(schema: &Value, wrap: &dyn Fn(Value) -> Value) {
    if let Some(properties) = schema["properties"].as_object() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, wrap(json!({"?": 1})).to_string()).unwrap();
        let said = clearance(&["check", "--config", file.path().to_str().unwrap()], "").stderr;
        let taken: BTreeSet<_> =
            said.split_once("expected").unwrap_or_else(|| panic!("{said}")).1.split('`').skip(1).step_by(2).collect();
        assert_eq!(taken, properties.keys().map(String::as_str).collect());
        properties.iter().for_each(|(key, inner)| assert_same_keys(inner, &|value| wrap(json!({key: value}))));
    } else if schema["items"].is_object() {
        assert_same_keys(&schema["items"], &|value| wrap(json!([value])));
    } else if schema["additionalProperties"].is_object() {
        assert_same_keys(&schema["additionalProperties"], &|value| wrap(json!({"any": value})));
    }
}

#[test]
fn the_configuration_s_schema_has_the_keys_that_the_program_takes() {
    assert_same_keys(&schema("config"), &|value| value);
}
