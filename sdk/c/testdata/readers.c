// Feeds damaged JSON and msgpack to the header's readers. It runs natively, under
// sanitizers: inside WebAssembly a read past a buffer would go unnoticed.
#include "../wasmhost.h"

#include <assert.h>

#define BYTES(text) ((wh_bytes){text, sizeof text - 1})

static wh_bytes waiting, answer;
static int prepared, calls;

void wh__host_input(void *message, uint32_t length) { memcpy(message, waiting.data, length); }

void wh__host_output(const void *message, uint32_t length) {
	answer = (wh_bytes){memcpy(realloc((void *)answer.data, length), message, length), length};
}

static wh__node answered(const char *key) { return wh__field(wh__head(&(wh__cursor){answer.data, answer.data + answer.len}), key); }

// A copy that is cut short and has a few bytes changed, in a block of exactly its size.
static wh_bytes damaged(wh_bytes whole) {
	size_t len = rand() % 2 ? whole.len : 1 + (size_t)rand() % whole.len;
	char *data = memcpy(malloc(len), whole.data, len);
	for (int n = rand() % 4; n; n--) data[(size_t)rand() % len] = rand() % 2 ? (char)rand() : whole.data[(size_t)rand() % whole.len];
	return (wh_bytes){data, len};
}

static void copy(wh_call *call, wh_writer *w, wh_json value) {
	wh_put_string(w, NULL, wh_string(call, value, NULL));
	wh_put_int(w, NULL, wh_int(value, wh_bool(value, false)));
	wh_put_number(w, NULL, wh_number(wh_get(value, "é"), 0));
	wh_put_json(w, NULL, value);
	for (wh_json key, item = {0}; wh_next(value, &key, &item);) {
		wh_put_bytes(w, NULL, wh_string_bytes(call, key));
		copy(call, w, item);
	}
}

static bool read_json(wh_call *call) {
	calls++;
	assert(wh_budget(call, 100) <= 100);
	wh_bytes text = damaged(BYTES("\xEF\xBB\xBF{\"\\u00e9\": -1.5e300, \"a\": [true, null, 99999999999999999999, {\"\\ud83d\\ude00\\ud800\": \"€\\\\\\\"\"}]}"));
	wh_writer w = {0};
	copy(call, &w, wh_parse(text));
	wh_text_bytes(call, text);
	free((void *)text.data);
	return wh_value(call, wh_finish(call, &w));
}

static void prepare(void) { prepared++; }

static const wh_tool tools[] = {{.name = "t", .run = read_json}, {0}};

WH_EXTENSION(.name = "readers", .tools = tools, .fresh_start = true, .prepare = prepare)

int main(void) {
	// The two fields of an extension that the conformance guest does not set.
	wasmhost_prepare();
	wasmhost_describe();
	assert(prepared == 1 && answered("fresh_start").number);

	enum { ROUNDS = 50000 };
	wh_bytes call = BYTES(
		"\x85\xA4tool\x81\xA4name\xD9\x01t\xAAtruncation\x81\xA5limit\xD3\x00\x00\x00\x00\x00\x00\x00\x09"
		"\xA8settings\xDE\x00\x01\xA1k\x92\xA1v\xC4\x02\x00\xFF\xA1x\xDC\x00\x02\xCB........\xC0"
		"\xAC" "environments\x91\x82\xA2id\xA1i\xA7sandbox\x91\x81\xA4path\xA1/");
	for (int i = 0; i < ROUNDS; i++) {
		waiting = damaged(call);
		wasmhost_call((uint32_t)waiting.len);
		assert(answered("error").len || answered("content").len == 1);
		free((void *)waiting.data);
	}
	assert(calls > ROUNDS / 4 && calls < ROUNDS);
}
