#!/usr/bin/env node
// usage: node retained_sizes.mjs TYCHO_REPORT FILE.heapsnapshot
// Checks that the classes that DevTools shows first have the sizes that tycho-report gives them, as far as both round.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { Frontend } from './frontend.mjs';

const UNITS = { B: 1, kB: 1000, KiB: 2 ** 10, MiB: 2 ** 20 };
const SIZE = /([\d,]+)(\.\d)?\s(B|kB|KiB|MiB)\b/g;

// The shallow and the retained size in a row, each with how far rounding may have moved it.
const sizesIn = (text) => [...text.matchAll(SIZE)].map(([, whole, tenths, unit]) => ({
  bytes: Number(whole.replaceAll(',', '') + (tenths ?? '')) * UNITS[unit],
  error: (tenths ? 0.05 : 0.5) * UNITS[unit],
}));

const [report, file] = process.argv.slice(2);
const groups = execFileSync(report, ['--top=100', file], { encoding: 'utf8' }).split('Largest groups')[1].split('\n');
const ui = new Frontend();
try {
  await ui.open(undefined, 60_000);
  await ui.load('Memory', file);
  let compared = 0;
  for (const row of await ui.firstRows()) {
    const name = row.name.replace(/ ×.*/, '');
    if (name === 'Function' || name === '(synthetic)') continue; // tycho-report splits these by name
    const line = groups.find((group) => group.endsWith(`  ${name}`));
    assert(line, `tycho-report has no group called ${name}`);
    const [theirs, ours] = [row.text, line].map(sizesIn);
    for (const index of [0, 1]) {
      const gap = Math.abs(theirs[index].bytes - ours[index].bytes);
      assert(gap <= theirs[index].error + ours[index].error, `DevTools has "${row.text}", and tycho-report "${line}"`);
    }
    compared++;
  }
  assert(compared >= 5, `DevTools showed only ${compared} classes`);
  console.log(`PASS: the sizes of ${compared} classes agree`);
} finally {
  await ui.close();
}
