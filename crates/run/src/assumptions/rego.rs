//! Where OPA fails and `regorus` does not: an object comprehension that gives one key two values.

use clearance_cluster::Cluster;
use clearance_manifest::Node;
use clearance_model::json::text;

use super::naming;

pub(super) fn object_comprehensions(cluster: &Cluster) -> Option<String> {
    let templates = cluster.kind("templates.gatekeeper.sh", "ConstraintTemplate")?.all(cluster);
    let has_one = |template: Node<'_>| {
        let mut texts = template.descendants().filter_map(Node::as_str);
        texts.any(|code| code.contains("package ") && has_object_comprehension(code))
    };
    let is_used = |template: serde_json::Value| {
        cluster.kind("constraints.gatekeeper.sh", text(&template["spec"]["crd"]["spec"]["names"]["kind"])).is_some()
    };
    let found = templates.filter(|one| {
        cluster.originals.with_tree(one.origin, has_one) == Some(true)
            && cluster.original(one.origin).is_some_and(is_used)
    });
    naming(
        "no object comprehension in these ConstraintTemplates gives one key two values, which is an error in OPA",
        found.map(|one| one.name),
    )
}

/// Whether some pair of braces holds a `:` and then a `|`, outside any inner brackets.
fn has_object_comprehension(code: &str) -> bool {
    // For each open bracket, whether a `:` has come in it.
    let (mut open, mut rest) = (Vec::new(), code.chars().peekable());
    while let Some(character) = rest.next() {
        match (character, open.last_mut()) {
            ('#', _) => _ = rest.find(|next| *next == '\n'),
            ('`', _) => _ = rest.find(|next| *next == '`'),
            ('"', _) => {
                while let Some('\\') = rest.find(|next| ['"', '\\'].contains(next)) {
                    rest.next();
                }
            }
            ('{' | '[' | '(', _) => open.push(false),
            ('}' | ']' | ')', _) => _ = open.pop(),
            (':', Some(has_colon)) if rest.peek() != Some(&'=') => *has_colon = true,
            ('|', Some(true)) => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_comprehension_is_told_from_its_lookalikes() {
        for code in ["m := {c.image: c.name | c := all[_]}", r#"p { x := "\""; {f(k): [v] | v := o[k]} }"#] {
            assert!(has_object_comprehension(code), "{code}");
        }
        for code in
            ["{x | x := a[_]}", r#"{{"a": x} | x := a[_]}"#, "p { x := a | b }", r#"{"a:|"}"#, "{ # a: b | c\n}"]
        {
            assert!(!has_object_comprehension(code), "{code}");
        }
    }
}
