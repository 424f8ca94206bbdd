// Answers the judge's requests, one JSON line each:
//     bigdl-lite conformance --run "node examples/js_port/port.js"
"use strict";

const readline = require("node:readline");
const modules = require("./modules.js");
const { Random } = require("./random.js");

// JSON has no NaN or infinity, so they travel as the strings that JavaScript spells them with.
const read = (round) => (key, value) => (key === "data" ? value.map(round) : value);
const write = (key, value) => (typeof value === "number" && !Number.isFinite(value) ? String(value) : value);

function runLayer({ module: spec, seed = 0, weights, steps }) {
  const layer = new modules[spec.op](spec.args, new Random(seed));
  if (!steps) return { weights: layer.bias ? [layer.bias] : [] };

  if (layer.bias) [layer.bias] = weights;
  layer.scaleB = spec.frozen ? 0 : (spec.scale_b ?? 1);
  const random = new Random(seed);
  const results = steps.map(({ input, grad_output }) => ({
    output: layer.forward(input, random),
    grad_input: grad_output && layer.backward(input, grad_output),
  }));
  return { steps: results, grad_weights: layer.bias ? [layer.gradBias] : [] };
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line, read(JSON.parse(line).dtype === "float32" ? Math.fround : Number));
  const supported = request.kind === "layer" && request.module.op in modules && !request.module.init;
  const reply = supported ? { result: runLayer(request) } : { unsupported: true };
  console.log(JSON.stringify({ id: request.id, ...reply }, write));
});
