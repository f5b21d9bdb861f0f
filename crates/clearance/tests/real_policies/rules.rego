package own

import future.keywords

never(_) := false

same(x) := x

absent if input.parameters.no

violation[{"msg": name}] { holds[name] }

holds["call"] { not never(input.parameters.no) }
holds["call of what is there"] { not never(input.parameters.one) }
holds["built-in"] { not startswith(input.parameters.no, "a") }
holds["equal"] { not input.parameters.no == 1 }
holds["unified"] { not input.parameters.no = 1 }
holds["unequal"] { not input.parameters.no != 1 }
holds["greater"] { not input.parameters.no > 1 }
holds["member"] { not input.parameters.no in [1] }
holds["equal to a call"] { not same(input.parameters.no) == 1 }
holds["index"] { not input.parameters.map[input.parameters.no] }
holds["equal to an index"] { not input.parameters.map[input.parameters.no] == 1 }
holds["field of a call"] { not same(input.parameters.no).field }
holds["array"] { not input.parameters.one == [input.parameters.no] }
holds["sum"] { not (input.parameters.one + 1) * 2 > 5 }
holds["rule"] { not never(absent) }
holds["text first"] { not never("a" == input.parameters.one) }
holds["text last"] { not never(input.parameters.one == "a") }
holds["nested"] { not never(count([n | some n in [1, 2]; n > 0; not never(input.parameters.no)])) }
holds["in a comprehension"] { count([n | some n in [1, 2]; n > 0; not never(input.parameters.no)]) == 0 }
holds["every"] { every n in [1] { n > 0; not never(input.parameters.no) } }
holds contains "bare" if not never(input.parameters.no)
holds contains "bare, of what is there" if not never(input.parameters.one)

holds["brackets on a new line"] {
	input.parameters.one
	(input.parameters.one + 1) == 2
	[first, _] := split("a:b", ":")
	first == "a"
}

holds[name] {
	name := "first body"
} {
	name := "second body"
}

holds[sprintf("%v %v %v %d", [input.parameters.map, {"a", 1}, [1.5, "b", null], 2])] { true }
holds["failing built-in"] { not to_number("x") }
holds["wrong type"] { count(input.parameters.one) >= 0 }
holds["default"] { object.get(input.parameters, ["map", "no"], 7) == 7 }
holds["order of types"] { "a" > 1; null < false }
holds["division"] { 7 / 2 == 3.5; 1 == 1.0 }
holds["sets"] { {1, 2} - {2} == {1}; count({1} & set()) == 0 }
holds["text"] { regex.match(`^\d+$`, "12"); glob.match("*.a", ["."], "b.a"); strings.any_prefix_match("ab", ["a"]) }
holds["units"] { units.parse_bytes("1Ki") == 1024 }
holds["format that lacks an argument"] { startswith(sprintf("%v %v", [1]), "1 ") }
holds["format of the wrong type"] { sprintf("%d %-3v", ["a", 1]) }
holds["format with too many arguments"] { startswith(sprintf("%v", [1, 2]), "1") }

holds["assigned"] { _value := input.parameters.no }
holds["assigned false"] { _value := never(1) }
holds["assigned text"] { value := "a"; value == "a" }
holds["taken apart"] { {"no": _value} := input.parameters.map }
holds["array of what is absent"] { count([input.parameters.no]) == 1 }
holds["object of what is absent"] { count({"a": input.parameters.no}) == 1 }
holds["set of what is absent"] { count({input.parameters.no, 1}) > 0 }
holds["comprehension of what is absent"] { count([input.parameters.no | true]) == 0 }
holds["set comprehension of what is absent"] { count({input.parameters.no | true}) == 0 }
holds["object comprehension of what is absent"] { count({"a": input.parameters.no | true}) == 0 }
holds["call with what is absent"] { accepts("any", input.parameters.no) }
holds["loop over what is absent"] { some _item in input.parameters.no }
holds["every of what is absent"] { every item in input.parameters.no { item } }
holds["every of nothing"] { every item in [] { item } }
holds["loop over a number"] { input.parameters.one[_] }

accepts("any", _)

accepts("positive", n) := n > 0

size(n) := "small" { n < 2 } else := "middling" { n < 4 } else := "large"

default mode := "off"

mode := "on" if input.parameters.no

doubled[key] := [value, value] { value := input.parameters.map[key] }

listed["a"]

pair([first, _]) := first

holds["head alone"] { accepts("any", 1) }
holds["false result"] { accepts("positive", 0) }
holds["no definition fits"] { not accepts("other", 1) }
holds["else"] { [size(1), size(3), size(5)] == ["small", "middling", "large"] }
holds["default value"] { mode == "off" }
holds["object rule"] { doubled == {"key": ["value", "value"]} }
holds["set rule without a body"] { listed.a }
holds["pattern as a parameter"] { pair([1, 2]) == 1 }
holds["false item"] { [false][_] }
holds["two loops"] { count({[i, j] | [1, 2][i] < [2, 3][j]}) == 3 }
holds["one index twice"] { some i; [1, 2][i] == [3, 2][i]; i == 1 }
holds["key and value"] { some key, "value" in input.parameters.map; key == "key" }
holds["out of order"] { later == 1; later = input.parameters.one }
holds["output argument"] { split("a:b", ":", parts); parts[1] == "b" }
holds["negated item of a loop"] { some n in [1, 2]; not {1}[n]; n == 2 }
holds["unequal to what is absent"] { input.parameters.no != 1 }

either(map) := found { found := map.no } else := found { found := map.key }

wrapped(map) := {"found": found} { found := map.no }

holds["else after what is absent"] { either(input.parameters.map) == "value" }
holds["result that holds what is absent"] { wrapped(input.parameters.map) }
holds["name used again inside"] { n := 1; count([n | some m in [2, 3]; n := m]) == 2; n == 1 }
holds["RE2"] { regex.match(`^{a}[\w-.]+$`, "{a}b-c"); not regex.match(`\w`, "é"); re_match("^a", "ab") }

typed[entry] { name := ["a", "b"][_]; entry := {"type": name} }

holds["assigned from a loop"] { count(typed) == 2; last := ["a"][_]; first := last; again := [first]; again[0] == "a" }
holds["assigned from an output argument"] { split("a:b", ":", parts); first := parts[0]; first == "a" }
holds["any and all"] { any([false, true]); not any({1}); all([]); not all([true, 1]) }
holds["any of what is absent"] { not any(input.parameters.no) }
holds["all of a mixed list"] { all([true, false]) }
holds["casts"] { cast_set([1, 1]) == set_diff({1, 2}, {2}); cast_array({1}) == [1] }
holds["print"] {
	print("what is absent",
		input.parameters.no)
}

factor("k") := 1000
factor("m") := false
factor(unit) := 1 { unit == "" }
factor(unit) := count(unit) { is_array(unit) }

limit("a") := 1
limit("b") := 2
limit("c") := 3
limit("d") := given

given := input.parameters.one

holds["table"] { [factor("k"), factor("k"), factor(""), factor([1, 2]), factor([1])] == [1000, 1000, 1, 2, 1] }
holds["table with a false result"] { factor("m") == false; not factor("m") }
holds["table without a result"] { not factor("x"); factor("x") }
holds["table that reads the input"] { limit("d") == 1 }

members contains input.parameters.map[_]

only(map) := map[_]

default weight(_) := "light"

weight(n) := "heavy" { n > 5 }

holds["loop in a head"] { members == {"value"}; only(input.parameters.map) == "value" }
holds["default of a function"] { [weight(1), weight(9)] == ["light", "heavy"] }
holds["default of a call with what is absent"] { weight(input.parameters.no) }

asked_by_key[{"key": key, "value": value}] { value := {"a": 1, "b": 2, "c": 3}[key] }
asked_by_key[{"key": key, "value": 4}] { key := "b" }
asked_by_key contains {"key": key, "value": 5} if {"a": 1}[key]

also_counted[{"key": key}] { {"a": 1, "b": 2}[key] }

holds[sprintf("asked for a: %v", [value])] { asked_by_key[{"key": "a", "value": value}] }
holds[sprintf("asked for b: %v", [value])] { asked_by_key[{"key": "b", "value": value}] }
holds["asked for what is not there"] { asked_by_key[{"key": "d", "value": _}] }
holds["asked and counted"] { also_counted[{"key": "a"}]; count(also_counted) == 2 }

limits.cpu := 1
limits[name].memory := 2 { name := ["a", "b"][_] }
limits.groups contains name if { some name in input.parameters.no }
limits.never.there := 1 { false }

quota.groups contains name if { some name in input.parameters.no }
quota.never.there := 1 { false }
quota.each[name] := 1 { name := input.parameters.no }

current := input.parameters.one

same_twice(x, x)

holds["heads with keys"] { limits == {"cpu": 1, "a": {"memory": 2}, "b": {"memory": 2}} }
holds["heads with constant keys"] { quota == {"groups": set(), "never": {}, "each": {}} }
holds["with"] { current == 2 with input.parameters.one as 2; current == 1 }
holds["with, and the old value"] { current == 1 with input as {} }
holds["with, in a loop"] { count({n | some m in [1, 2]; n := current with input.parameters.one as m}) == 2 }
holds["walk"] { {path | walk(input.parameters.map, [path, _])} == {[], ["key"]} }
holds["walk as a value"] { [path, value] := walk(input.parameters); value == "value"; path == ["map", "key"] }
holds["parameter twice"] { same_twice(1, 1); not same_twice(1, 2) }
holds["parameter twice, unequal"] { same_twice(1, 2) }
holds["outer variable that comes later"] { found := [n | n := [5, 6][i]]; i = 1; found == [6] }
holds["one name in two comprehensions"] { count([k | [1][k]]) + count([k | [1, 2][k]]) == 3 }
holds["arrays unified"] { [a, 2] = [1, b]; a + b == 3 }
holds["array of another length"] { [_a, _b] := [1, 2, input.parameters.one][_] }
holds["object with more keys"] { some {"a": _a} in [input.parameters.map, {"a": 1, "b": 2}] }
holds["key and value as a test"] { "key", "value" in input.parameters.map; not 0, 2 in [1] }
holds["member of a text"] { "a" in same("a") }
holds["every with keys"] { every key, value in input.parameters.map { key < value } }
holds["every that fails once"] { every n in [1, 2] { n < 2 } }
holds["every of a number"] { every n in input.parameters.one { n } }
holds["negated item in an argument"] { some i; ["a", "b"][i]; not startswith(["a", "b"][i], "a") }
holds["negated pattern"] { not asked_by_key[{"key": "d", "value": 1}] }
holds["false as an output"] { never(1, result); result == false }
holds["zero as a divisor"] { 1 / (input.parameters.one - 1) }
holds["remainder"] { 7 % 4 == 3; 0 - input.parameters.one == -1 }
holds["remainder of a fraction"] { 7.5 % 4 }
holds["default of what is no object"] { object.get(input.parameters.one, "a", 1) }
holds["null is a value"] { object.get({"a": null}, "a", 1) == null; [null][_] }
holds["index that is a text"] { [1][same("0")] }
holds["length of a text"] { count("é") == 1 }
holds["whole path"] { data.own.same(data.own.limits.cpu) == 1 }
holds["object comprehension"] { {k: 1 | some k in ["a", "a"]} == {"a": 1} }
holds["not, with a loop in a call"] { not count([[1], []][_]) > 0 }
holds["not, with a loop in a call that always holds"] { not count([[1], [2]][_]) > 0 }
holds["not, with a loop in a key"] { not input.parameters.map[lower(["KEY", "NO"][_])] }
holds["not, with a call that gives a variable its value"] { not lower(["A", "B"][at]) == "a"; at == 1 }
holds["sum of fractions"] { 0.1 + 0.2 == 0.3; sum([0.1, 0.7]) == 0.8; 0.3 - 0.1 == 0.2; 1 / 3 * 3 == 1 }
holds["number with a space"] { to_number(" 1") }
holds["number with a sign or a bare point"] { to_number("+1") == 1; to_number(".5") == 0.5; to_number("01") == 1 }
holds["number that is infinite"] { to_number("inf") }
holds["case, letter by letter"] { upper("ßa") == "ßA"; lower("İΣ") == "iσ" }

holds[name] {
	some hundredths in numbers.range(-5, 999)
	some factor in [1000, 0.07]
	product := (hundredths / 100) * factor
	exact := (hundredths * (factor * 100)) / 10000
	product != exact
	name := sprintf("%d times %v, rounded up: %v", [hundredths, factor, product > exact])
}
