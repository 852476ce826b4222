// What guests/echo does, in C.
#include "wasmhost.h"

static void put_environments(wh_writer *w, const wh_environment *e) {
	for (wh_begin_array(w, "environments"); e->id; e++) {
		wh_begin_object(w, NULL);
		wh_put_string(w, "id", e->id);
		wh_put_string(w, "cwd", e->cwd); // with no file grant, it has no sandbox entries
		wh_end(w);
	}
	wh_end(w);
}

static bool echo(wh_call *call) {
	wh_writer w = {0};
	wh_begin_object(&w, NULL);
	wh_put_json(&w, "arguments", wh_parse(call->payload.text));
	wh_put_string(&w, "call_id", call->call_id);
	wh_put_string(&w, "turn_id", call->turn_id);
	wh_put_string(&w, "model", call->model);
	wh_put_string(&w, "turn_metadata", call->turn_metadata);
	wh_begin_object(&w, "truncation");
	wh_put_string(&w, "unit", call->truncation.unit);
	wh_put_int(&w, "limit", call->truncation.limit);
	wh_end(&w);
	wh_begin_object(&w, "source");
	wh_put_string(&w, "kind", call->source.kind);
	wh_end(&w);
	put_environments(&w, call->environments);
	if (wh_bool(wh_arg(call, "history"), true) && call->has_history) {
		const wh_json *item;
		int64_t total;
		if (!wh_history(call, 0, INT32_MAX, &item, &total)) return false;
		for (wh_begin_array(&w, "history"); item->len; item++) wh_put_json(&w, NULL, *item);
	}
	return wh_value(call, wh_finish(call, &w));
}

static const wh_tool tools[] = {
	{
		.name = "echo", .description = "Returns what its call held.", .run = echo, .read_only = true, .parallel = true,
		.input_schema = WH_JSON({"type": "object", "properties": {
			"message": {"type": "string", "description": "any text"},
			"history": {"type": "boolean", "description": "false leaves the conversation unread"}
		}}),
	},
	{0},
};

static const wh_need needs[] = {{.grant = "history", .reason = "to show the conversation"}, {0}};

WH_EXTENSION(.name = "echo", .namespace_ = "functions", .tools = tools, .needs = needs)
