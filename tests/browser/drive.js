// Lends one page of a browser to tests/support/browser.py: a call a line in, its answer a line out.
import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

const [kind, executablePath] = process.argv.slice(2);
// This channel drives a Firefox that was not patched for Playwright.
const browser = await (kind === "firefox" ? firefox.launch({ executablePath, channel: "moz-firefox" })
  : chromium.launch({ executablePath }));
const context = await browser.newContext({ offline: true });
context.setDefaultTimeout(30000);
let page, problems;

async function open(url, options) {
  await page?.close();
  page = await context.newPage();
  problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => {
    problems.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  page.on("request", (request) => /^(file|data|blob):/.test(request.url()) || problems.push(request.url()));
  await page.setViewportSize({ width: options.width, height: options.height });
  if (options.scheme) await page.emulateMedia({ colorScheme: options.scheme });
  await page.goto(url);
}

// The method is one of Playwright's Page, such as "click" or "keyboard.press".
async function call(method, ...rest) {
  if (method === "open") return open(...rest);
  const path = method.split("."), name = path.pop();
  const value = await path.reduce((object, key) => object[key], page)[name](...rest);
  return ["evaluate", "textContent", "isVisible", "getAttribute"].includes(name) ? value : null;
}

for await (const line of createInterface({ input: process.stdin })) {
  const value = await call(...JSON.parse(line)).catch((error) => void problems.push(error.message));
  console.log(JSON.stringify({ value: value ?? null, problems }));
}
await browser.close();
