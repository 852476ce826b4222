// Converts the line endings of text files.
#include "wasmhost.h"

// Returns the text with that ending on every line, and counts those that had the other.
static wh_bytes with_ending(wh_call *call, wh_bytes text, bool crlf, int64_t *changed) {
	char *converted = wh_alloc(call, text.len, crlf ? 2 : 1);
	size_t n = 0;
	for (size_t i = 0; i < text.len; i++) {
		if (text.data[i] == '\n' && (i && text.data[i - 1] == '\r') != crlf) {
			if (crlf) converted[n++] = '\r';
			else n--;
			++*changed;
		}
		converted[n++] = text.data[i];
	}
	return (wh_bytes){converted, n};
}

// The item of a file. It has the lines that were changed once they are known.
static wh_item item(wh_call *call, int number, const char *path, const int64_t *changed) {
	wh_writer w = {0};
	wh_begin_object(&w, NULL);
	wh_put_string(&w, "path", path);
	if (changed) wh_put_int(&w, "lines", *changed);
	return (wh_item){.id = wh_format(call, "file_%d", number), .kind = "line_endings", .payload = wh_finish(call, &w)};
}

static bool convert_file(wh_call *call, int number, const char *path, bool crlf) {
	wh_bytes text;
	if (!wh_emit_started(call, item(call, number, path, NULL)) || !wh_read(call, path, &text)) return false;
	int64_t changed = 0;
	bool binary = memchr(text.data, 0, text.len);
	if (!binary) text = with_ending(call, text, crlf, &changed);
	if (changed && !wh_write(call, path, text)) return false;
	if (binary) wh_text(call, "%s: left alone, since it is binary or UTF-16", path);
	else wh_text(call, "%s: changed %lld of its lines", path, (long long)changed);
	return wh_emit_completed(call, item(call, number, path, &changed));
}

static bool convert(wh_call *call) {
	bool crlf = !strcmp(wh_string(call, wh_arg(call, "to"), "lf"), "crlf");
	int number = 0;
	for (wh_json paths = wh_arg(call, "paths"), path = {0}; wh_next(paths, NULL, &path);) {
		void *mark = wh_mark(call); // so that memory holds one file at a time
		if (!convert_file(call, ++number, wh_string(call, path, ""), crlf))
			return wh_fail(call, call->error.code, "stopped at path %d, with those before it done: %s", number, call->error.message);
		wh_release(call, mark);
	}
	return true;
}

static const wh_tool tools[] = {
	{
		.name = "convert",
		.description = "Gives every line of some text files the same ending, in place.",
		.input_schema = WH_JSON({
			"type": "object",
			"properties": {
				"paths": {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 1000},
				"to": {"enum": ["lf", "crlf"], "description": "lf by default"}
			},
			"required": ["paths"],
			"additionalProperties": false
		}),
		.run = convert,
	},
	{0},
};

static const wh_need needs[] = {{.grant = "write", .reason = "to rewrite the files"}, {0}};

WH_EXTENSION(.name = "newlines", .version = "0.1.0", .description = "Converts line endings.", .tools = tools, .needs = needs)
