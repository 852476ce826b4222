// Takes a TypeScript MCP client through the test server's tools, and fails if
// anything is amiss. Its argument is JSON: {library, version, url, token} or
// {library, version, command, env}.
const assert = require("node:assert/strict");
const { library, version, url, token, command, env } = JSON.parse(process.argv[2]);

const older = library === "sdk";
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign(
  {},
  ...(older
    ? ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js"]
    : ["client", "client/stdio"]
  ).map((name) => require("@modelcontextprotocol/" + name)),
);
const types = older && require("@modelcontextprotocol/sdk/types.js");
const sessionless = version === "2026-07-28";

async function main() {
  const client = new Client(
    { name: "typescript", version: "1" },
    { capabilities: { elicitation: { form: {} } }, ...(sessionless && { versionNegotiation: { mode: { pin: version } } }) },
  );
  const errors = [], logs = [], questions = [];
  let answer, changed;
  client.onerror = (error) => errors.push(error.message);
  client.setRequestHandler(older ? types.ElicitRequestSchema : "elicitation/create", (request) => {
    questions.push(request.params);
    return answer;
  });
  client.setNotificationHandler(older ? types.LoggingMessageNotificationSchema : "notifications/message", (n) => logs.push(n.params.data));
  client.setNotificationHandler(older ? types.ToolListChangedNotificationSchema : "notifications/tools/list_changed", () => changed?.());
  await client.connect(
    url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: "Bearer " + token } } })
      : new StdioClientTransport({ command, env: { ...process.env, ...env } }),
  );
  if (!older) assert.equal(client.getNegotiatedProtocolVersion(), version);
  const request = (params, options) => (older ? client.callTool(params, undefined, options) : client.callTool(params, options));
  const call = (name, args = {}, options = {}) => request({ name, arguments: args }, options);
  const text = async (...args) => (await call(...args)).content[0].text;
  const names = async () => (await client.listTools()).tools.map((tool) => tool.name);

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

  for (answer of [{ action: "accept", content: { sure: true } }, { action: "decline" }, { action: "cancel" }]) {
    const told = JSON.parse(await text("ask"));
    assert.deepEqual([told.client, told.replies], ["typescript", [answer]]);
    const [question, ...more] = questions.splice(0);
    assert.deepEqual([question.message, question._meta.kind, more], ["Are you sure?", "test", []]);
  }

  if (sessionless) await client.listen({ toolsListChanged: true });
  const announced = new Promise((resolve) => (changed = resolve));
  await call("grow");
  await announced;
  assert.ok((await names()).includes("grown"));
  assert.deepEqual(errors, []);

  // The tool runs alone, so the next call gets its turn only if this one is aborted.
  const abort = new AbortController();
  await assert.rejects(call("block", {}, { signal: abort.signal, onprogress: () => abort.abort() }));
  assert.equal(await text("test_simple_text"), "done");
  await client.close();
}

main().then(
  () => console.log("all is well"),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
