package abi_test

import (
	"bytes"
	"maps"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/wasmhost/wasmhost/abi"
)

func TestTheBudgetIsTheSmallerOfTheMaximumAndAFifthOverThePolicy(t *testing.T) {
	direct, script := abi.Source{Kind: abi.SourceDirect}, abi.Source{Kind: abi.SourceCodeMode}
	for _, c := range []struct {
		policy        abi.Truncation
		source        abi.Source
		maximum, want int
	}{
		{abi.Truncation{Unit: abi.UnitTokens, Limit: 3}, direct, 1000, 16},
		{abi.Truncation{Unit: abi.UnitTokens, Limit: 10_000}, direct, 1 << 20, 48_000},
		{abi.Truncation{Unit: abi.UnitTokens, Limit: 10_000}, direct, 47_999, 47_999},
		{abi.Truncation{Unit: abi.UnitBytes, Limit: 11}, direct, 1000, 14},
		{abi.Truncation{Unit: abi.UnitTokens, Limit: 3}, script, 1000, 1000},
		{abi.Truncation{}, direct, 1000, 1000},
		{abi.Truncation{Unit: abi.UnitTokens, Limit: math.MaxInt - 1}, direct, math.MaxInt, math.MaxInt},
	} {
		if got := c.policy.Budget(c.source, c.maximum); got != c.want {
			t.Errorf("%+v gives %d", c, got)
		}
	}
}

func TestASnapshotSurvivesTheWire(t *testing.T) {
	call := abi.ToolCall{
		TurnID: "t", CallID: "c", Tool: abi.ToolName{Namespace: "n", Name: "x"}, HasHistory: true,
		Source:       abi.Source{Kind: abi.SourceCodeMode, CellID: "1", NestedCallID: "2"},
		Environments: []abi.Environment{{ID: "e", Cwd: "/", Sandbox: []abi.PathRule{{Path: "/", Access: "read"}}}},
		Payload:      abi.Payload{Kind: abi.KindCustom, Text: strings.Repeat("é", 70_000)},
		Settings:     map[string]string{"a": "b"},
	}
	data, err := abi.Marshal(&call)
	var back abi.ToolCall
	if err != nil || abi.Unmarshal(data, &back, 0) != nil {
		t.Fatal("it does not decode", err)
	}
	if clear(data); !reflect.DeepEqual(call, back) {
		t.Errorf("got %.200v", back)
	}
}

func TestUnknownKeysAreIgnored(t *testing.T) {
	data, _ := msgpack.Marshal(map[string]any{"later": []any{1.5, nil, map[string]int{"a": -70000}}, "value": "1"})
	var output abi.Output
	if err := abi.Unmarshal(data, &output, 0); err != nil || output.Value != "1" {
		t.Errorf("got %+v, %v", output, err)
	}
}

var malformed = map[string]string{
	"":                           "empty",
	"\x91\x01":                   "not a msgpack map",
	"\xdf\xff\xff\xff\xff":       "ends in the middle",
	"\x81\xa1a\xdd\xff\xff\xff":  "ends in the middle",
	"\x81\xa1a\xc6\x7f\x00\x00a": "ends in the middle",
	"\x81\xa1a\xd4\x01\x01":      "extension",
	"\x80\x00":                   "1 bytes follow",
	"\x81\xa5value\xc3":          "wrong type",
	"\x81\x01\x01":               "wrong type",
}

func TestAMalformedMessageIsRefusedBeforeItIsDecoded(t *testing.T) {
	cases := map[string]string{
		strings.Repeat("\x81\xa1a", 101) + "\x01":                                 "deeper than 100",
		"\x81\xa7content\xdd\x00\x10\x00\x00" + strings.Repeat("\x80", 0x10_0000): "more than 500000 values",
	}
	maps.Copy(cases, malformed)
	for data, want := range cases {
		if err := abi.Unmarshal([]byte(data), new(abi.Output), 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gives %v, want %q", data, err, want)
		}
	}
	if err := abi.Unmarshal([]byte(strings.Repeat("\x81\xa1a", 100)+"\x01"), new(abi.Output), 0); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func FuzzUnmarshal(f *testing.F) {
	for data := range malformed {
		f.Add([]byte(data))
	}
	valid, _ := abi.Marshal(&abi.Manifest{Name: "n", Tools: []abi.Tool{{Name: "t", Grammar: &abi.Grammar{}}}})
	f.Add(valid)
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = abi.Unmarshal(data, new(abi.HTTPRequest), 0)
		if abi.Unmarshal(data, new(abi.Manifest), 0) != nil {
			return
		}
		reader := bytes.NewReader(data)
		if err := msgpack.NewDecoder(reader).Skip(); err != nil || reader.Len() > 0 {
			t.Errorf("accepted what is not exactly one value: %v", err)
		}
	})
}
