// Connects the TypeScript MCP client that the program's argument describes (see
// typescript.go), and hands it to a script. Any error of that fails the program.
const assert = require("node:assert/strict");
const { Library: library, Version: version, URL: url, Token: token, Command: command, Env: env } = JSON.parse(process.argv[2]);
Object.assign(process.env, env);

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

async function connect() {
  const client = new Client(
    { name: "typescript", version: "1" },
    { capabilities: { elicitation: { form: {} } }, ...(sessionless && { versionNegotiation: { mode: { pin: version } } }) },
  );
  const errors = [], logs = [], user = { questions: [], answer: () => ({ action: "cancel" }) };
  let changed;
  client.onerror = (error) => errors.push(error.message);
  client.setRequestHandler(older ? types.ElicitRequestSchema : "elicitation/create", (request) => {
    user.questions.push(request.params);
    return user.answer();
  });
  client.setNotificationHandler(older ? types.LoggingMessageNotificationSchema : "notifications/message", (n) => logs.push(n.params.data));
  client.setNotificationHandler(older ? types.ToolListChangedNotificationSchema : "notifications/tools/list_changed", () => changed?.());
  await client.connect(
    url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: "Bearer " + token } } })
      : new StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env }),
  );
  if (!older) assert.equal(client.getNegotiatedProtocolVersion(), version);
  const request = (params, options) => (older ? client.callTool(params, undefined, options) : client.callTool(params, options));
  const call = (name, args = {}, options = {}) => request({ name, arguments: args }, options);
  const text = async (...args) => (await call(...args)).content[0].text;
  const names = async () => (await client.listTools()).tools.map((tool) => tool.name);
  // announcing runs change, and waits to hear that the tools have changed.
  const announcing = async (change) => {
    if (sessionless) await client.listen({ toolsListChanged: true });
    await Promise.all([new Promise((resolve) => (changed = resolve)), change()]);
  };
  return { client, sessionless, user, logs, errors, request, call, text, names, announcing };
}

module.exports = async (script) => {
  try {
    const connected = await connect();
    await script(connected);
    await connected.client.close();
    console.log("all is well");
  } catch (error) {
    console.error(error);
    process.exit(1);
  }
};
