package abi_test

import (
	"bytes"
	"errors"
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

// fill gives every field a value of its own that is not zero.
func fill(value reflect.Value, next *int) {
	switch *next++; value.Kind() {
	case reflect.String:
		value.SetString(strings.Repeat("é", *next*37))
	case reflect.Int, reflect.Int64:
		value.SetInt(-1 << (*next % 60))
	case reflect.Uint8:
		value.SetUint(uint64(*next))
	case reflect.Float64:
		value.SetFloat(float64(*next) / 4)
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), next)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(value.Index(0), next)
		fill(value.Index(1), next)
	case reflect.Map:
		entry := reflect.New(value.Type().Elem()).Elem()
		fill(entry, next)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.ValueOf("a"), entry)
		value.SetMapIndex(reflect.ValueOf("b"), entry)
	default:
		for _, field := range value.Fields() {
			fill(field, next)
		}
	}
}

func everyMessage() []abi.Message {
	return []abi.Message{
		new(abi.Error), new(abi.ToolCall), new(abi.Output), new(abi.Item), new(abi.Log), new(abi.Progress),
		new(abi.Manifest), new(abi.Step), new(abi.StepTools), new(abi.HTTPRequest), new(abi.HTTPResponse),
		new(abi.FileRequest), new(abi.FilePath), new(abi.FileData), new(abi.FileInfo), new(abi.FileList),
		new(abi.HistoryRequest), new(abi.HistoryPage), new(abi.StoreRequest), new(abi.StoreEntry), new(abi.StoreKeys), new(abi.StoreResult),
		new(abi.ScriptRequest), new(abi.ScriptReply),
	}
}

func TestEveryMessageIsWhatAnotherLibraryMakesOfItsTags(t *testing.T) {
	for _, full := range everyMessage() {
		empty := func() abi.Message { return reflect.New(reflect.TypeOf(full).Elem()).Interface().(abi.Message) }
		fill(reflect.ValueOf(full).Elem(), new(int))
		for _, message := range []abi.Message{full, empty()} {
			theirs, ours := empty(), empty()
			data, _ := msgpack.Marshal(message)
			err := errors.Join(msgpack.Unmarshal(abi.Marshal(message), theirs), abi.Unmarshal(data, ours, 0))
			if clear(data); err != nil || !reflect.DeepEqual(message, theirs) || !reflect.DeepEqual(message, ours) {
				t.Errorf("%T does not survive the wire: %v", message, err)
			}
		}
	}
}

func TestAWholeNumberDoesForAFloat(t *testing.T) {
	var progress abi.Progress
	if err := abi.Unmarshal([]byte("\x82\xa4done\x03\xa5total\xcc\xff"), &progress, 0); err != nil || progress.Done != 3 || progress.Total != 255 {
		t.Errorf("got %+v, %v", progress, err)
	}
}

func TestNilInAMapIsZero(t *testing.T) {
	data, _ := msgpack.Marshal(abi.HTTPRequest{Headers: map[string][]string{"Accept": nil}, TimeoutMS: 1})
	var request abi.HTTPRequest
	if err := abi.Unmarshal(data, &request, 0); err != nil || request.Headers["Accept"] != nil || request.TimeoutMS != 1 {
		t.Errorf("got %+v, %v", request, err)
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

// What is accepted is exactly one value to another library, and survives being written again.
func FuzzUnmarshal(f *testing.F) {
	for data := range malformed {
		f.Add([]byte(data), uint8(2))
	}
	for kind, message := range everyMessage() {
		fill(reflect.ValueOf(message).Elem(), new(int))
		f.Add(abi.Marshal(message), uint8(kind))
	}
	f.Fuzz(func(t *testing.T, data []byte, kind uint8) {
		messages := everyMessage()
		which := int(kind) % len(messages)
		if abi.Unmarshal(data, messages[which], 0) != nil {
			return
		}
		reader := bytes.NewReader(data)
		if err := msgpack.NewDecoder(reader).Skip(); err != nil || reader.Len() > 0 {
			t.Errorf("accepted what is not exactly one value: %v", err)
		}
		written, again := abi.Marshal(messages[which]), everyMessage()[which]
		if err := abi.Unmarshal(written, again, 0); err != nil || !bytes.Equal(abi.Marshal(again), written) {
			t.Errorf("%+v comes back as %+v, %v", messages[which], again, err)
		}
		if abi.Unmarshal(data[:len(data)-1], again, 0) == nil || abi.Unmarshal(append(bytes.Clone(data), 0), again, 0) == nil {
			t.Error("it is also accepted with a byte less or more")
		}
	})
}
