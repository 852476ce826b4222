// wasmhost.h: write tools for wasmhost in C11.
//
//	clang --target=wasm32-wasi -mexec-model=reactor -O2 hello.c -o hello.wasm
//
// Include it in any number of files, and use WH_EXTENSION in one. The first part
// is the interface. Names that begin with wh__ are private.
//
//  - A function that returns bool returns false when it fails, and leaves the
//    reason in call->error. A tool that returns false fails with that error, so
//    `if (!wh_read(...)) return false;` passes it on to the model.
//  - Nothing needs freeing: memory is put back after every call. In a long loop,
//    use wh_mark and wh_release. Running out of memory ends the call.
//  - A list ends with an entry of zeros, {0}. In a struct that you fill, what you
//    leave out has its default.
//  - A string that you get is never NULL. A zero byte in it would cut it short, so
//    it becomes U+FFFD; a wh_bytes keeps it. In the text, JSON and messages that
//    you write, bytes that are not UTF-8 become U+FFFD.
#ifndef WASMHOST_H
#define WASMHOST_H

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __wasi__
#include <unistd.h>
#endif

#define WH__API static inline __attribute__((unused))
#define WH__PRINTF(n) __attribute__((format(printf, n, n + 1)))

// ---- Values

// Bytes that you get are followed by a zero, which len does not count.
typedef struct { const char *data; size_t len; } wh_bytes;
typedef struct { const char *name, *value; } wh_pair;

// The bytes of a C string.
WH__API wh_bytes wh_bytes_of(const char *text);
// The value of the first pair with that name, or NULL.
WH__API const char *wh_lookup(const wh_pair *pairs, const char *name);

// The host's codes are denied, not_found, exists, invalid, limit, unavailable and
// failed. Treat any other as failed.
typedef struct { const char *code, *message; } wh_error;

// ---- The call

typedef struct { const char *path, *access; } wh_sandbox_entry;
typedef struct { const char *id, *cwd; const wh_sandbox_entry *sandbox; } wh_environment;
typedef struct { char *data; size_t len, cap; } wh__buffer;
typedef union wh__block { union wh__block *previous; long double aligned; } wh__block;

typedef struct {
	const char *turn_id, *call_id, *model;
	struct { const char *namespace_, *name; } tool;
	struct { const char *kind; wh_bytes text; } payload; // JSON arguments, or a custom tool's text
	const char *turn_metadata;                           // JSON, or empty
	struct { const char *unit; int64_t limit; } truncation;
	struct { const char *kind, *cell_id, *nested_call_id; } source;
	bool has_history;
	const wh_environment *environments; // empty if there is no workspace
	const wh_pair *settings;            // the user's values over the defaults
	const wh_pair *secrets;             // placeholders, to put in a request where the key would go

	const char *environment; // set it to an environment's id, and the file functions work there
	wh_error error;          // the last failure

	wh__block *wh__blocks;
	wh__buffer wh__failure, wh__list, wh__value;
	size_t wh__count; // of the parts or offers in wh__list
} wh_call;

// Zeroed memory for count things of that size, and a formatted string. Like all
// else that the call gives you, they last until it ends or until wh_release.
WH__API void *wh_alloc(wh_call *call, size_t count, size_t size);
WH__API WH__PRINTF(2) const char *wh_format(wh_call *call, const char *format, ...);
// wh_release frees all that the call gave you since wh_mark, but for its error.
WH__API void *wh_mark(wh_call *call);
WH__API void wh_release(wh_call *call, void *mark);

// ---- Reading JSON

// The text of one JSON value. It is a view, with no zero after it. A missing value
// is empty, and reading from it gives missing values and fallbacks.
typedef struct { const char *text; size_t len; } wh_json;
typedef enum { WH_MISSING, WH_NULL, WH_BOOL, WH_NUMBER, WH_STRING, WH_ARRAY, WH_OBJECT } wh_type;

// One of the call's arguments, which the host has checked against the schema.
WH__API wh_json wh_arg(const wh_call *call, const char *name);
// The first value in some text. It is not validated, and is safe to read whatever it holds.
WH__API wh_json wh_parse(wh_bytes text);
WH__API wh_type wh_type_of(wh_json value);
// A member of an object. Of two with one name it is the last, as for the host.
WH__API wh_json wh_get(wh_json object, const char *name);
// Steps through an array or an object; key, a JSON string, may be NULL:
//	for (wh_json item = {0}; wh_next(array, NULL, &item);) ...
WH__API bool wh_next(wh_json container, wh_json *key, wh_json *item);
// These give the fallback if the value is missing or of another type. wh_int drops a
// fraction, and gives INT64_MIN or INT64_MAX for a number beyond them.
WH__API const char *wh_string(wh_call *call, wh_json value, const char *fallback);
WH__API int64_t wh_int(wh_json value, int64_t fallback);
WH__API double wh_number(wh_json value, double fallback);
WH__API bool wh_bool(wh_json value, bool fallback);
// A string with its zero bytes. Its data is NULL if the value is no string.
WH__API wh_bytes wh_string_bytes(wh_call *call, wh_json value);

// ---- Writing JSON

// A JSON literal as a string: WH_JSON({"type": "object"}).
#define WH_JSON(...) #__VA_ARGS__

// A writer starts as {0}. key is the name of a member, or NULL outside an object.
//	wh_writer w = {0};
//	wh_begin_object(&w, NULL);
//	wh_put_int(&w, "lines", 3);
//	wh_end(&w);
//	return wh_value(call, wh_finish(call, &w));
typedef struct { wh__buffer wh__text, wh__closers; } wh_writer;

WH__API void wh_begin_object(wh_writer *w, const char *key);
WH__API void wh_begin_array(wh_writer *w, const char *key);
WH__API void wh_end(wh_writer *w);
WH__API void wh_put_string(wh_writer *w, const char *key, const char *value); // NULL is null
WH__API void wh_put_bytes(wh_writer *w, const char *key, wh_bytes value);     // as a string
WH__API void wh_put_int(wh_writer *w, const char *key, int64_t value);
WH__API void wh_put_number(wh_writer *w, const char *key, double value); // NaN and infinities are null
WH__API void wh_put_bool(wh_writer *w, const char *key, bool value);
WH__API void wh_put_json(wh_writer *w, const char *key, wh_json value); // a missing one is null
// Ends what is still open, returns the text, and empties the writer.
WH__API const char *wh_finish(wh_call *call, wh_writer *w);

// ---- The result

// These add to what the model reads, and return true. An image is image/png,
// image/jpeg, image/gif or image/webp.
WH__API WH__PRINTF(2) bool wh_text(wh_call *call, const char *format, ...);
WH__API bool wh_text_bytes(wh_call *call, wh_bytes text);
WH__API bool wh_image(wh_call *call, const char *media_type, wh_bytes data);
// Sets what hooks and scripts get, and returns true. The model reads it if there is nothing else.
WH__API bool wh_value(wh_call *call, const char *json);
// Sets the error, and returns false.
WH__API WH__PRINTF(3) bool wh_fail(wh_call *call, const char *code, const char *format, ...);
// Whether the last failure had that code.
WH__API bool wh_failed_with(const wh_call *call, const char *code);
// How many bytes of text the tool should return, given its own maximum.
WH__API size_t wh_budget(const wh_call *call, size_t maximum);

// ---- Files
//
// A path is absolute, or relative to the working directory. fopen works too, under
// the same policy, but these errors name the rule that refused and its fix.

// A type is file, directory, symlink or other.
typedef struct { const char *type; int64_t size, modified_ms; } wh_file_info;
typedef struct { const char *name, *type; } wh_entry;

WH__API bool wh_canonicalize(wh_call *call, const char *path, const char **canonical);
// A whole file, however many messages that takes.
WH__API bool wh_read(wh_call *call, const char *path, wh_bytes *data);
// Up to length bytes; 0 is all that fits in a message.
WH__API bool wh_read_at(wh_call *call, const char *path, int64_t offset, size_t length, wh_bytes *data, bool *eof);
// All four create the file. wh_write replaces it, and wh_write_new fails if it exists.
WH__API bool wh_write(wh_call *call, const char *path, wh_bytes data);
WH__API bool wh_write_new(wh_call *call, const char *path, wh_bytes data);
WH__API bool wh_append(wh_call *call, const char *path, wh_bytes data);
WH__API bool wh_write_at(wh_call *call, const char *path, int64_t offset, wh_bytes data);
WH__API bool wh_mkdir(wh_call *call, const char *path, bool recursive);
WH__API bool wh_stat(wh_call *call, const char *path, bool no_follow, wh_file_info *info);
// All entries of a directory, sorted by name.
WH__API bool wh_list(wh_call *call, const char *path, const wh_entry **entries);
WH__API bool wh_remove(wh_call *call, const char *path, bool recursive);
WH__API bool wh_copy(wh_call *call, const char *from, const char *to, bool recursive);

// ---- Stores
//
// A scope is step, turn, session, thread or, with its grant, storage. A wh_bytes
// whose data is NULL, such as WH_NONE, is no value.

#define WH_NONE ((wh_bytes){NULL, 0})

WH__API bool wh_store_get(wh_call *call, const char *scope, const char *key, wh_bytes *value);
// All keys that begin with prefix, sorted, and then NULL.
WH__API bool wh_store_list(wh_call *call, const char *scope, const char *prefix, const char *const **keys);
WH__API bool wh_store_set(wh_call *call, const char *scope, const char *key, wh_bytes value);
WH__API bool wh_store_delete(wh_call *call, const char *scope, const char *key);
// Changes a key at one stroke. *done is false if it did not hold from.
WH__API bool wh_store_swap(wh_call *call, const char *scope, const char *key, wh_bytes from, wh_bytes to, bool *done);

// ---- Items, history, HTTP, log and progress

// An item is work that the user's client shows. One that is started and not completed
// is closed as failed when the call ends. Payloads are JSON.
typedef struct { const char *type, *payload; } wh_legacy_event;
typedef struct { const char *id, *kind, *payload; const wh_legacy_event *legacy; } wh_item;

WH__API bool wh_emit_started(wh_call *call, wh_item item);
WH__API bool wh_emit_completed(wh_call *call, wh_item item);

// Up to count Responses items from start on, and the number in the whole conversation.
// It needs the grant history.
WH__API bool wh_history(wh_call *call, int64_t start, int64_t count, const wh_json **items, int64_t *total);

// A header with several values has a pair for each.
typedef struct {
	const char *method, *url;
	const wh_pair *headers;
	wh_bytes body;
	int64_t timeout_ms;
	bool no_redirect;
} wh_request;
typedef struct { int64_t status; const char *url; const wh_pair *headers; wh_bytes body; } wh_response;

// It needs a net grant. A status such as 404 is no failure. The names of the
// response's headers are written like Content-Type.
WH__API bool wh_http(wh_call *call, wh_request request, wh_response *response);

// A level is debug, info, warn or error. printf goes to the log too.
WH__API WH__PRINTF(3) bool wh_log(wh_call *call, const char *level, const char *format, ...);
// total is 0 if it is unknown.
WH__API bool wh_progress(wh_call *call, double done, double total, const char *message);

// ---- The extension

typedef struct {
	const char *name, *description;
	bool (*run)(wh_call *call);
	const char *input_schema, *output_schema; // JSON Schema
	bool custom;                              // its input is free text, and has no schema
	struct { const char *syntax, *definition; } grammar; // for a custom tool: lark or regex
	// direct, direct_model_only, deferred, deferred_model_only, code_mode_only or hidden
	const char *exposure;
	bool parallel;           // it may run beside other calls
	bool read_only;          // it gives up the right to write files or storage
	const char *search_text; // replaces the text by which a tool search finds it
} wh_tool;

typedef struct {
	const char *grant, *reason;
	const char *header, *query; // for a secret: the one place where it may go
	const char *unmet;          // what the model is told when the grant is missing
} wh_need;

typedef struct { const char *name, *description, *default_value; bool required; } wh_setting;

typedef struct {
	const char *name, *version, *description;
	const char *namespace_; // of its tools; name by default, and "functions" is the top level
	const wh_tool *tools;
	const wh_need *needs;
	const wh_setting *settings;
	struct { int64_t memory_bytes, timeout_ms; } limits; // that it wants raised
	bool fresh_start;      // start anew for each call, instead of from a snapshot
	void (*prepare)(void); // runs once, before the snapshot; with fresh_start, never
} wh_extension;

// Defines the module's exports. It takes the fields of a wh_extension.
#define WH_EXTENSION(...) \
	static const wh_extension wh__extension = {__VA_ARGS__}; \
	WH__EXPORT(wasmhost_describe, (void)) { wh__describe(&wh__extension); } \
	WH__EXPORT(wasmhost_prepare, (void)) { if (wh__extension.prepare) wh__extension.prepare(); } \
	WH__EXPORT(wasmhost_call, (uint32_t length)) { wh__call(&wh__extension, length); }

// Names a `bool choose(wh_call *call)` that runs before every step, and calls wh_offer
// for each tool that the step has. Its call has only settings, and can read stores and log.
#define WH_PER_STEP(choose) WH__EXPORT(wasmhost_tools, (uint32_t length)) { wh__tools(choose, length); }
// An exposure of NULL keeps the tool's own. It returns true.
WH__API bool wh_offer(wh_call *call, const char *tool, const char *exposure);

// ======== The implementation

// Off WebAssembly the imports are plain functions, which a test can define.
#ifdef __wasm__
#define WH__IMPORT(name) __attribute__((import_module("wasmhost_v1"), import_name(#name)))
#define WH__EXPORT(name, params) void name params; __attribute__((export_name(#name))) void name params
#else
#define WH__IMPORT(name)
#define WH__EXPORT(name, params) void name params; void name params
#endif

#define WH__HOST_FUNCTIONS(X) \
	X(fs_canonicalize) X(fs_read) X(fs_write) X(fs_mkdir) X(fs_stat) X(fs_list) X(fs_remove) X(fs_copy) \
	X(store_get) X(store_list) X(store_set) X(store_delete) \
	X(emit_started) X(emit_completed) X(history) X(http) X(log) X(progress)

typedef int32_t wh__import(const void *request, uint32_t length);
#define WH__DECLARE(name) WH__IMPORT(name) wh__import wh__host_##name;
WH__HOST_FUNCTIONS(WH__DECLARE)
WH__IMPORT(input) void wh__host_input(void *message, uint32_t length);
WH__IMPORT(output) void wh__host_output(const void *message, uint32_t length);

// ---- Memory and text

#define WH__REPLACEMENT "\xEF\xBF\xBD"

// No size gets near SIZE_MAX, so that sums of two cannot wrap.
#define WH__MAX_SIZE (SIZE_MAX / 2 - 64)

// Makes room for n more bytes, and a zero, and returns where they go.
WH__API char *wh__grow(wh__buffer *b, size_t n) {
	if (n > WH__MAX_SIZE - b->len) abort();
	if (b->len + n >= b->cap) {
		b->cap = b->len + n + b->len / 2 + 256;
		if (!(b->data = realloc(b->data, b->cap))) abort();
	}
	b->len += n;
	b->data[b->len] = 0;
	return b->data + b->len - n;
}

WH__API void wh__add(wh__buffer *b, const void *data, size_t n) {
	char *to = wh__grow(b, n);
	if (n) memcpy(to, data, n);
}

WH__API void wh__add_byte(wh__buffer *b, unsigned byte) { *wh__grow(b, 1) = (char)byte; }

WH__API void *wh_alloc(wh_call *call, size_t count, size_t size) {
	if (size && count > WH__MAX_SIZE / size) abort();
	wh__block *block = calloc(1, sizeof *block + count * size);
	if (!block) abort();
	block->previous = call->wh__blocks;
	call->wh__blocks = block;
	return block + 1;
}

WH__API void *wh_mark(wh_call *call) { return call->wh__blocks; }

WH__API void wh_release(wh_call *call, void *mark) {
	while (call->wh__blocks && call->wh__blocks != mark) {
		wh__block *block = call->wh__blocks;
		call->wh__blocks = block->previous;
		free(block);
	}
}

// Copies bytes to the call's memory, with room for a zero or for a list's last entry.
WH__API void *wh__copy(wh_call *call, const void *data, size_t n) {
	void *copy = wh_alloc(call, n + 2 * sizeof(void *), 1);
	return n ? memcpy(copy, data, n) : copy;
}

// Moves a buffer to the call's memory.
WH__API void *wh__keep(wh_call *call, wh__buffer *b) {
	void *copy = wh__copy(call, b->data, b->len);
	free(b->data);
	*b = (wh__buffer){0};
	return copy;
}

WH__API wh_bytes wh_bytes_of(const char *text) { return (wh_bytes){text, text ? strlen(text) : 0}; }

WH__API bool wh__equal(wh_bytes bytes, const char *text) {
	return bytes.len == strlen(text) && (!bytes.len || !memcmp(bytes.data, text, bytes.len));
}

WH__API const char *wh_lookup(const wh_pair *pairs, const char *name) {
	for (; pairs && pairs->name; pairs++)
		if (!strcmp(pairs->name, name)) return pairs->value;
	return NULL;
}

WH__API const char *wh__c_string(wh_call *call, wh_bytes bytes) {
	if (!bytes.len) return "";
	if (!memchr(bytes.data, 0, bytes.len)) return wh__copy(call, bytes.data, bytes.len);
	wh__buffer b = {0};
	for (size_t i = 0; i < bytes.len; i++) {
		if (bytes.data[i]) wh__add(&b, bytes.data + i, 1);
		else wh__add(&b, WH__REPLACEMENT, 3);
	}
	return wh__keep(call, &b);
}

WH__API __attribute__((format(printf, 2, 0))) void wh__add_format(wh__buffer *b, const char *format, va_list args) {
	va_list again;
	va_copy(again, args);
	int n = vsnprintf(NULL, 0, format, args);
	if (n < 0) abort();
	vsnprintf(wh__grow(b, (size_t)n), (size_t)n + 1, format, again);
	va_end(again);
}

// Appends what the function's own format and arguments make.
#define WH__ADD_FORMAT(b) do { va_list args; va_start(args, format); wh__add_format(b, format, args); va_end(args); } while (0)

WH__API const char *wh_format(wh_call *call, const char *format, ...) {
	wh__buffer b = {0};
	WH__ADD_FORMAT(&b);
	return wh__keep(call, &b);
}

// The length of the UTF-8 character that text begins with, or 0 if it is none.
WH__API size_t wh__character(const char *text, size_t len) {
	const uint8_t *p = (const uint8_t *)text;
	if (p[0] < 0x80) return 1;
	size_t n = p[0] < 0xC2 ? 0 : p[0] < 0xE0 ? 2 : p[0] < 0xF0 ? 3 : p[0] < 0xF5 ? 4 : 0;
	if (!n || n > len) return 0;
	// The second byte rules out overlong forms, surrogates, and all past U+10FFFF.
	if (p[1] < (p[0] == 0xE0 ? 0xA0 : p[0] == 0xF0 ? 0x90 : 0x80)) return 0;
	if (p[1] > (p[0] == 0xED ? 0x9F : p[0] == 0xF4 ? 0x8F : 0xBF)) return 0;
	for (size_t i = 2; i < n; i++)
		if ((p[i] & 0xC0) != 0x80) return 0;
	return n;
}

// Appends text as valid UTF-8, with JSON's escapes if asked.
WH__API void wh__add_text(wh__buffer *b, wh_bytes text, bool escape) {
	static const char plain[] = "\"\\\n\r\t", escaped[] = "\"\\nrt", hex[] = "0123456789abcdef";
	size_t from = 0;
	for (size_t i = 0; i < text.len;) {
		uint8_t c = (uint8_t)text.data[i];
		size_t n = wh__character(text.data + i, text.len - i);
		if (n && !(escape && (c < 0x20 || c == '"' || c == '\\'))) {
			i += n;
			continue;
		}
		wh__add(b, text.data + from, i - from);
		from = ++i;
		const char *known = memchr(plain, c, sizeof plain - 1);
		if (!n) wh__add(b, WH__REPLACEMENT, 3);
		else if (known) wh__add(b, (char[]){'\\', escaped[known - plain]}, 2);
		else wh__add(b, (char[]){'\\', 'u', '0', '0', hex[c >> 4], hex[c & 15]}, 6);
	}
	if (from < text.len) wh__add(b, text.data + from, text.len - from);
}

// ---- Reading JSON. Nothing recurses, so no depth can overflow the stack.

WH__API bool wh__is_gap(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == ',' || c == ':'; }

// The next value between p and end.
WH__API wh_json wh__scan(const char *p, const char *end) {
	while (p < end && wh__is_gap(*p)) p++;
	const char *start = p;
	size_t depth = 0;
	do {
		if (p == end) return (wh_json){0};
		char c = *p++;
		if (c == '"') {
			while (p < end && *p != '"') p += *p == '\\' && end - p > 1 ? 2 : 1;
			if (p == end) return (wh_json){0};
			p++;
		} else if (c == '{' || c == '[') {
			depth++;
		} else if (c == '}' || c == ']') {
			if (!depth) return (wh_json){0};
			depth--;
		} else if (!depth) {
			while (p < end && !wh__is_gap(*p) && *p != '}' && *p != ']') p++;
		}
	} while (depth);
	return (wh_json){start, (size_t)(p - start)};
}

WH__API wh_json wh_parse(wh_bytes text) {
	// A file may begin with a byte order mark.
	size_t mark = text.len >= 3 && !memcmp(text.data, "\xEF\xBB\xBF", 3) ? 3 : 0;
	return text.len ? wh__scan(text.data + mark, text.data + text.len) : (wh_json){0};
}

WH__API wh_type wh_type_of(wh_json value) {
	if (!value.len) return WH_MISSING;
	char c = value.text[0];
	if (c == '-' || (c >= '0' && c <= '9')) return WH_NUMBER;
	if (value.len < 2) return WH_MISSING;
	if (c == '"') return WH_STRING;
	if (c == '[') return WH_ARRAY;
	if (c == '{') return WH_OBJECT;
	wh_bytes word = {value.text, value.len};
	return wh__equal(word, "null") ? WH_NULL : wh__equal(word, "true") || wh__equal(word, "false") ? WH_BOOL : WH_MISSING;
}

WH__API bool wh_next(wh_json container, wh_json *key, wh_json *item) {
	wh_type type = wh_type_of(container);
	if (type != WH_ARRAY && type != WH_OBJECT) return false;
	const char *p = item->len ? item->text + item->len : container.text + 1, *end = container.text + container.len;
	wh_json name = {0};
	if (type == WH_OBJECT) {
		name = wh__scan(p, end);
		if (wh_type_of(name) != WH_STRING) return false;
		p = name.text + name.len;
	}
	if (key) *key = name;
	*item = wh__scan(p, end);
	return item->len > 0;
}

// The number in a \uXXXX at p, or -1.
WH__API int32_t wh__code_unit(const char *p, const char *end) {
	if (end - p < 6 || p[0] != '\\' || p[1] != 'u') return -1;
	int32_t unit = 0;
	for (int i = 2; i < 6; i++) {
		int letter = p[i] | 0x20;
		if (p[i] >= '0' && p[i] <= '9') unit = unit * 16 + p[i] - '0';
		else if (letter >= 'a' && letter <= 'f') unit = unit * 16 + letter - 'a' + 10;
		else return -1;
	}
	return unit;
}

// Decodes the byte or escape at *p into to, moves on, and returns how many bytes it
// wrote, which is never more than it read.
WH__API size_t wh__unescape(const char **p, const char *end, char *to) {
	static const char escaped[] = "bfnrt", plain[] = "\b\f\n\r\t";
	int32_t c = wh__code_unit(*p, end);
	if (c < 0) {
		*to = *(*p)++;
		if (*to == '\\' && *p < end) {
			const char *known = memchr(escaped, **p, sizeof escaped - 1);
			*to = known ? plain[known - escaped] : **p;
			++*p;
		}
		return 1;
	}
	*p += 6;
	if (c >= 0xD800 && c < 0xE000) {
		int32_t low = wh__code_unit(*p, end);
		bool paired = c < 0xDC00 && low >= 0xDC00 && low < 0xE000;
		c = paired ? 0x10000 + ((c - 0xD800) << 10) + (low - 0xDC00) : 0xFFFD;
		if (paired) *p += 6;
	}
	size_t n = c < 0x80 ? 1 : c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
	for (size_t i = n - 1; i > 0; i--, c >>= 6) to[i] = (char)(0x80 | (c & 0x3F));
	to[0] = (char)(n == 1 ? c : (0xF00 >> n) | c);
	return n;
}

WH__API bool wh__is_key(wh_json key, const char *name) {
	const char *p = key.text + 1, *end = key.text + key.len - 1;
	while (p < end) {
		char decoded[4];
		size_t n = wh__unescape(&p, end, decoded);
		for (size_t i = 0; i < n; i++)
			if (!*name || *name++ != decoded[i]) return false;
	}
	return !*name;
}

WH__API wh_json wh_get(wh_json object, const char *name) {
	wh_json found = {0};
	if (wh_type_of(object) != WH_OBJECT) return found;
	for (wh_json key, item = {0}; wh_next(object, &key, &item);)
		if (wh__is_key(key, name)) found = item;
	return found;
}

WH__API wh_json wh_arg(const wh_call *call, const char *name) { return wh_get(wh_parse(call->payload.text), name); }

WH__API wh_bytes wh_string_bytes(wh_call *call, wh_json value) {
	if (wh_type_of(value) != WH_STRING) return WH_NONE;
	char *to = wh_alloc(call, value.len, 1);
	size_t n = 0;
	for (const char *p = value.text + 1, *end = value.text + value.len - 1; p < end;) n += wh__unescape(&p, end, to + n);
	return (wh_bytes){to, n};
}

WH__API const char *wh_string(wh_call *call, wh_json value, const char *fallback) {
	wh_bytes text = wh_string_bytes(call, value);
	return !text.data ? fallback : strlen(text.data) == text.len ? text.data : wh__c_string(call, text);
}

WH__API double wh_number(wh_json value, double fallback) {
	if (wh_type_of(value) != WH_NUMBER) return fallback;
	wh__buffer b = {0}; // strtod needs a zero at the end
	wh__add(&b, value.text, value.len);
	char *end;
	double number = strtod(b.data, &end);
	bool whole = end == b.data + b.len && !isnan(number);
	free(b.data);
	return whole ? number : fallback;
}

WH__API int64_t wh_int(wh_json value, int64_t fallback) {
	if (wh_type_of(value) != WH_NUMBER) return fallback;
	// Plain digits do not go through a double, which has only 53 bits.
	char digits[24] = {0}, *end = digits;
	if (value.len < sizeof digits) {
		int64_t exact = strtoll(memcpy(digits, value.text, value.len), &end, 10);
		if (end == digits + value.len) return exact;
	}
	double number = wh_number(value, NAN);
	return isnan(number) ? fallback : number >= 0x1p63 ? INT64_MAX : number <= -0x1p63 ? INT64_MIN : (int64_t)number;
}

WH__API bool wh_bool(wh_json value, bool fallback) { return wh_type_of(value) == WH_BOOL ? value.text[0] == 't' : fallback; }

// ---- Writing JSON

WH__API void wh__quote(wh__buffer *b, wh_bytes text) {
	wh__add_byte(b, '"');
	wh__add_text(b, text, true);
	wh__add_byte(b, '"');
}

// Writes what goes before a value, and returns where that goes.
WH__API wh__buffer *wh__member(wh_writer *w, const char *key) {
	wh__buffer *b = &w->wh__text;
	if (b->len && b->data[b->len - 1] != '{' && b->data[b->len - 1] != '[') wh__add_byte(b, ',');
	if (key) {
		wh__quote(b, wh_bytes_of(key));
		wh__add_byte(b, ':');
	}
	return b;
}

WH__API void wh__put_word(wh_writer *w, const char *key, const char *word) { wh__add(wh__member(w, key), word, strlen(word)); }

WH__API void wh_begin_object(wh_writer *w, const char *key) {
	wh__put_word(w, key, "{");
	wh__add_byte(&w->wh__closers, '}');
}

WH__API void wh_begin_array(wh_writer *w, const char *key) {
	wh__put_word(w, key, "[");
	wh__add_byte(&w->wh__closers, ']');
}

WH__API void wh_end(wh_writer *w) {
	if (w->wh__closers.len) wh__add(&w->wh__text, w->wh__closers.data + --w->wh__closers.len, 1);
}

WH__API void wh_put_bytes(wh_writer *w, const char *key, wh_bytes value) { wh__quote(wh__member(w, key), value); }

WH__API void wh_put_string(wh_writer *w, const char *key, const char *value) {
	if (value) wh_put_bytes(w, key, wh_bytes_of(value));
	else wh__put_word(w, key, "null");
}

WH__API void wh_put_int(wh_writer *w, const char *key, int64_t value) {
	char text[24];
	snprintf(text, sizeof text, "%lld", (long long)value);
	wh__put_word(w, key, text);
}

WH__API void wh_put_number(wh_writer *w, const char *key, double value) {
	char text[32] = "null";
	// 17 digits always give the number back, but would write 0.1 as 0.10000000000000001.
	for (int digits = 15; isfinite(value) && digits <= 17; digits++) {
		snprintf(text, sizeof text, "%.*g", digits, value);
		if (strtod(text, NULL) == value) break;
	}
	wh__put_word(w, key, text);
}

WH__API void wh_put_bool(wh_writer *w, const char *key, bool value) { wh__put_word(w, key, value ? "true" : "false"); }

WH__API void wh_put_json(wh_writer *w, const char *key, wh_json value) {
	if (value.len) wh__add_text(wh__member(w, key), (wh_bytes){value.text, value.len}, false);
	else wh__put_word(w, key, "null");
}

WH__API const char *wh_finish(wh_call *call, wh_writer *w) {
	while (w->wh__closers.len) wh_end(w);
	free(w->wh__closers.data);
	w->wh__closers = (wh__buffer){0};
	return wh__keep(call, &w->wh__text);
}

// ---- Reading msgpack. What is cut short, or of the wrong type, reads as zero.

typedef struct { const char *p, *end; } wh__cursor;

typedef struct {
	enum { WH__NIL, WH__BOOL, WH__INT, WH__BYTES, WH__ARRAY, WH__MAP } type;
	int64_t number;  // of a bool or an int
	size_t len;      // the bytes of a str or bin, or the values in an array or map, keys included
	wh__cursor rest; // where those begin
} wh__node;

// Reads the head of a value, and its bytes if it has any. A bad one ends the message.
WH__API wh__node wh__head(wh__cursor *c) {
	wh__node node = {0};
	if (c->p == c->end) return node;
	unsigned tag = (uint8_t)*c->p++, width = 0;
	uint64_t n = 0;
	bool bad = false;
	if (tag < 0x80) node.type = WH__INT, n = tag;
	else if (tag < 0x90) node.type = WH__MAP, n = tag & 15;
	else if (tag < 0xA0) node.type = WH__ARRAY, n = tag & 15;
	else if (tag < 0xC0) node.type = WH__BYTES, n = tag & 31;
	else if (tag >= 0xE0) node.type = WH__INT, n = (uint64_t)tag - 0x100;
	else if (tag >= 0xDE) node.type = WH__MAP, width = 2u << (tag - 0xDE);
	else if (tag >= 0xDC) node.type = WH__ARRAY, width = 2u << (tag - 0xDC);
	else if (tag >= 0xD9) node.type = WH__BYTES, width = 1u << (tag - 0xD9);
	else if (tag >= 0xCC && tag <= 0xD3) node.type = WH__INT, width = 1u << (tag & 3);
	else if (tag == 0xCA || tag == 0xCB) width = 4u << (tag & 1); // no key that we read is a float
	else if (tag >= 0xC4 && tag <= 0xC6) node.type = WH__BYTES, width = 1u << (tag - 0xC4);
	else if (tag == 0xC2 || tag == 0xC3) node.type = WH__BOOL, n = tag & 1;
	else bad = tag != 0xC0;

	bad = bad || width > (size_t)(c->end - c->p);
	if (!bad && tag >= 0xD0 && tag <= 0xD3 && (*c->p & 0x80)) n = UINT64_MAX;
	for (; !bad && width; width--) n = n << 8 | (uint8_t)*c->p++;
	if (node.type == WH__MAP) n *= 2;
	// Every value takes a byte at least, so no count can pass the bytes that are left.
	if (bad || (node.type >= WH__BYTES && n > (size_t)(c->end - c->p))) {
		c->p = c->end;
		return (wh__node){0};
	}
	node.rest = *c;
	if (node.type >= WH__BYTES) node.len = (size_t)n;
	else node.number = tag == 0xCF && n > INT64_MAX ? INT64_MAX : (int64_t)n;
	if (node.type == WH__BYTES) c->p += node.len;
	return node;
}

// Takes the next value out of an array or map.
WH__API wh__node wh__take(wh__node *container) {
	if (container->type < WH__ARRAY || !container->len) return (wh__node){0};
	container->len--;
	wh__cursor *c = &container->rest;
	wh__node node = wh__head(c);
	for (uint64_t left = node.type >= WH__ARRAY ? node.len : 0; left && c->p != c->end; left--) {
		wh__node inner = wh__head(c);
		if (inner.type >= WH__ARRAY) left += inner.len;
	}
	return node;
}

WH__API wh_bytes wh__view(wh__node node) { return node.type == WH__BYTES ? (wh_bytes){node.rest.p, node.len} : (wh_bytes){"", 0}; }

WH__API wh__node wh__field(wh__node map, const char *key) {
	while (map.type == WH__MAP && map.len) {
		wh__node name = wh__take(&map), value = wh__take(&map);
		if (wh__equal(wh__view(name), key)) return value;
	}
	return (wh__node){0};
}

// A field that must be an array or a map, or else is empty.
WH__API wh__node wh__container(wh__node map, const char *key, unsigned type) {
	wh__node node = wh__field(map, key);
	return node.type == type ? node : (wh__node){0};
}

WH__API const char *wh__get_string(wh_call *call, wh__node map, const char *key) {
	return wh__c_string(call, wh__view(wh__field(map, key)));
}

WH__API wh_bytes wh__get_bytes(wh_call *call, wh__node map, const char *key) {
	wh_bytes view = wh__view(wh__field(map, key));
	return (wh_bytes){wh__copy(call, view.data, view.len), view.len};
}

// A map of strings, or of arrays of strings.
WH__API const wh_pair *wh__get_pairs(wh_call *call, wh__node map, const char *key) {
	wh__buffer pairs = {0};
	for (wh__node all = wh__container(map, key, WH__MAP); all.len;) {
		const char *name = wh__c_string(call, wh__view(wh__take(&all)));
		wh__node value = wh__take(&all);
		for (size_t n = value.type == WH__ARRAY ? value.len : 1; n; n--) {
			wh_pair pair = {name, wh__c_string(call, wh__view(value.type == WH__ARRAY ? wh__take(&value) : value))};
			wh__add(&pairs, &pair, sizeof pair);
		}
	}
	return wh__keep(call, &pairs);
}

// ---- Writing msgpack. Every head has its widest form, so that counts can be filled in later.

enum { WH__TAG_BIN = 0xC6, WH__TAG_FLOAT = 0xCB, WH__TAG_INT = 0xD3, WH__TAG_STR = 0xDB, WH__TAG_ARRAY = 0xDD, WH__TAG_MAP = 0xDF };

WH__API void wh__big_endian(char *to, uint64_t n, size_t width) {
	for (; width; n >>= 8) to[--width] = (char)n;
}

// Writes a head, and returns where its number is.
WH__API size_t wh__pack_head(wh__buffer *b, unsigned tag, uint64_t n) {
	size_t width = tag == WH__TAG_INT || tag == WH__TAG_FLOAT ? 8 : 4;
	char *to = wh__grow(b, 1 + width);
	*to = (char)tag;
	wh__big_endian(to + 1, n, width);
	return b->len - width;
}

WH__API void wh__pack_bytes(wh__buffer *b, unsigned tag, wh_bytes bytes) {
	wh__pack_head(b, tag, bytes.len);
	wh__add(b, bytes.data, bytes.len);
}

// A map or an array that is being written. Only the innermost may be added to.
typedef struct { wh__buffer *b; size_t at, count; } wh__open;

WH__API wh__open wh__begin(wh__buffer *b, unsigned tag) { return (wh__open){b, wh__pack_head(b, tag, 0), 0}; }

// Counts one more value, writes its key if it has one, and returns where it goes.
WH__API wh__buffer *wh__entry(wh__open *o, const char *key) {
	wh__big_endian(o->b->data + o->at, ++o->count, 4);
	if (key) wh__pack_bytes(o->b, WH__TAG_STR, wh_bytes_of(key));
	return o->b;
}

WH__API wh__open wh__set_map(wh__open *o, const char *key) { return wh__begin(wh__entry(o, key), WH__TAG_MAP); }
WH__API wh__open wh__set_array(wh__open *o, const char *key) { return wh__begin(wh__entry(o, key), WH__TAG_ARRAY); }
WH__API void wh__set_bin(wh__open *o, const char *key, wh_bytes v) { wh__pack_bytes(wh__entry(o, key), WH__TAG_BIN, v); }
WH__API void wh__set_int(wh__open *o, const char *key, int64_t v) { wh__pack_head(wh__entry(o, key), WH__TAG_INT, (uint64_t)v); }
WH__API void wh__set_bool(wh__open *o, const char *key, bool v) { wh__add_byte(wh__entry(o, key), v ? 0xC3 : 0xC2); }

WH__API void wh__set_float(wh__open *o, const char *key, double v) {
	uint64_t bits;
	memcpy(&bits, &v, sizeof bits);
	wh__pack_head(wh__entry(o, key), WH__TAG_FLOAT, bits);
}

// A name, such as a path, goes as it is: mended, it would name something else.
WH__API void wh__set_string(wh__open *o, const char *key, const char *v) {
	wh__pack_bytes(wh__entry(o, key), WH__TAG_STR, wh_bytes_of(v));
}

WH__API void wh__set_text(wh__open *o, const char *key, wh_bytes v) {
	size_t at = wh__pack_head(wh__entry(o, key), WH__TAG_STR, 0);
	wh__add_text(o->b, v, false);
	wh__big_endian(o->b->data + at, o->b->len - at - 4, 4);
}

// ---- The result

// Begins the next part of the output, or the next offer of a step.
WH__API wh__open wh__listed(wh_call *call) {
	call->wh__count++;
	return wh__begin(&call->wh__list, WH__TAG_MAP);
}

WH__API bool wh_text_bytes(wh_call *call, wh_bytes text) {
	wh__open part = wh__listed(call);
	wh__set_string(&part, "type", "text");
	wh__set_text(&part, "text", text);
	return true;
}

WH__API bool wh_text(wh_call *call, const char *format, ...) {
	wh__buffer b = {0};
	WH__ADD_FORMAT(&b);
	wh_text_bytes(call, (wh_bytes){b.data, b.len});
	free(b.data);
	return true;
}

WH__API bool wh_image(wh_call *call, const char *media_type, wh_bytes data) {
	wh__open part = wh__listed(call);
	wh__set_string(&part, "type", "image");
	wh__set_string(&part, "media_type", media_type);
	wh__set_bin(&part, "data", data);
	return true;
}

WH__API bool wh_value(wh_call *call, const char *json) {
	call->wh__value.len = 0;
	wh__add(&call->wh__value, json, wh_bytes_of(json).len);
	return true;
}

WH__API bool wh_offer(wh_call *call, const char *tool, const char *exposure) {
	wh__open offer = wh__listed(call);
	wh__set_string(&offer, "name", tool);
	wh__set_string(&offer, "exposure", exposure);
	return true;
}

WH__API bool wh_fail(wh_call *call, const char *code, const char *format, ...) {
	// The arguments may point into the last error, so that is freed last.
	wh__buffer b = {0};
	size_t code_size = strlen(code) + 1;
	wh__add(&b, code, code_size);
	WH__ADD_FORMAT(&b);
	free(call->wh__failure.data);
	call->wh__failure = b;
	call->error = (wh_error){b.data, b.data + code_size};
	return false;
}

WH__API bool wh_failed_with(const wh_call *call, const char *code) { return !strcmp(call->error.code, code); }

WH__API size_t wh_budget(const wh_call *call, size_t maximum) {
	int64_t limit = call->truncation.limit;
	if (limit <= 0 || limit > INT64_MAX / 6 - 1 || !strcmp(call->source.kind, "code_mode")) return maximum;
	uint64_t bytes = (uint64_t)(limit * 6 + 4) / 5 * (strcmp(call->truncation.unit, "tokens") ? 1 : 4);
	return bytes < maximum ? (size_t)bytes : maximum;
}

// ---- Host functions

// Fetches the waiting message into b, in place of what that held.
WH__API wh__node wh__receive(wh__buffer *b, uint32_t length) {
	b->len = 0;
	char *message = wh__grow(b, length);
	wh__host_input(message, length);
	return wh__head(&(wh__cursor){message, message + length});
}

// One request and its reply, which share a buffer.
typedef struct { wh__buffer b; wh__open request; wh__node reply; } wh__exchange;

WH__API wh__open *wh__request(wh__exchange *x) {
	*x = (wh__exchange){0};
	x->request = wh__begin(&x->b, WH__TAG_MAP);
	return &x->request;
}

// Sends the request. After a failure the reply is empty, so results read as zero.
WH__API bool wh__ask(wh_call *call, wh__import *import, wh__exchange *x) {
	int32_t length = import(x->b.data, (uint32_t)x->b.len);
	if (length > 0) x->reply = wh__receive(&x->b, (uint32_t)length);
	if (length >= 0) return true;
	wh__node error = wh__receive(&x->b, 0u - (uint32_t)length);
	void *mark = wh_mark(call);
	wh_fail(call, wh__get_string(call, error, "code"), "%s", wh__get_string(call, error, "message"));
	wh_release(call, mark);
	return false;
}

WH__API bool wh__done(wh__exchange *x, bool ok) {
	free(x->b.data);
	return ok;
}

WH__API bool wh__tell(wh_call *call, wh__import *import, wh__exchange *x) { return wh__done(x, wh__ask(call, import, x)); }

WH__API wh__open *wh__file_request(wh_call *call, wh__exchange *x, const char *path) {
	wh__set_string(wh__request(x), "path", path);
	wh__set_string(&x->request, "environment", call->environment);
	return &x->request;
}

WH__API bool wh_canonicalize(wh_call *call, const char *path, const char **canonical) {
	wh__exchange x;
	wh__file_request(call, &x, path);
	bool ok = wh__ask(call, wh__host_fs_canonicalize, &x);
	*canonical = wh__get_string(call, x.reply, "path");
	return wh__done(&x, ok);
}

WH__API bool wh_read_at(wh_call *call, const char *path, int64_t offset, size_t length, wh_bytes *data, bool *eof) {
	wh__exchange x;
	wh__set_int(wh__file_request(call, &x, path), "offset", offset);
	wh__set_int(&x.request, "length", (int64_t)length);
	bool ok = wh__ask(call, wh__host_fs_read, &x);
	*data = wh__get_bytes(call, x.reply, "data");
	*eof = wh__field(x.reply, "eof").number;
	return wh__done(&x, ok);
}

WH__API bool wh_read(wh_call *call, const char *path, wh_bytes *data) {
	wh__buffer all = {0};
	void *mark = wh_mark(call);
	bool ok, eof;
	do {
		ok = wh_read_at(call, path, (int64_t)all.len, 0, data, &eof);
		if (eof && !all.data) return true;
		wh__add(&all, data->data, data->len);
		wh_release(call, mark);
	} while (!eof && data->len);
	data->len = all.len;
	data->data = wh__keep(call, &all);
	return ok;
}

// Keeps each message of a large write well below the host's limit.
#define WH__WRITE_PIECE ((size_t)1 << 20)

WH__API bool wh__write(wh_call *call, const char *path, const char *mode, int64_t offset, wh_bytes data) {
	for (;;) {
		size_t n = data.len < WH__WRITE_PIECE ? data.len : WH__WRITE_PIECE;
		wh__exchange x;
		wh__set_string(wh__file_request(call, &x, path), "mode", mode);
		wh__set_int(&x.request, "offset", offset);
		wh__set_bin(&x.request, "data", (wh_bytes){data.data, n});
		if (!wh__tell(call, wh__host_fs_write, &x)) return false;
		if (n == data.len) return true;
		if (strcmp(mode, "append")) mode = "at", offset += (int64_t)n;
		data = (wh_bytes){data.data + n, data.len - n};
	}
}

WH__API bool wh_write(wh_call *call, const char *path, wh_bytes data) { return wh__write(call, path, "", 0, data); }
WH__API bool wh_write_new(wh_call *call, const char *path, wh_bytes data) { return wh__write(call, path, "new", 0, data); }
WH__API bool wh_append(wh_call *call, const char *path, wh_bytes data) { return wh__write(call, path, "append", 0, data); }

WH__API bool wh_write_at(wh_call *call, const char *path, int64_t offset, wh_bytes data) {
	return wh__write(call, path, "at", offset, data);
}

WH__API bool wh_mkdir(wh_call *call, const char *path, bool recursive) {
	wh__exchange x;
	wh__set_bool(wh__file_request(call, &x, path), "recursive", recursive);
	return wh__tell(call, wh__host_fs_mkdir, &x);
}

WH__API bool wh_stat(wh_call *call, const char *path, bool no_follow, wh_file_info *info) {
	wh__exchange x;
	wh__set_bool(wh__file_request(call, &x, path), "no_follow", no_follow);
	bool ok = wh__ask(call, wh__host_fs_stat, &x);
	info->type = wh__get_string(call, x.reply, "type");
	info->size = wh__field(x.reply, "size").number;
	info->modified_ms = wh__field(x.reply, "modified_ms").number;
	return wh__done(&x, ok);
}

WH__API bool wh_list(wh_call *call, const char *path, const wh_entry **entries) {
	wh__buffer all = {0};
	wh_entry last = {0};
	bool ok = true;
	for (bool more = true; more;) {
		wh__exchange x;
		wh__set_string(wh__file_request(call, &x, path), "after", last.name);
		ok = wh__ask(call, wh__host_fs_list, &x);
		wh__node page = wh__container(x.reply, "entries", WH__ARRAY);
		more = page.len && wh__field(x.reply, "more").number;
		while (page.len) {
			wh__node entry = wh__take(&page);
			last = (wh_entry){wh__get_string(call, entry, "name"), wh__get_string(call, entry, "type")};
			wh__add(&all, &last, sizeof last);
		}
		wh__done(&x, ok);
	}
	*entries = wh__keep(call, &all);
	return ok;
}

WH__API bool wh_remove(wh_call *call, const char *path, bool recursive) {
	wh__exchange x;
	wh__set_bool(wh__file_request(call, &x, path), "recursive", recursive);
	return wh__tell(call, wh__host_fs_remove, &x);
}

WH__API bool wh_copy(wh_call *call, const char *from, const char *to, bool recursive) {
	wh__exchange x;
	wh__set_string(wh__file_request(call, &x, from), "to", to);
	wh__set_bool(&x.request, "recursive", recursive);
	return wh__tell(call, wh__host_fs_copy, &x);
}

WH__API wh__open *wh__store_request(wh__exchange *x, const char *scope, const char *key) {
	wh__set_string(wh__request(x), "scope", scope);
	wh__set_string(&x->request, "key", key);
	return &x->request;
}

WH__API bool wh_store_get(wh_call *call, const char *scope, const char *key, wh_bytes *value) {
	wh__exchange x;
	wh__store_request(&x, scope, key);
	bool ok = wh__ask(call, wh__host_store_get, &x);
	*value = wh__field(x.reply, "found").number ? wh__get_bytes(call, x.reply, "value") : WH_NONE;
	return wh__done(&x, ok);
}

WH__API bool wh_store_list(wh_call *call, const char *scope, const char *prefix, const char *const **keys) {
	wh__buffer all = {0};
	const char *last = NULL;
	bool ok = true;
	for (bool more = true; more;) {
		wh__exchange x;
		wh__set_string(wh__store_request(&x, scope, prefix), "after", last);
		ok = wh__ask(call, wh__host_store_list, &x);
		wh__node page = wh__container(x.reply, "keys", WH__ARRAY);
		more = page.len && wh__field(x.reply, "more").number;
		while (page.len) {
			last = wh__c_string(call, wh__view(wh__take(&page)));
			wh__add(&all, &last, sizeof last);
		}
		wh__done(&x, ok);
	}
	*keys = wh__keep(call, &all);
	return ok;
}

WH__API bool wh_store_set(wh_call *call, const char *scope, const char *key, wh_bytes value) {
	wh__exchange x;
	wh__set_bin(wh__store_request(&x, scope, key), "value", value);
	return wh__tell(call, wh__host_store_set, &x);
}

WH__API bool wh_store_delete(wh_call *call, const char *scope, const char *key) {
	wh__exchange x;
	wh__store_request(&x, scope, key);
	return wh__tell(call, wh__host_store_delete, &x);
}

WH__API bool wh_store_swap(wh_call *call, const char *scope, const char *key, wh_bytes from, wh_bytes to, bool *done) {
	wh__exchange x;
	wh__set_bin(wh__store_request(&x, scope, key), "value", to);
	wh__open expect = wh__set_map(&x.request, "expect");
	wh__set_bool(&expect, "found", from.data != NULL);
	wh__set_bin(&expect, "value", from);
	bool ok = wh__ask(call, to.data ? wh__host_store_set : wh__host_store_delete, &x);
	*done = wh__field(x.reply, "done").number;
	return wh__done(&x, ok);
}

WH__API bool wh__emit(wh_call *call, wh__import *import, wh_item item) {
	wh__exchange x;
	wh__set_string(wh__request(&x), "id", item.id);
	wh__set_string(&x.request, "kind", item.kind);
	wh__set_text(&x.request, "payload", wh_bytes_of(item.payload));
	wh__open legacy = wh__set_array(&x.request, "legacy");
	for (const wh_legacy_event *e = item.legacy; e && e->type; e++) {
		wh__open event = wh__set_map(&legacy, NULL);
		wh__set_string(&event, "type", e->type);
		wh__set_text(&event, "payload", wh_bytes_of(e->payload));
	}
	return wh__tell(call, import, &x);
}

WH__API bool wh_emit_started(wh_call *call, wh_item item) { return wh__emit(call, wh__host_emit_started, item); }
WH__API bool wh_emit_completed(wh_call *call, wh_item item) { return wh__emit(call, wh__host_emit_completed, item); }

WH__API bool wh_history(wh_call *call, int64_t start, int64_t count, const wh_json **items, int64_t *total) {
	wh__buffer all = {0};
	bool ok;
	do {
		wh__exchange x;
		wh__set_int(wh__request(&x), "start", start);
		wh__set_int(&x.request, "count", count);
		ok = wh__ask(call, wh__host_history, &x);
		for (wh__node page = wh__container(x.reply, "items", WH__ARRAY); page.len; start++, count--) {
			wh_json item = wh_parse(wh_bytes_of(wh__c_string(call, wh__view(wh__take(&page)))));
			wh__add(&all, &item, sizeof item);
		}
		*total = wh__field(x.reply, "total").number;
		wh__done(&x, ok);
	} while (ok && count > 0 && start < *total);
	*items = wh__keep(call, &all);
	return ok;
}

WH__API bool wh_http(wh_call *call, wh_request request, wh_response *response) {
	wh__exchange x;
	wh__set_string(wh__request(&x), "method", request.method);
	wh__set_string(&x.request, "url", request.url);
	wh__set_bin(&x.request, "body", request.body);
	wh__set_int(&x.request, "timeout_ms", request.timeout_ms);
	wh__set_bool(&x.request, "no_redirect", request.no_redirect);
	wh__open headers = wh__set_map(&x.request, "headers");
	for (const wh_pair *h = request.headers; h && h->name; h++) {
		const wh_pair *same = request.headers;
		while (strcmp(same->name, h->name)) same++;
		if (same != h) continue; // it went with the first of its name
		wh__open values = wh__set_array(&headers, h->name);
		for (; same->name; same++)
			if (!strcmp(same->name, h->name)) wh__set_string(&values, NULL, same->value);
	}
	bool ok = wh__ask(call, wh__host_http, &x);
	response->status = wh__field(x.reply, "status").number;
	response->url = wh__get_string(call, x.reply, "url");
	response->headers = wh__get_pairs(call, x.reply, "headers");
	response->body = wh__get_bytes(call, x.reply, "body");
	return wh__done(&x, ok);
}

WH__API bool wh_log(wh_call *call, const char *level, const char *format, ...) {
	wh__buffer b = {0};
	WH__ADD_FORMAT(&b);
	wh__exchange x;
	wh__set_string(wh__request(&x), "level", level);
	wh__set_text(&x.request, "message", (wh_bytes){b.data, b.len});
	free(b.data);
	return wh__tell(call, wh__host_log, &x);
}

WH__API bool wh_progress(wh_call *call, double done, double total, const char *message) {
	wh__exchange x;
	wh__set_float(wh__request(&x), "done", done);
	wh__set_float(&x.request, "total", total);
	wh__set_text(&x.request, "message", wh_bytes_of(message));
	return wh__tell(call, wh__host_progress, &x);
}

// ---- Exports

WH__API void wh__describe_tool(wh__open tool, const wh_tool *t) {
	wh__set_string(&tool, "name", t->name);
	wh__set_string(&tool, "description", t->description);
	wh__set_string(&tool, "kind", t->custom ? "custom" : "function");
	wh__set_string(&tool, "input_schema", t->input_schema || t->custom ? t->input_schema : WH_JSON({"type":"object"}));
	wh__set_string(&tool, "output_schema", t->output_schema);
	wh__set_string(&tool, "exposure", t->exposure);
	wh__set_bool(&tool, "parallel", t->parallel);
	wh__set_bool(&tool, "read_only", t->read_only);
	wh__set_string(&tool, "search_text", t->search_text);
	if (!t->grammar.definition) return;
	wh__open grammar = wh__set_map(&tool, "grammar");
	wh__set_string(&grammar, "syntax", t->grammar.syntax);
	wh__set_string(&grammar, "definition", t->grammar.definition);
}

WH__API void wh__describe(const wh_extension *e) {
	wh__buffer b = {0};
	wh__open manifest = wh__begin(&b, WH__TAG_MAP);
	wh__set_string(&manifest, "name", e->name);
	wh__set_string(&manifest, "version", e->version);
	wh__set_string(&manifest, "description", e->description);
	wh__set_string(&manifest, "namespace", e->namespace_);
	wh__set_bool(&manifest, "fresh_start", e->fresh_start);
	wh__open limits = wh__set_map(&manifest, "limits");
	wh__set_int(&limits, "memory_bytes", e->limits.memory_bytes);
	wh__set_int(&limits, "timeout_ms", e->limits.timeout_ms);
	wh__open tools = wh__set_array(&manifest, "tools");
	for (const wh_tool *t = e->tools; t && t->name; t++) wh__describe_tool(wh__set_map(&tools, NULL), t);
	wh__open needs = wh__set_array(&manifest, "needs");
	for (const wh_need *n = e->needs; n && n->grant; n++) {
		wh__open need = wh__set_map(&needs, NULL);
		wh__set_string(&need, "grant", n->grant);
		wh__set_string(&need, "reason", n->reason);
		wh__set_string(&need, "header", n->header);
		wh__set_string(&need, "query", n->query);
		wh__set_string(&need, "unmet", n->unmet);
	}
	wh__open settings = wh__set_array(&manifest, "settings");
	for (const wh_setting *s = e->settings; s && s->name; s++) {
		wh__open setting = wh__set_map(&settings, NULL);
		wh__set_string(&setting, "name", s->name);
		wh__set_string(&setting, "description", s->description);
		wh__set_string(&setting, "default", s->default_value);
		wh__set_bool(&setting, "required", s->required);
	}
	wh__host_output(b.data, (uint32_t)b.len);
	free(b.data);
}

WH__API const wh_environment *wh__get_environments(wh_call *call, wh__node message) {
	wh__node all = wh__container(message, "environments", WH__ARRAY);
	wh_environment *environments = wh_alloc(call, all.len + 1, sizeof *environments);
	for (wh_environment *e = environments; all.len; e++) {
		wh__node node = wh__take(&all), rules = wh__container(node, "sandbox", WH__ARRAY);
		wh_sandbox_entry *entry = wh_alloc(call, rules.len + 1, sizeof *entry);
		*e = (wh_environment){wh__get_string(call, node, "id"), wh__get_string(call, node, "cwd"), entry};
		for (; rules.len; entry++) {
			wh__node rule = wh__take(&rules);
			*entry = (wh_sandbox_entry){wh__get_string(call, rule, "path"), wh__get_string(call, rule, "access")};
		}
	}
	return environments;
}

WH__API void wh__start(wh_call *call, uint32_t length) {
	wh__buffer b = {0};
	wh__node m = wh__receive(&b, length), tool = wh__field(m, "tool"), payload = wh__field(m, "payload");
	wh__node truncation = wh__field(m, "truncation"), source = wh__field(m, "source");
	*call = (wh_call){.environment = "", .error = {"", ""}};
	call->turn_id = wh__get_string(call, m, "turn_id");
	call->call_id = wh__get_string(call, m, "call_id");
	call->model = wh__get_string(call, m, "model");
	call->tool.namespace_ = wh__get_string(call, tool, "namespace");
	call->tool.name = wh__get_string(call, tool, "name");
	call->payload.kind = wh__get_string(call, payload, "kind");
	call->payload.text = wh__get_bytes(call, payload, "text");
	call->turn_metadata = wh__get_string(call, m, "turn_metadata");
	call->truncation.unit = wh__get_string(call, truncation, "unit");
	call->truncation.limit = wh__field(truncation, "limit").number;
	call->source.kind = wh__get_string(call, source, "kind");
	call->source.cell_id = wh__get_string(call, source, "cell_id");
	call->source.nested_call_id = wh__get_string(call, source, "nested_call_id");
	call->has_history = wh__field(m, "has_history").number;
	call->environments = wh__get_environments(call, m);
	call->settings = wh__get_pairs(call, m, "settings");
	call->secrets = wh__get_pairs(call, m, "secrets");
	free(b.data);
}

// Gives the answer, with the parts or offers under list_key, and ends the call.
WH__API void wh__answer(wh_call *call, bool ok, const char *list_key) {
	fflush(NULL);
	wh__buffer b = {0};
	wh__open answer = wh__begin(&b, WH__TAG_MAP);
	if (ok) {
		wh__set_text(&answer, "value", (wh_bytes){call->wh__value.data, call->wh__value.len});
		wh__pack_head(wh__entry(&answer, list_key), WH__TAG_ARRAY, call->wh__count);
		wh__add(&b, call->wh__list.data, call->wh__list.len);
	} else {
		if (!call->wh__failure.data) wh_fail(call, "failed", "the tool returned false without calling wh_fail");
		wh__open error = wh__set_map(&answer, "error");
		wh__set_text(&error, "code", wh_bytes_of(call->error.code));
		wh__set_text(&error, "message", wh_bytes_of(call->error.message));
	}
	wh__host_output(b.data, (uint32_t)b.len);
	// The host would put memory back anyway. This is for a native test's leak checker.
	wh_release(call, NULL);
	free(call->wh__failure.data);
	free(call->wh__list.data);
	free(call->wh__value.data);
	free(b.data);
}

WH__API bool wh__run(const wh_extension *e, wh_call *call) {
#ifdef __wasi__
	const char *cwd = call->environments->cwd;
	if (cwd && chdir(cwd)) return wh_fail(call, "failed", "cannot change to the working directory %s", cwd);
#endif
	for (const wh_tool *t = e->tools; t && t->name; t++)
		if (!strcmp(t->name, call->tool.name))
			return t->run ? t->run(call) : wh_fail(call, "failed", "the tool %s has no .run function", t->name);
	return wh_fail(call, "not_found", "no tool %s", call->tool.name);
}

WH__API void wh__call(const wh_extension *e, uint32_t length) {
	wh_call call;
	wh__start(&call, length);
	wh__answer(&call, wh__run(e, &call), "content");
}

WH__API void wh__tools(bool (*choose)(wh_call *), uint32_t length) {
	wh_call call;
	wh__start(&call, length);
	wh__answer(&call, choose(&call), "tools");
}

#endif
