export {};

const found = await tools.editor__search({ pattern: "func main", context: 1 });
text(found.matches?.map((match) => match.path.length + match.line));
await tools.editor__list_files();
await tools.editor__apply_patch("*** Begin Patch\n*** End Patch");
store("names", ALL_TOOLS.map((tool) => tool.name));
clearTimeout(setTimeout(() => exit(), 10));

const result = await tools.new({
  mode: 'sl"ow',
  "odd key\u2028": null,
  tree: { children: ["leaf", { children: [] }] },
  self: { mode: 3 },
  shape: { kind: "box", size: 1 },
  both: { a: "", b: true },
  pair: ["one"],
  counts: { a: 1 },
  open: { a: "", b: 2 },
  empty: {},
  anything: [],
});
if (result.shape?.kind === "box") text(result.shape.size.toFixed());

// @ts-expect-error: a required field is missing
await tools.editor__search({});
// @ts-expect-error: a custom tool takes text
await tools.editor__apply_patch({});
// @ts-expect-error: not in the enum
await tools.new({ mode: "slow" });
// @ts-expect-error: wrong behind a reference
await tools.new({ mode: 3, tree: { children: [1] } });
// @ts-expect-error: that member of the union needs a size
await tools.new({ mode: 3, shape: { kind: "box" } });
// @ts-expect-error: both schemas apply
await tools.new({ mode: 3, both: { b: true } });
// @ts-expect-error: too long
await tools.new({ mode: 3, pair: ["one", 2, 3] });
// @ts-expect-error: a result is typed too
found.nothing;
