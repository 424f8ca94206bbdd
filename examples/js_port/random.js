// BigDL's random stream, as docs/porting.md defines it.
"use strict";

class Random {
  constructor(seed) {
    this.state = new Uint32Array(624);
    this.state[0] = seed; // keeps the low 32 bits
    for (let i = 1; i < 624; i++) {
      const previous = this.state[i - 1];
      this.state[i] = Math.imul(1812433253, previous ^ (previous >>> 30)) + i;
    }
    this.position = 0;
    this.spareNormal = null;
  }

  // The next 32 bits of MT19937.
  word() {
    const at = (offset) => this.state[(this.position + offset) % 624];
    const joined = (at(0) & 0x80000000) | (at(1) & 0x7fffffff);
    let y = at(397) ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0);
    this.state[this.position] = y;
    this.position = (this.position + 1) % 624;
    y ^= y >>> 11;
    y ^= (y << 7) & 0x9d2c5680;
    y ^= (y << 15) & 0xefc60000;
    return (y ^ (y >>> 18)) >>> 0;
  }

  uniform(low = 0, high = 1) {
    return (this.word() / 2 ** 32) * (high - low) + low;
  }

  // Box-Muller gives two values; the second waits for the next call.
  normal() {
    const spare = this.spareNormal;
    this.spareNormal = null;
    if (spare !== null) return spare;
    const angle = 2 * Math.PI * this.uniform();
    const radius = Math.sqrt(-2 * Math.log(1 - this.uniform()));
    this.spareNormal = radius * Math.sin(angle);
    return radius * Math.cos(angle);
  }
}

module.exports = { Random };
