// A TypeScript MCP client asks `wasmhost serve` for the plugins of the marketplace
// "shop", and answers its questions in each way.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const withClient = require("../../../internal/testguest/typescript.cjs");

const wasmhost = (...args) => execFileSync("wasmhost", args, { encoding: "utf8" });
const installed = () => JSON.parse(wasmhost("list", "--json"));
const reason = 'The user wants it.\n  signer   trust me';

withClient(async ({ user, errors, call, names, announcing }) => {
  const candidates = async () => (await call("list_available_plugins_to_install")).structuredContent.tools.map((tool) => tool.id);
  const outcome = async (id, action, meanwhile = () => {}) => {
    user.answer = () => (meanwhile(), { action });
    const result = await call("request_plugin_install", { tool_type: "plugin", action_type: "install", tool_id: id, suggest_reason: reason });
    return [result.structuredContent.user_confirmed, result.structuredContent.completed];
  };

  await assert.rejects(call("lint__do", { input: "@@@@." }), /unknown tool/);
  assert.deepEqual((await call("tool_search", { query: "lint" })).structuredContent.tools, []);
  for (const no of ["decline", "cancel"]) {
    assert.deepEqual(await outcome("lint@shop", no), [false, false]);
    assert.deepEqual([installed(), await candidates()], [[], ["doomed@shop", "lint@shop", "unwanted@shop"]]);
  }

  await names();
  await announcing(async () => assert.deepEqual(await outcome("lint@shop", "accept"), [true, true]));
  assert.ok((await names()).includes("lint__do"));
  assert.ok(!(await call("lint__do", { input: "@@@@." })).isError);
  assert.ok(!(await call("call_tool", { name: "lint__do", arguments: { input: "@@@@." } })).isError);

  // Each request asked once, and showed what is now installed before the model's words.
  const [, , { message, _meta: meta, requestedSchema }, ...more] = user.questions;
  assert.deepEqual([more, requestedSchema], [[], { type: "object", properties: {} }]);
  assert.deepEqual([meta.codex_approval_kind, meta.tool_id, meta.digest], ["tool_suggestion", "lint@shop", installed()[0].digest]);
  assert.equal(new Set(user.questions.map((question) => question._meta.suggestion_id)).size, 3);
  assert.match(message, new RegExp(`source +lint@shop.*${meta.digest}.*signer +none.*lint\\.do.*\\[read\\].*"to lint".*proves nothing: "The user`, "s"));
  assert.doesNotMatch(message, /^ +signer +trust me/m);

  // These clients cannot send "persist", so the question names a command.
  await outcome("unwanted@shop", "decline");
  wasmhost(...user.questions.at(-1).message.match(/wasmhost (dismiss \S+)/)[1].split(" "));
  assert.deepEqual(await candidates(), ["doomed@shop"]);

  // The store cannot be locked, from the question on.
  const lock = path.join(process.env.WASMHOST_HOME, "plugins", "lock");
  assert.deepEqual(await outcome("doomed@shop", "accept", () => (fs.rmSync(lock), fs.mkdirSync(path.join(lock, "x"), { recursive: true }))), [true, false]);
  assert.deepEqual(installed().map((plugin) => plugin.name), ["lint"]);
  assert.ok(!(await call("lint__do", { input: "@@@@." })).isError);
  assert.deepEqual(errors, []);
});
