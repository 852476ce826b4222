// The tool host of the conformance guest in C. See ../../README.md.
#include "wasmhost.h"

static const char *text(wh_call *call, const char *name) { return wh_string(call, wh_arg(call, name), ""); }
static int64_t integer(wh_call *call, const char *name) { return wh_int(wh_arg(call, name), 0); }
static bool flag(wh_call *call, const char *name) { return wh_bool(wh_arg(call, name), false); }
static bool is(const char *a, const char *b) { return !strcmp(a, b); }

static const char *json(wh_call *call, wh_json value) {
	wh_writer w = {0};
	wh_put_json(&w, NULL, value);
	return wh_finish(call, &w);
}

static wh_bytes unhex(wh_call *call, wh_json value) {
	const char *digits = wh_string(call, value, "");
	size_t len = strlen(digits) / 2;
	char *data = wh_alloc(call, len, 1);
	for (size_t i = 0; i < len; i++) data[i] = (char)strtol((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
	return (wh_bytes){data, len};
}

static void put_hex(wh_call *call, wh_writer *w, wh_bytes data) {
	char *digits = wh_alloc(call, data.len + 1, 2);
	for (size_t i = 0; i < 2 * data.len; i++) digits[i] = "0123456789abcdef"[(uint8_t)data.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
	wh_put_string(w, "data", digits);
}

static bool put_file(wh_call *call, const char *path, wh_bytes data) {
	const char *mode = text(call, "mode");
	if (is(mode, "new")) return wh_write_new(call, path, data);
	if (is(mode, "append")) return wh_append(call, path, data);
	if (is(mode, "at")) return wh_write_at(call, path, integer(call, "offset"), data);
	return wh_write(call, path, data);
}

static wh_item item(wh_call *call) {
	wh_legacy_event *events = wh_alloc(call, 17, sizeof *events), *next = events;
	for (wh_json event = {0}; next < events + 16 && wh_next(wh_arg(call, "legacy"), NULL, &event);)
		*next++ = (wh_legacy_event){wh_string(call, wh_get(event, "type"), ""), json(call, wh_get(event, "payload"))};
	return (wh_item){text(call, "id"), text(call, "kind"), json(call, wh_arg(call, "payload")), events};
}

static bool change_store(wh_call *call, wh_writer *w, const char *scope, const char *key, wh_bytes to) {
	wh_json expect = wh_arg(call, "expect");
	wh_bytes from = wh_bool(wh_get(expect, "found"), false) ? unhex(call, wh_get(expect, "data")) : WH_NONE;
	bool ok, done = true;
	if (wh_type_of(expect) == WH_OBJECT) ok = wh_store_swap(call, scope, key, from, to, &done);
	else ok = to.data ? wh_store_set(call, scope, key, to) : wh_store_delete(call, scope, key);
	wh_put_bool(w, "done", done);
	return ok;
}

static bool http(wh_call *call, wh_writer *w, wh_bytes body) {
	wh_pair headers[17] = {0}, *next = headers;
	for (wh_json name, values = {0}; wh_next(wh_arg(call, "headers"), &name, &values);)
		for (wh_json value = {0}; next < headers + 16 && wh_next(values, NULL, &value);)
			*next++ = (wh_pair){wh_string(call, name, ""), wh_string(call, value, "")};
	wh_request request = {text(call, "method"), text(call, "url"), headers, body, integer(call, "timeout_ms"), flag(call, "no_redirect")};
	wh_response response;
	if (!wh_http(call, request, &response)) return false;
	wh_put_int(w, "status", response.status);
	wh_put_string(w, "url", response.url);
	put_hex(call, w, response.body);
	wh_begin_array(w, "values");
	for (const wh_pair *h = response.headers; h->name; h++)
		if (is(h->name, text(call, "header"))) wh_put_string(w, NULL, h->value);
	return true;
}

static bool with_libc(wh_call *call, const char *path, const char *to) {
	fputs(text(call, "message"), stdout);
	FILE *in = fopen(path, "rb"), *out = in ? fopen(to, "wb") : NULL;
	if (!out) return wh_fail(call, "failed", "cannot open %s", in ? to : path);
	for (int c; (c = getc(in)) != EOF;) putc(c, out);
	return true; // the SDK flushes, as exit would
}

static bool operate(wh_call *call, wh_writer *w) {
	const char *op = text(call, "op"), *path = text(call, "path"), *to = text(call, "to");
	const char *scope = text(call, "scope"), *key = text(call, "key");
	wh_bytes data = unhex(call, wh_arg(call, "data"));
	call->environment = text(call, "environment");

	if (is(op, "fs_write")) return put_file(call, path, data);
	if (is(op, "transfer")) return wh_read(call, path, &data) && put_file(call, to, data);
	if (is(op, "fs_mkdir")) return wh_mkdir(call, path, flag(call, "recursive"));
	if (is(op, "fs_remove")) return wh_remove(call, path, flag(call, "recursive"));
	if (is(op, "fs_copy")) return wh_copy(call, path, to, flag(call, "recursive"));
	if (is(op, "store_set")) return change_store(call, w, scope, key, data);
	if (is(op, "store_delete")) return change_store(call, w, scope, key, WH_NONE);
	if (is(op, "emit_started")) return wh_emit_started(call, item(call));
	if (is(op, "emit_completed")) return wh_emit_completed(call, item(call));
	if (is(op, "http")) return http(call, w, data);
	if (is(op, "log")) return wh_log(call, text(call, "level"), "%s", text(call, "message"));
	if (is(op, "wasi")) return with_libc(call, path, to);
	if (is(op, "progress"))
		return wh_progress(call, wh_number(wh_arg(call, "done"), 0), wh_number(wh_arg(call, "total"), 0), text(call, "message"));

	if (is(op, "fs_canonicalize")) {
		if (!wh_canonicalize(call, path, &path)) return false;
		wh_put_string(w, "path", path);
	} else if (is(op, "fs_read")) {
		bool eof;
		if (!wh_read_at(call, path, integer(call, "offset"), (size_t)integer(call, "length"), &data, &eof)) return false;
		put_hex(call, w, data);
		wh_put_bool(w, "eof", eof);
	} else if (is(op, "fs_stat")) {
		wh_file_info info;
		if (!wh_stat(call, path, flag(call, "no_follow"), &info)) return false;
		wh_put_string(w, "type", info.type);
		wh_put_int(w, "size", info.size);
		wh_put_int(w, "modified_ms", info.modified_ms);
	} else if (is(op, "fs_list")) {
		const wh_entry *entry;
		if (!wh_list(call, path, &entry)) return false;
		for (wh_begin_array(w, "entries"); entry->name; entry++) wh_put_string(w, NULL, wh_format(call, "%s %s", entry->name, entry->type));
	} else if (is(op, "store_get")) {
		if (!wh_store_get(call, scope, key, &data)) return false;
		wh_put_bool(w, "found", data.data);
		put_hex(call, w, data);
	} else if (is(op, "store_list")) {
		const char *const *keys;
		if (!wh_store_list(call, scope, key, &keys)) return false;
		for (wh_begin_array(w, "keys"); *keys; keys++) wh_put_string(w, NULL, *keys);
	} else if (is(op, "history")) {
		const wh_json *items;
		int64_t total;
		if (!wh_history(call, integer(call, "start"), integer(call, "count"), &items, &total)) return false;
		wh_put_int(w, "total", total);
		for (wh_begin_array(w, "items"); items->len; items++) wh_put_json(w, NULL, *items);
	} else {
		fprintf(stderr, "no operation %s\n", op);
		abort();
	}
	return true;
}

bool host(wh_call *call) {
	wh_writer w = {0};
	wh_begin_object(&w, NULL);
	if (!operate(call, &w)) return wh_fail(call, "failed", "%s: %s", call->error.code, call->error.message);
	return wh_value(call, wh_finish(call, &w));
}
