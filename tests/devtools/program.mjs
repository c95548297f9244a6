// Starts a program that opens the inspector, and ends it when this process does.
import { spawn } from 'node:child_process';

// Returns { child, url } once the program has printed its WebSocket address.
export function start(command, args) {
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'pipe'] });
  process.on('exit', () => child.kill('SIGKILL'));
  return new Promise((resolve, reject) => {
    let errors = '';
    child.on('error', reject);
    child.on('exit', () => reject(new Error(`${command} ended: ${errors}`)));
    child.stderr.on('data', (data) => {
      errors += data;
      const url = /^Debugger listening on (ws:\S+)\n/m.exec(errors)?.[1];
      if (url) resolve({ child, url });
    });
  });
}
