#!/usr/bin/env node
// Works every panel of the real front end against arena.lua, and leaves a screenshot of each.
// usage: node live.mjs TYCHO SCREENSHOT_FOLDER
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { Frontend } from './frontend.mjs';
import { start } from './program.mjs';

const [tycho, folder] = process.argv.slice(2);
const script = fileURLToPath(new URL('arena.lua', import.meta.url));
const lineOf = (text) => 1 + fs.readFileSync(script, 'utf8').split('\n').findIndex((line) => line.includes(text));
const ui = new Frontend();

function shown({ seen, found }) {
  assert.ok(found, `not among:\n${seen.join('\n')}`);
  return found;
}

const steps = {
  async performance() {
    await ui.recordCpu(1500);
    const row = new RegExp(`^simulate .*arena\\.lua:${lineOf('function simulate')}\\b`);
    return shown(await ui.readBottomUp((name) => row.test(name), 'simulate'));
  },

  async sources() {
    const timings = await ui.readLineTimings('simulate');
    const [slowest] = timings.toSorted((left, right) => right.milliseconds - left.milliseconds);
    assert.equal(slowest?.line, lineOf('math.sin'));
    return timings.map(({ line, milliseconds }) => `line ${line}: ${milliseconds} ms`).join(', ');
  },

  async sampling() {
    await ui.sampleHeap(2000);
    return shown(await ui.readSampling((name) => name.startsWith('Replay.new')));
  },

  async snapshot() {
    await ui.startMemory('Heap snapshot');
    return shown(await ui.readRetainers('Replay', ['replays', 'history', 'arena']));
  },

  async comparison() {
    await ui.startMemory('Heap snapshot');
    const row = await ui.compareSnapshots('Replay');
    assert.match(row, /^Replay [1-9][\d\s,]* 0 \+/, 'some are new, and none is deleted');
    return row;
  },

  async console() {
    shown(await ui.evaluate('print(("%d%%"):format(6 * 7))', '42%'));
    shown(await ui.evaluate('nothing.here', 'attempt to index a nil value'));
    shown(await ui.evaluate('(function() typed = (typed or 0) + 1 return "run " .. typed end)()', 'run 1'));
    shown(await ui.evaluate('arena', 'name = "north"'));
    return ui.expand('history', 'replays');
  },
};

let step = 'connecting';
try {
  fs.mkdirSync(folder, { recursive: true });
  const { url } = await start(tycho, ['--inspect=0', script]);
  await ui.open(url.slice('ws://'.length), 60_000);
  for (step in steps) {
    const outcome = await Promise.race([steps[step](), ui.disconnected()]);
    console.log(`${step}, after ${Math.round(process.uptime())} s: ${outcome}`);
    await ui.screenshot(path.join(folder, `${step}.png`));
  }
  assert.deepEqual([...ui.errors], []);
  console.log('PASS');
} catch (error) {
  console.log(`FAIL in ${step}: ${error.message}`);
  await ui.screenshot(path.join(folder, 'failure.png'));
  process.exitCode = 1;
} finally {
  await ui.close();
  process.exit();
}
