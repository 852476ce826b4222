// Takes a TypeScript MCP client through the test server's tools.
const assert = require("node:assert/strict");
const withClient = require("../../../internal/testguest/typescript.cjs");

withClient(async ({ client, sessionless, user, logs, errors, request, call, text, names, announcing }) => {
  assert.deepEqual((await names()).filter((name) => ["tool_search", "call_tool", "choose", "zebra"].includes(name)), ["tool_search", "call_tool", "choose"]);
  assert.deepEqual((await call("fill", { size: 3 })).structuredContent, { text: "xxx" });
  assert.equal((await call("test_image_content")).content[0].mimeType, "image/png");
  assert.equal((await call("test_error_handling")).isError, true);
  assert.equal(await text("shout", { input: "é" }), "É");
  assert.equal(await text("noisy"), "done");
  assert.equal((await call("tool_search", { query: "stripes" })).structuredContent.tools[0].name, "zebra");
  assert.equal(await text("call_tool", { name: "zebra" }), "done");

  const progress = [];
  await call("test_tool_with_progress", {}, { onprogress: (p) => progress.push(p.progress) });
  assert.deepEqual(progress, [0, 50, 100]);

  if (!sessionless) await client.setLoggingLevel("info");
  await request({ name: "test_tool_with_logging", ...(sessionless && { _meta: { "io.modelcontextprotocol/logLevel": "info" } }) });
  assert.deepEqual(logs, ["one", "two", "three"]);

  for (const answer of [{ action: "accept", content: { sure: true } }, { action: "decline" }, { action: "cancel" }]) {
    user.answer = () => answer;
    const told = JSON.parse(await text("ask"));
    assert.deepEqual([told.client, told.replies], ["typescript", [answer]]);
    const [question, ...more] = user.questions.splice(0);
    assert.deepEqual([question.message, question._meta.kind, more], ["Are you sure?", "test", []]);
  }

  await announcing(() => call("grow"));
  assert.ok((await names()).includes("grown"));
  assert.deepEqual(errors, []);

  // The tool runs alone, so the next call gets its turn only if this one is aborted.
  const abort = new AbortController();
  await assert.rejects(call("block", {}, { signal: abort.signal, onprogress: () => abort.abort() }));
  assert.equal(await text("test_simple_text"), "done");
});
