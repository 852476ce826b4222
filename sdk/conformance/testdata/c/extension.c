// The conformance guest in C. See ../../README.md.
#include "wasmhost.h"

bool host(wh_call *call);

static void put_pairs(wh_writer *w, const char *key, const wh_pair *pairs) {
	for (wh_begin_object(w, key); pairs->name; pairs++) wh_put_string(w, pairs->name, pairs->value);
	wh_end(w);
}

#define PUT_OBJECT(w, key, ...) put_pairs(w, key, (wh_pair[]){__VA_ARGS__, {0}})

static bool snapshot(wh_call *c) {
	static int calls;
	wh_writer w = {0};
	wh_begin_object(&w, NULL);
	wh_put_string(&w, "turn_id", c->turn_id);
	wh_put_string(&w, "call_id", c->call_id);
	wh_put_string(&w, "model", c->model);
	wh_put_string(&w, "turn_metadata", c->turn_metadata);
	wh_put_bool(&w, "has_history", c->has_history);
	wh_put_int(&w, "budget", (int64_t)wh_budget(c, 100000));
	wh_put_int(&w, "calls", ++calls);
	PUT_OBJECT(&w, "tool", {"namespace", c->tool.namespace_}, {"name", c->tool.name});
	PUT_OBJECT(&w, "payload", {"kind", c->payload.kind}, {"text", c->payload.text.data});
	PUT_OBJECT(&w, "source", {"kind", c->source.kind}, {"cell_id", c->source.cell_id}, {"nested_call_id", c->source.nested_call_id});
	put_pairs(&w, "settings", c->settings);
	put_pairs(&w, "secrets", c->secrets);
	wh_begin_object(&w, "truncation");
	wh_put_string(&w, "unit", c->truncation.unit);
	wh_put_int(&w, "limit", c->truncation.limit);
	wh_end(&w);
	wh_begin_array(&w, "environments");
	for (const wh_environment *e = c->environments; e->id; e++) {
		wh_begin_object(&w, NULL);
		wh_put_string(&w, "id", e->id);
		wh_put_string(&w, "cwd", e->cwd);
		wh_begin_array(&w, "sandbox");
		for (const wh_sandbox_entry *s = e->sandbox; s->path; s++) PUT_OBJECT(&w, NULL, {"path", s->path}, {"access", s->access});
		wh_end(&w);
		wh_end(&w);
	}
	return wh_value(c, wh_finish(c, &w));
}

static bool values(wh_call *call) {
	wh_writer w = {0};
	wh_begin_object(&w, NULL);
	wh_put_bytes(&w, "text", wh_string_bytes(call, wh_arg(call, "text")));
	wh_put_number(&w, "number", wh_number(wh_arg(call, "number"), 0));
	wh_begin_array(&w, "integers");
	for (wh_json all = wh_arg(call, "integers"), n = {0}; wh_next(all, NULL, &n);) wh_put_int(&w, NULL, wh_int(n, 0));
	return wh_value(call, wh_finish(call, &w));
}

static bool repeat(wh_call *call) { return wh_text_bytes(call, call->payload.text); }

static bool picture(wh_call *call) {
	wh_text(call, "before");
	wh_image(call, "image/png", (wh_bytes){"\x89PNG", 5});
	wh_text(call, "after");
	return wh_value(call, WH_JSON({"width": 3}));
}

static bool choose(wh_call *call) {
	wh_bytes exposure;
	if (!wh_store_get(call, "session", wh_lookup(call->settings, "user"), &exposure)) return false;
	if (exposure.data && !strcmp(exposure.data, "fail")) return wh_fail(call, "failed", "asked to fail");
	if (!exposure.data || exposure.len) wh_offer(call, "repeat", exposure.data);
	return wh_offer(call, "host", NULL) && wh_offer(call, "snapshot", NULL) && wh_offer(call, "values", NULL) && wh_offer(call, "picture", NULL);
}

static const wh_tool tools[] = {
	{.name = "host", .description = "Does one operation.", .run = host},
	{
		.name = "snapshot", .description = "Returns its call.", .run = snapshot,
		.output_schema = WH_JSON({"type": "object"}), .parallel = true, .read_only = true, .search_text = "mirror",
	},
	{
		.name = "values", .description = "Decodes and encodes JSON.", .run = values,
		.input_schema = WH_JSON({
			"type": "object",
			"properties": {
				"text": {"type": "string", "description": "any text"},
				"integers": {"type": "array", "description": "of 64 bits"},
				"number": {"type": "number", "description": "a double"}
			},
			"required": ["text"],
			"additionalProperties": false
		}),
	},
	{.name = "repeat", .description = "Returns its text.", .run = repeat, .custom = true, .grammar = {"regex", ".*"}},
	{.name = "picture", .description = "Returns text, an image and a value.", .run = picture, .exposure = "deferred"},
	{0},
};

static const wh_need needs[] = {
	{.grant = "write", .reason = "to change files", .unmet = "It has no files."},
	{.grant = "secret:TOKEN@{server}", .reason = "for a header", .header = "X-Token"},
	{.grant = "secret:KEY@{server}", .reason = "for a query", .query = "key"},
	{0},
};

static const wh_setting settings[] = {
	{.name = "server", .description = "where secrets go", .default_value = "127.0.0.1"},
	{.name = "user", .description = "who calls", .required = true},
	{0},
};

WH_EXTENSION(
	.name = "conformance", .version = "1.2.3", .description = "Does what it is asked — through its SDK.", .namespace_ = "suite",
	.tools = tools, .needs = needs, .settings = settings, .limits = {INT64_C(3) << 30, 120000})

WH_PER_STEP(choose)
