package mcp

import (
	"encoding/json"
	"maps"

	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/schema"
)

type members map[string]json.RawMessage

// membersOf returns those of a JSON object, and none for any other value.
func membersOf(object json.RawMessage) members {
	var all members
	if json.Unmarshal(object, &all) != nil || all == nil {
		return members{}
	}
	return all
}

func (m members) text() json.RawMessage {
	text, _ := jsonio.Marshal(m) // each value was parsed before
	return text
}

// plainSchema returns an input schema in the form that every client takes, as
// some refuse a whole server for one that is otherwise: the type object, no
// choice at the top, and an object for each property. What it takes out comes
// back as rules, to be put in words. Calls are still checked against the original.
func plainSchema(original json.RawMessage) (plain json.RawMessage, rules string, ok bool) {
	if _, err := schema.Cached(string(original)); err != nil {
		return nil, "", false
	}
	const object = `"object"`
	top, taken := membersOf(original), members{}
	if named, _ := jsonio.Unquote(top["type"]); named != "" && named != "object" {
		return nil, "", false
	}
	changed := string(top["type"]) != object || top["properties"] == nil
	properties := members{}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "enum", "const", "not"} {
		if top[keyword] == nil {
			continue
		}
		var branches []json.RawMessage
		_ = json.Unmarshal(top[keyword], &branches) // some have none
		for _, branch := range branches {
			for name, property := range membersOf(membersOf(branch)["properties"]) {
				if other := properties[name]; other != nil && string(other) != string(property) {
					property = json.RawMessage("true") // either may be meant
				}
				properties[name] = property
			}
		}
		taken[keyword], changed = top[keyword], true
		delete(top, keyword)
	}
	maps.Copy(properties, membersOf(top["properties"]))
	for name, property := range properties {
		switch string(property) {
		case "true", "null":
			properties[name], changed = json.RawMessage(`{}`), true
		case "false":
			properties[name], changed = json.RawMessage(`{"not":{}}`), true
		}
	}
	if string(top["required"]) == "null" {
		delete(top, "required")
		changed = true
	}
	if !changed {
		return original, "", true // with its properties in the author's order
	}
	if len(taken) > 0 {
		rules = string(taken.text())
	}
	top["type"], top["properties"] = json.RawMessage(object), properties.text()
	return top.text(), rules, true
}
