package schema

import (
	"fmt"
	"strings"
	"testing"
)

func compiled(t *testing.T, text string) *Schema {
	t.Helper()
	schema, err := Compile([]byte(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return schema
}

// expect checks for a short error with that phrase, or for none if it is empty.
func expect(t *testing.T, what string, err error, phrase string) {
	t.Helper()
	if (err == nil) != (phrase == "") || err != nil && (!strings.Contains(err.Error(), phrase) || len(err.Error()) > 600) {
		t.Errorf("%.200s:\ngot  %.700v\nwant %q", what, err, phrase)
	}
}

// chain has definitions that each use the next as link says, with NEXT for it.
func chain(length int, link string) string {
	var text strings.Builder
	for i := range length {
		fmt.Fprintf(&text, `"d%d":%s,`, i, strings.ReplaceAll(link, "NEXT", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s"d%d":{}}}`, &text, length)
}

func repeated(text string, times int) string {
	return strings.TrimSuffix(strings.Repeat(text+",", times), ",")
}

func nested(open, middle, end string, depth int) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

func TestASchemaThatCouldHarmTheHostIsRefused(t *testing.T) {
	const old = `"$schema":"http://json-schema.org/draft-07/schema",`
	for _, c := range [][2]string{
		{`{"$ref":"#"}`, "cycle"},
		{`{"$REF":"#"}`, "not a keyword"},
		{`{"$anchor":"a","not":{"$ref":"#a"}}`, "cycle"},
		{`{"$dynamicAnchor":"a","anyOf":[{"$dynamicRef":"#a"}]}`, "cycle"},
		{`{"$id":"https://example.com/s","oneOf":[{"$ref":"https://example.com/s"}]}`, "cycle"},
		{`{"if":true,"then":{"allOf":[{"$ref":"#/then"}]}}`, "cycle"},
		{`{"dependentSchemas":{"a":{"$ref":"#"}}}`, "cycle"},
		{`{` + old + `"dependencies":{"a":{"$id":"#x","allOf":[{"$ref":"#x"}]}}}`, "cycle"},
		{`{"properties":{"p":{"$ref":"#/$defs/a~1%20b"}},"$defs":{"a/ b":{"$ref":"#/properties/p"}}}`, "cycle"},
		{`{"properties":{"p":{"$id":"https://example.com/p","$ref":"#"}}}`, `inner "$id"`},
		{`{"$ref":"https://example.com/s"}`, "is remote"},
		{`{"$ref":"other.json#/a"}`, "is remote"},
		{`{"$ref":"#/not"}`, "leads to no schema"},
		{chain(30, `{"allOf":[NEXT,NEXT]}`), "expands to more than"},
		{chain(100, `NEXT`), "chain of more than"},
		{`{"allOf":[` + repeated(`{"properties":{"a":{"$ref":"#"}}}`, 20) + `]}`, "for input that nests"},
		{nested(`{"not":`, "{}", "}", 10_000), "nested too deep"},
		{`{"anyOf":[` + repeated("{}", 11_000) + `]}`, "too large"},
		{`{"properties":{"` + strings.Repeat("k", 1e5) + `":{"anyOf":[` + repeated("{}", 1000) + `]}}}`, "too large"},
		{`{"title":"` + strings.Repeat("a", 1<<20) + `"}`, "the limit is"},
		{`{"pattern":"` + strings.Repeat("a{1000}", 500) + `"}`, "patterns expand"},
		{`{"pattern":"(?!a)"}`, "RE2"},
		{`{"type":"strng"}`, "not a type"},
		{`{"required":true}`, `"required" cannot be a bool`},
		{`{"properties":{"a":null}}`, "null is not a schema"},
		{`{"items":[{}]}`, "prefixItems"},
		{`{"$schema":"http://json-schema.org/draft-04/schema#"}`, `its "$schema" is`},
		{`{"type":"object","type":"string"}`, "appears twice"},
		{`{"properties":{"a":{"$ref":"#/$defs/b","$REF":""}},"$defs":{"b":false}}`, `"$REF" is not a keyword; write "$ref"`},
		{`{"type":"object","Type":"string"}`, `write "type"`},
		{`[]`, "must be an object or a boolean"},
		{`{`, "not JSON"},

		{``, ""},
		{`{"properties":{"Type":{"readonly":true,"Description":"a"}}}`, ""},
		{`{"properties":{"children":{"items":{"$ref":"#"}}}}`, ""},
		{`{"properties":{"p":{"$ref":"#/$defs/a~1%20b%25"}},"$defs":{"a/ b%":{}}}`, ""},
		{`{` + old + `"properties":{"a":{"$id":"#/properties/a","items":[{"$ref":"#/definitions/b"}]}},"definitions":{"b":{}}}`, ""},
	} {
		expect(t, c[0], Check([]byte(c[0])), c[1])
	}
}

func TestAMessageNamesTheWrongField(t *testing.T) {
	schema := compiled(t, `{"type":"object","required":["path"],"additionalProperties":false,"properties":{
		"path":{"type":"string","minLength":1},
		"mode":{"enum":["fast","slow"]},
		"id":{"pattern":"^[a-z]+$"},
		"limit":{"anyOf":[{"type":"integer","maximum":100},{"type":"null"}]},
		"tags":{"uniqueItems":true,"maxItems":2},
		"shape":{"oneOf":[{"required":["radius"]},{"required":["side"]}]},
		"edits":{"type":"array","items":{"$ref":"#edit"}}},
		"$defs":{"edit":{"$anchor":"edit","required":["line"],"properties":{"line":{"type":"integer"}}}}}`)
	for members, want := range map[string]string{
		`"limit":null,"edits":[{"line":1.0}]`: "",
		`"limt":1`:                            `"limt" is not a known field; did you mean "limit"?`,
		`"zzzzzz":1`:                          `the fields are "edits", "id"`,
		`"mode":"quick"`:                      `"mode" must be one of "fast", "slow"`,
		`"id":"` + strings.Repeat("A", 1e6) + `"`: `"id" must match the pattern "^[a-z]+$"`,
		`"limit":"5"`:                       `"limit" must be an integer or null, not a string`,
		`"limit":101`:                       `"limit" must be at most 100`,
		`"tags":[1,2,3]`:                    `"tags" must have at most 2 items, not 3`,
		`"tags":[1,1]`:                      `/properties/tags: uniqueItems`,
		`"shape":{}`:                        `"shape" must fit one of several forms: "radius" is required; or "side" is required`,
		`"shape":{"radius":1,"side":1}`:     `/properties/shape: oneOf: validated against both`,
		`"edits":[{"line":1},{"line":1.5}]`: `"edits[1].line" must be an integer, not a fraction`,
		`"edits":[{}]`:                      `"edits[0].line" is required`,
	} {
		expect(t, members, schema.Validate([]byte(`{"path":"p",`+members+`}`)), want)
	}
	for arguments, want := range map[string]string{
		`{}`: `"path" is required`, `null`: "must be a JSON object, not null", `{"path":`: "ends too early", `{} {}`: "something follows", `{path:1}`: "at byte 2",
		`{"a":` + nested("[", "", "]", 1e6) + `}`: "nested too deep",
	} {
		expect(t, arguments, schema.Validate([]byte(arguments)), want)
	}
}

func TestArgumentsCannotPassAsSomethingElse(t *testing.T) {
	schema := compiled(t, `{"properties":{"task":{"enum":["safe"]},"n":{"type":"integer"},"most":{"maximum":9007199254740992},
		"positive":{"minimum":0},"even":{"multipleOf":2},"one":{"const":1},"ids":{"uniqueItems":true}}}`)
	for arguments, want := range map[string]string{
		`{"task":"evil","t\u0061sk":"safe"}`: `the key "task" appears twice`,
		`{"task":"safe","TASK":"evil"}`:      `did you mean "task"?`,
		`{"taſK":"evil"}`:                    `did you mean "task"?`,
		`{"a":"\ud800"}`:                     "not JSON",
		`{"n":1.0000000000000000001}`:        `"n" has too many digits`,
		`{"n":1e-400}`:                       `"n" has too many digits`,
		`{"most":9007199254740993}`:          `"most" has too many digits`,
		`{"most":1e999999999}`:               `"most" must be at most`,
		`{"positive":-1e-400}`:               `"positive" has too many digits`,
		`{"even":9007199254740993}`:          `"even" has too many digits`,
		`{"one":1.0000000000000000001}`:      `"one" has too many digits`,

		`{"n":123456789012345678901234567890,"positive":0.12345678901234567890,"other":1e999}`: "",
		`{"n":1e3,"ids":[9007199254740992,9007199254740993],"one":1.00000000000000000000}`:     "",
	} {
		expect(t, arguments, schema.Validate([]byte(arguments)), want)
	}
}

func TestArgumentsThatWouldTakeTooLongAreRefused(t *testing.T) {
	doubling := compiled(t, `{"allOf":[`+repeated(`{"properties":{"a":{"$ref":"#"}}}`, 2)+`]}`)
	expect(t, "shallow", doubling.Validate([]byte(nested(`{"a":`, "{}", "}", 8))), "")
	expect(t, "deep", doubling.Validate([]byte(nested(`{"a":`, "{}", "}", 90))), "too long to check")

	text := []byte(`{"a":"` + strings.Repeat("a", 2e6) + `"}`)
	for _, property := range []string{`{"pattern":"` + strings.Repeat("a{0,1000}", 50) + `b"}`, `{"not":{"anyOf":[` + repeated(`{"type":"null"}`, 2000) + `]}}`} {
		expect(t, property, compiled(t, `{"properties":{"a":`+property+`}}`).Validate(text), "too long to check")
	}
}

func TestLargeArgumentsPassAnOrdinarySchema(t *testing.T) {
	schema := compiled(t, `{"properties":{"data":{"type":"string","pattern":"^[A-Za-z0-9+/]*={0,2}$"},
		"rows":{"items":{"required":["n"],"properties":{"n":{"anyOf":[{"type":"integer"},{"type":"null"}]}}}},
		"next":{"anyOf":[{"$ref":"#"},{"type":"null"}]}}}`)
	for _, arguments := range []string{`{"data":"` + strings.Repeat("a", 4e6) + `"}`, `{"rows":[` + repeated(`{"n":1}`, 50_000) + `]}`, nested(`{"next":`, "null", "}", 99)} {
		expect(t, arguments, schema.Validate([]byte(arguments)), "")
	}
}

func TestTheCacheKeepsWhatIsUsedAndDropsTheRest(t *testing.T) {
	used, _ := Cached(`{"title":"used"}`)
	idle, _ := Cached(`{"title":"idle"}`)
	filler := strings.Repeat("x", generationBytes/8)
	for i := range 20 {
		_, _ = Cached(filler[i:])
		if again, _ := Cached(`{"title":"used"}`); again != used {
			t.Fatal("a schema in use was compiled again")
		}
	}
	if again, _ := Cached(`{"title":"idle"}`); again == idle {
		t.Error("an idle schema was kept")
	}
}

func TestPairsAreTypedByTheSchema(t *testing.T) {
	schema := compiled(t, `{"properties":{"s":{"type":"string"},"i":{"$ref":"#/$defs/i"},"f":{"type":"number"},"b":{"type":"boolean"},
		"maybe":{"anyOf":[{"type":"string"},{"type":"null"}]},"level":{"enum":["1","2"]},"o":{"type":"object"},
		"paths":{"type":["null","array"],"items":{"type":"string"}},"ns":{"type":"array","items":{"type":"integer"}}},"$defs":{"i":{"type":"integer"}}}`)
	for pairs, want := range map[string]string{
		`s=007|i=12345678901234567890|f=1.5|b=true`: `{"s":"007","i":12345678901234567890,"f":1.5,"b":true}`,
		`s=null|maybe=null|level=1`:                 `{"s":"null","maybe":null,"level":"1"}`,
		`s="a=é"|maybe=12`:                          `{"s":"\"a=é\"","maybe":"12"}`,
		`paths=1|s=|paths=b|ns=3`:                   `{"paths":["1","b"],"s":"","ns":[3]}`,
		`paths=["a"]|o={"k":1}`:                     `{"paths":["a"],"o":{"k":1}}`,
		`paths=[id].go`:                             `{"paths":["[id].go"]}`,
		`x=1|y=one|z=[true]|w=1|w=a`:                `{"x":1,"y":"one","z":[true],"w":[1,"a"]}`,
	} {
		if got, err := schema.FromPairs(strings.Split(pairs, "|")); string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", pairs, got, err, want)
		}
	}
	for pairs, want := range map[string]string{
		"word": "not key=value", "=1": "not key=value", "s=\xff": "not UTF-8", "s=a|s=b": `"s" is given 2 times`,
		"i=1.5": `"i" must be an integer such as 12, not "1.5"`, "b=yes": "true or false", "o={": "a JSON object", "ns=1|ns=x": `"ns[1]" must be an integer`,
	} {
		_, err := schema.FromPairs(strings.Split(pairs, "|"))
		expect(t, pairs, err, want)
	}
}
