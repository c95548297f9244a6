// Opens a flame graph in Chromium, and checks that it zooms to a function, searches for it and turns over.
// usage: node flame_graph.mjs FILE.svg FUNCTION   (leaves FILE.svg.png, FILE.svg.zoomed.png and FILE.svg.turned.png)
import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { findChromium } from './frontend.mjs';

const [file, name] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: findChromium() });
try {
  const page = await browser.newPage({ viewport: { width: 1200, height: 720 } });
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('dialog', (dialog) => dialog.accept(name));
  await page.goto(pathToFileURL(file).href);
  await page.screenshot({ path: `${file}.png` });

  const root = page.locator('#boxes rect').first();
  const box = page.locator('#boxes g', { hasText: name }).first().locator('rect');
  const share = async () => (await box.getAttribute('width')) / (await root.getAttribute('width'));
  const before = await share();
  assert.ok(before < 1, `${name} fills the graph already`);
  await box.click();
  assert.equal(await share(), 1);
  assert.match(await page.locator('#detail').textContent(), /%\), self /);
  await page.keyboard.press('/');
  const found = parseFloat((await page.locator('#search').textContent()).slice(name.length + 1));
  assert.ok(found >= 100 * before - 0.2 && found <= 100, `found ${found}%`);
  await page.screenshot({ path: `${file}.zoomed.png` });
  await page.keyboard.press('Escape');
  assert.ok(Math.abs((await share()) - before) < 0.001);

  const titles = () => page.locator('#boxes title').allTextContents();
  const topDown = await titles();
  await page.locator('#turn').click();
  assert.equal(await page.locator('#turn').textContent(), 'Top down');
  assert.ok(await root.isVisible());
  assert.ok((await titles()).length > 1);
  assert.notDeepEqual(await titles(), topDown);
  await page.screenshot({ path: `${file}.turned.png` });
  await page.locator('#turn').click();
  assert.deepEqual(await titles(), topDown);
  assert.ok(Math.abs((await share()) - before) < 0.001);
  assert.deepEqual(errors, []);
  console.log('PASS');
} finally {
  await browser.close();
}
