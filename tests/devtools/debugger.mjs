#!/usr/bin/env node
// Debugs shop.lua in the real front end, and leaves a screenshot of each step. Then does so in `node inspect`.
// usage: node debugger.mjs TYCHO SCREENSHOT_FOLDER
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { start } from './program.mjs';
import { SourcesPanel } from './sources_panel.mjs';

const TIMEOUT_MS = 60_000;
const [tycho, folder] = process.argv.slice(2);
const script = fileURLToPath(new URL('shop.lua', import.meta.url));
const lineOf = (text) => 1 + fs.readFileSync(script, 'utf8').split('\n').findIndex((line) => line.includes(text));
const ui = new SourcesPanel();

async function evaluate(input, text) {
  const { seen, found } = await ui.evaluate(input, text);
  assert.ok(found, `not among:\n${seen.join('\n')}`);
  await ui.tab('Sources');
}

const steps = {
  async start() {
    await ui.pausedAt('(main chunk)', lineOf('local prices'));
  },

  async breakpoint() {
    await ui.toggleBreakpoint(lineOf('local due'));
    await ui.command('Resume script execution');
    await ui.pausedAt('total', lineOf('local due'));
    await ui.showsVariable('sum', '200.5');
    assert.match((await ui.callStack()).join('\n'), /^total .*\nserve .*\n.*\[C\].*\n\(main chunk\) /);
    await ui.expandVariable('order');
    await ui.showsVariable('customer', '"Ada"');
  },

  async hover() {
    await ui.hover('order.items', 'items', 'sword');
  },

  async edit() {
    await ui.editVariable('customer', '"Grace"');
    await ui.showsVariable('customer', 'Grace');
    await ui.editVariable('discount', '20.0');
    await ui.showsVariable('discount', '20.0');
    await evaluate('math.type(discount) .. " for " .. order.customer', 'float for Grace');
  },

  async step() {
    await ui.toggleBreakpoint(lineOf('local due'));
    await ui.command('Step over next function call');
    await ui.pausedAt('total', lineOf('return due'));
    await ui.showsVariable('due', '180.5');
    await ui.command('Step out of current function');
    await ui.pausedAt('serve', lineOf('coroutine.yield'));
    await ui.command('Step over next function call');
    await ui.pausedAt('serve', lineOf('local order'));
  },

  async error() {
    await ui.page.getByText('Pause on uncaught exceptions').click();
    await evaluate('is_broken = true return "broken"', 'broken');
    await ui.command('Resume script execution');
    await ui.pausedAt('total', lineOf('prices[item]'));
    await ui.showsVariable('item', '"wand"');
    await ui.showsVariable('Exception', 'attempt to perform arithmetic on a nil value');
  },
};

// Types each command once the one before has printed what it should.
async function runNodeInspect() {
  const { url } = await start(tycho, ['--inspect-brk=0', script]);
  const client = spawn(process.execPath, ['inspect', new URL(url).host]);
  process.on('exit', () => client.kill('SIGKILL'));
  let output = '', onOutput;
  for (const stream of [client.stdout, client.stderr]) stream.on('data', (data) => onOutput(output += data));
  const dialogue = [
    [undefined, `Break on start in .*shop.lua:${lineOf('local prices')}\n`],
    [`setBreakpoint('shop.lua', ${lineOf('local due')})`, 'local due'],
    ['cont', `break in .*shop.lua:${lineOf('local due')}\n`],
    ['exec sum - discount', '190\\.5'],
    ['next', `break in .*shop.lua:${lineOf('return due')}\n`],
    ['backtrace', '#0 total .*\n#1 serve '],
    ['out', `break in .*shop.lua:${lineOf('coroutine.yield')}\n`],
    ['exec order.customer:upper()', 'ADA'],
  ];
  for (const [command, answer] of dialogue) {
    output = '';
    if (command) client.stdin.write(`${command}\n`);
    await new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error(`${command} printed: ${output}`)), TIMEOUT_MS);
      onOutput = (text) => new RegExp(`${answer}[^]*debug> $`).test(text) && resolve();
    });
  }
}

let step = 'connecting';
try {
  fs.mkdirSync(folder, { recursive: true });
  const { url } = await start(tycho, ['--inspect-brk=0', script]);
  await ui.open(`${url.slice('ws://'.length)}&panel=sources`, TIMEOUT_MS);
  for (step in steps) {
    await Promise.race([steps[step](), ui.disconnected()]);
    console.log(`${step}, after ${Math.round(process.uptime())} s`);
    await ui.screenshot(path.join(folder, `debugger-${step}.png`));
  }
  assert.deepEqual([...ui.errors], []);
  step = 'node inspect';
  await runNodeInspect();
  console.log('PASS');
} catch (error) {
  console.log(`FAIL in ${step}: ${error.message}`);
  await ui.screenshot(path.join(folder, 'debugger-failure.png'));
  process.exitCode = 1;
} finally {
  await ui.close();
  process.exit();
}
