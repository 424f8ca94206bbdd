// BigDL's Add, Power, CDivTable, GaussianSampler and TruncatedNormal.
// A tensor is { shape, data }, with its data in row-major order. A Table is an array of tensors.
"use strict";

const count = (shape) => shape.reduce((product, size) => product * size, 1);
const tensor = (shape, element) => ({ shape, data: Array.from({ length: count(shape) }, (_, i) => element(i)) });

// Which element of `operand` meets element `i` of a result of `shape`.
function sourceIndex(operand, shape, i) {
  if (operand.data.length === count(shape)) return i;
  let index = 0;
  for (let d = 1, stride = 1; d <= operand.shape.length; d++) {
    const size = operand.shape.at(-d);
    if (size > 1) index += (i % size) * stride;
    stride *= size;
    i = Math.floor(i / shape.at(-d));
  }
  return index;
}

// Equal element counts pair up in the first operand's shape. Others broadcast.
function resultShape(a, b) {
  if (a.data.length === b.data.length) return a.shape;
  const rank = Math.max(a.shape.length, b.shape.length);
  return Array.from({ length: rank }, (_, d) => Math.max(a.shape.at(d - rank) ?? 1, b.shape.at(d - rank) ?? 1));
}

class Add {
  constructor({ input_size }, random) {
    const bound = 1 / Math.sqrt(input_size);
    this.bias = tensor([input_size], () => random.uniform(-bound, bound));
    this.gradBias = tensor([input_size], () => 0);
    this.scaleB = 1;
  }

  forward(x) {
    const bias = this.bias.data;
    return tensor(x.shape, (i) => x.data[i] + bias[i % bias.length]);
  }

  backward(x, gradOutput) {
    const gradBias = this.gradBias.data;
    gradOutput.data.forEach((g, i) => (gradBias[i % gradBias.length] += this.scaleB * g));
    return gradOutput;
  }
}

class Power {
  constructor({ power, scale = 1, shift = 0 }) {
    Object.assign(this, { power, scale, shift });
  }

  forward(x) {
    return tensor(x.shape, (i) => (this.shift + this.scale * x.data[i]) ** this.power);
  }

  backward(x, gradOutput) {
    const factor = this.power * this.scale;
    const slope = (value) => (factor === 0 ? 0 : factor * (this.shift + this.scale * value) ** (this.power - 1));
    return tensor(x.shape, (i) => gradOutput.data[i] * slope(x.data[i]));
  }
}

class CDivTable {
  forward([a, b]) {
    const shape = resultShape(a, b);
    const round = a.dtype?.startsWith("int") ? Math.trunc : (quotient) => quotient;
    return tensor(shape, (i) => round(a.data[sourceIndex(a, shape, i)] / b.data[sourceIndex(b, shape, i)]));
  }

  backward([a, b], gradOutput) {
    const gradA = tensor(a.shape, () => 0);
    const gradB = tensor(b.shape, () => 0);
    gradOutput.data.forEach((g, i) => {
      const j = sourceIndex(a, gradOutput.shape, i);
      const k = sourceIndex(b, gradOutput.shape, i);
      gradA.data[j] += g / b.data[k];
      gradB.data[k] -= (g / b.data[k]) * (a.data[j] / b.data[k]);
    });
    return [gradA, gradB];
  }
}

class GaussianSampler {
  forward([mean, logVariance], random) {
    this.noise = logVariance.data.map((value) => Math.exp(value / 2) * random.normal());
    return tensor(mean.shape, (i) => mean.data[i] + this.noise[i]);
  }

  backward([mean], gradOutput) {
    return [gradOutput, tensor(mean.shape, (i) => (gradOutput.data[i] * this.noise[i]) / 2)];
  }
}

class TruncatedNormal {
  constructor({ mean = 0, stddev = 1, truncate = true }) {
    Object.assign(this, { mean, stddev, truncate });
  }

  forward(shape, random) {
    return tensor(shape.data, () => {
      let z = random.normal();
      while (this.truncate && Math.abs(z) > 2) z = random.normal();
      return z * this.stddev + this.mean;
    });
  }
}

module.exports = { Add, Power, CDivTable, GaussianSampler, TruncatedNormal };
