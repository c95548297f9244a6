// The heap of snapshot.lua in Node, with the same arguments and output.
const v8 = require('node:v8');
const [scale, path] = process.argv.slice(2);

class Player {
  constructor(number) {
    this.name = ['player', number].join(' ');
    this.position = { x: number, y: 0 };
    this.items = [1, 2];
  }
}

const players = Array.from({ length: Math.floor(250000 * scale) }, (_, index) => new Player(index + 1));
const heapBytes = process.memoryUsage().heapUsed;

const start = process.cpuUsage();
if (path) v8.writeHeapSnapshot(path);
const { user, system } = process.cpuUsage(start);
console.log(heapBytes, (user + system) / 1e6, players.length);
