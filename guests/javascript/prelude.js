// Runs once, before the snapshot. Its value has what the engine does in JavaScript.
(() => {
  const { stringify } = JSON;

  // What JSON would drop or refuse, in a form that can be read.
  const readable = (key, value) => {
    if (typeof value === "bigint" || value instanceof Error || value instanceof RegExp) return String(value);
    if (value instanceof Map || value instanceof Set) return [...value];
    if (value instanceof Promise) return "[a promise: await it]";
    return value;
  };

  const show = (value) => {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return stringify(value, readable);
    } catch (error) {
      return `[${error?.message ?? error}]`;
    }
  };

  class ToolError extends Error {}
  ToolError.prototype.name = "ToolError";
  const toolError = (message, tool, frames) =>
    Object.defineProperty(Object.assign(new ToolError(message), { tool }), "stack", {
      value: `ToolError: ${message}\n${frames}`,
    });

  // goja builds its built-in objects on first use, which would be in every script.
  (async () => {
    for (const kind of [Object, Array, String, Number, Promise, Map, Set, RegExp, Date, Function, Error, TypeError]) {
      for (const holder of [kind, kind.prototype]) Object.getOwnPropertyDescriptors(holder);
    }
    for (const holder of [Math, JSON]) Object.getOwnPropertyDescriptors(holder);
    for (const value of await Promise.all([(async () => ({ a: [1.5, "b"] }))()])) show(value);
  })();

  return { stringify, show, toolError };
})();
