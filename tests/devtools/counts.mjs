#!/usr/bin/env node
// Records coverage and an allocation timeline of workshop.lua in the real front end, and leaves screenshots.
// usage: node counts.mjs TYCHO SCREENSHOT_FOLDER
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import CDP from 'chrome-remote-interface';
import { Frontend } from './frontend.mjs';
import { start } from './program.mjs';

const [tycho, folder] = process.argv.slice(2);
const script = fileURLToPath(new URL('workshop.lua', import.meta.url));
const source = fs.readFileSync(script, 'utf8');
const lineOf = (text) => 1 + source.split('\n').findIndex((line) => line.includes(text));
const ui = new Frontend();
const shoot = (name) => ui.screenshot(path.join(folder, `${name}.png`));
let run; // runs Lua through a second client

const steps = {
  async functions() {
    await ui.startCoverage(false);
    await run('make("Covered", 10)');
    const unused = /function recycle.*?\nend/s.exec(source)[0];
    const { seen, found } = await ui.findCoverageRow(new RegExp(`workshop.* ${source.length} ${unused.length}`));
    assert.ok(found, `not among:\n${seen.join('\n')}`);
    await ui.stopCoverage();
    return found;
  },

  async lines() {
    await ui.startCoverage(true);
    await run('make("Covered", 10)');
    const { used, unused } = await ui.readCoveredLines('workshop.lua', lineOf('setmetatable'));
    for (const text of ['setmetatable', 'if count', 'shelves[name]']) assert.ok(used.includes(lineOf(text)), text);
    for (const text of ['#list', '  recycle(list)', '"Old"']) assert.ok(unused.includes(lineOf(text)), text);
    await shoot('coverage');
    await ui.stopCoverage();
    return `unused: ${unused}`;
  },

  async timeline() {
    await ui.startMemory('Allocations on timeline', 'Allocation stack traces');
    await ui.awaitTimelineTick();
    await run('make("Early", 5000)');
    await sleep(2000);
    await run('make("Late", 5000)');
    await sleep(1000);
    await ui.awaitTallBars(2);
    await ui.button('Stop recording heap profile').click();
    for (const name of ['Early', 'Late']) assert.ok(await ui.findRow((row) => row.startsWith(name), ui.timeout), name);
    const bars = await ui.awaitTallBars(2);
    await ui.selectTimelineRange((bars[0] + bars.at(-1)) / 2, 0.995, 'Early');
    const row = await ui.findRow((name) => name.startsWith('Late'), ui.timeout);
    assert.match(row.text, /^Late ×5\D?000 /);
    assert.match(await ui.readAllocationStack('Late'), /^make .*workshop\.lua:9$/);
    await shoot('timeline');
    return row.text;
  },
};

let step = 'connecting';
try {
  fs.mkdirSync(folder, { recursive: true });
  const { url } = await start(tycho, ['--inspect=0', script]);
  const client = await CDP({ target: url, local: true });
  run = (expression) => client.Runtime.evaluate({ expression });
  await ui.open(url.slice('ws://'.length), 60_000);
  for (step in steps) {
    const outcome = await Promise.race([steps[step](), ui.disconnected()]);
    console.log(`${step}, after ${Math.round(process.uptime())} s: ${outcome}`);
  }
  assert.deepEqual([...ui.errors], []);
  console.log('PASS');
} catch (error) {
  console.log(`FAIL in ${step}: ${error.message}`);
  await shoot('failure');
  process.exitCode = 1;
} finally {
  await ui.close();
  process.exit();
}
