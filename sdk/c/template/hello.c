#include "wasmhost.h"

static bool greet(wh_call *call) {
	return wh_text(call, "Hello, %s!", wh_string(call, wh_arg(call, "name"), ""));
}

static const wh_tool tools[] = {
	{
		.name = "greet",
		.description = "Greets someone by name.",
		.input_schema = WH_JSON({
			"type": "object",
			"properties": {"name": {"type": "string", "description": "who to greet"}},
			"required": ["name"],
			"additionalProperties": false
		}),
		.read_only = true,
		.run = greet,
	},
	{0},
};

WH_EXTENSION(.name = "hello", .version = "0.1.0", .description = "Greets people.", .tools = tools)
