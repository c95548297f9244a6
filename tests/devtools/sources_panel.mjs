// Works the debugger in the front end's Sources panel. Its selectors live here. Written against Chromium 156.
import { setTimeout as sleep } from 'node:timers/promises';
import { Frontend } from './frontend.mjs';

export class SourcesPanel extends Frontend {
  async until(read, holds, what) {
    for (const end = Date.now() + this.timeout; ; await sleep(100)) {
      const seen = await read();
      if (holds(seen)) return;
      if (Date.now() > end) throw new Error(`${what} is not among:\n${seen.join('\n')}`);
    }
  }

  callStack() { return this.texts('.call-frame-item'); }
  command(name) { return this.page.getByRole('button', { name: new RegExp(`^${name}`) }).click(); }

  pausedAt(name, line) {
    const isThere = ([top]) => top?.startsWith(name) && top.endsWith(`:${line}`);
    return this.until(() => this.callStack(), isThere, `${name} at line ${line}`);
  }

  toggleBreakpoint(line) {
    return this.page.locator('.cm-lineNumbers .cm-gutterElement:visible').getByText(`${line}`, { exact: true }).click();
  }

  variable(name) {
    return this.page.locator('.name-and-value').filter({ has: this.page.locator('.name').getByText(name, { exact: true }) });
  }

  showsVariable(name, text) {
    const read = () => this.variable(name).allTextContents();
    return this.until(read, (rows) => rows.some((row) => row.includes(text)), `${name} = ${text}`);
  }

  expandVariable(name) { return this.variable(name).locator('.name').click(); }

  async editVariable(name, text) {
    await this.variable(name).locator('.value').dblclick();
    await this.page.keyboard.press('ControlOrMeta+a');
    await this.page.keyboard.insertText(text);
    await this.page.keyboard.press('Enter');
  }

  // Rests the pointer on `word`, in the first line that has `context`, until a popover shows `text`.
  async hover(context, word, text) {
    await this.page.locator('.cm-line').filter({ hasText: context }).first().getByText(word, { exact: true }).hover();
    await this.until(() => this.texts('.object-popover-content'), (shown) => shown.join().includes(text), text);
    await this.page.mouse.move(0, 0);
  }
}
