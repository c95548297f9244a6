#!/usr/bin/env node
// Records with chrome-remote-interface from a luv server and a C host that are mostly idle, and compares Tycho's
// replies with Node's.
// usage: node clients.mjs TYCHO C_HOST
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import connect from 'chrome-remote-interface';
import { start } from './program.mjs';

const [tycho, host] = process.argv.slice(2);

// The client finds the target and the protocol by itself, as it does for its users.
const attach = (url) => connect({ host: '127.0.0.1', port: Number(new URL(url).port) });

function bytesUnder(node, name, isInside = false) {
  isInside ||= node.callFrame.functionName === name;
  return node.children.reduce((sum, child) => sum + bytesUnder(child, name, isInside), isInside ? node.selfSize : 0);
}

// `request` has the program run handle_request once, which keeps a megabyte. Otherwise it sleeps.
async function recordBoth(label, url, request) {
  const client = await attach(url);
  const { Profiler, HeapProfiler } = client;
  await Profiler.enable();
  await Profiler.start();
  await HeapProfiler.startSampling({ samplingInterval: 4096 });
  await request();
  await sleep(500);
  const { nodes } = (await Profiler.stop()).profile;
  const { head } = (await HeapProfiler.stopSampling()).profile;
  await client.close();

  const ticks = (name) => nodes.reduce((sum, node) => sum + (node.callFrame.functionName === name) * node.hitCount, 0);
  const kept = bytesUnder(head, 'handle_request');
  console.log(`${label}: ${ticks('handle_request')} ticks at work, ${ticks('(idle)')} idle, ${kept} bytes kept`);
  assert.ok(ticks('handle_request') > 0 && ticks('(idle)') > 0);
  assert.ok(kept >= 1e6 && kept < 1.1e6);
}

async function recordLuv() {
  const { child, url } = await start(tycho, ['--inspect=0', fileURLToPath(new URL('echo_server.lua', import.meta.url))]);
  const port = Number(await once(child.stdout, 'data'));
  await recordBoth('luv server', url, () => once(net.connect(port, '127.0.0.1'), 'data'));
}

async function recordHost() {
  const { child, url } = await start(host, []);
  await recordBoth('C host', url, () => {
    child.stdin.write('function handle_request() for _ = 1, 5e7 do end kept = ("x"):rep(1e6) end handle_request() print()\n');
    return once(child.stdout, 'data');
  });
}

async function listReplies(command, args, loop) {
  const client = await attach((await start(command, ['--inspect=127.0.0.1:0', ...args])).url);
  const replies = [];
  const outline = (result) => Object.keys(result.profile ?? result).sort();
  const describe = ({ response }) => [response.code, response.message, response.data?.replace(/ at position \d+$/, '')];
  for (const [method, params] of [
    ['Profiler.start'], ['Profiler.stop'], ['Profiler.setSamplingInterval'],
    ['Profiler.setSamplingInterval', { interval: 'a' }], ['Profiler.setSamplingInterval', { interval: 200 }],
    ['Profiler.enable'], ['Profiler.start'], ['Profiler.start'], ['Profiler.setSamplingInterval', { interval: 100 }],
    ['Profiler.stop'], ['Profiler.stop'], ['Profiler.start'], ['Profiler.disable'], ['Profiler.stop'],
    ['HeapProfiler.stopSampling'], ['HeapProfiler.getSamplingProfile'], ['HeapProfiler.enable'],
    ['HeapProfiler.startSampling', { samplingInterval: 0 }], ['HeapProfiler.startSampling', { samplingInterval: 'a' }],
    ['HeapProfiler.startSampling'], ['HeapProfiler.startSampling'], ['HeapProfiler.getSamplingProfile'],
    ['HeapProfiler.stopSampling'], ['HeapProfiler.startSampling'], ['HeapProfiler.disable'],
    ['HeapProfiler.stopSampling'], ['HeapProfiler.collectGarbage'], ['HeapProfiler.takeHeapSnapshot'], ['No.such'],
    ['Profiler.setSamplingInterval', { interval: 0.5 }], ['HeapProfiler.takeHeapSnapshot', { reportProgress: 1 }],
    ['Runtime.evaluate'], ['Runtime.evaluate', { expression: 1 }], ['Runtime.evaluate', { expression: loop, timeout: 50 }],
  ]) {
    const reply = await client.send(method, params).then(outline, describe);
    replies.push([method, ...reply]);
  }
  await client.close();
  return replies;
}

setTimeout(() => assert.fail('timed out'), 120_000);
await recordLuv();
await recordHost();
const replies = await listReplies(tycho, ['-e', 'require("luv").new_timer():start(1e6, 0, print) require("luv").run()'],
  'while true do end');
assert.deepEqual(replies, await listReplies(process.execPath, ['-e', 'setTimeout(() => {}, 1e6)'], 'for (;;);'));
console.log(`${replies.length} replies are as Node's\nPASS`);
process.exit();
