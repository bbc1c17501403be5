// Finds the faces that a search means, and their share of a scene.
import { ancestorsOf, data, faces, root, walk } from "./boxes.js";
import { percent } from "./descriptions.js";

const LONGEST_SEARCH_MS = 2000;

const searched = faces.filter((face) => face !== root.face);
const spellings = searched.map(({ name, short }) => [name, short]);
let stopWorker = () => {};

const testAll = (pattern, lists) => lists.map((list) => list.some((name) => pattern.test(name)));

// An expression with a repetition can backtrack for years, and only a worker can be stopped.
function testInWorker(pattern) {
  const source = `onmessage = ({ data }) => postMessage((${testAll})(...data));`;
  const address = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  return new Promise((resolve, reject) => {
    const worker = new Worker(address);
    const timer = setTimeout(() => reject(new Error("it takes too long")), LONGEST_SEARCH_MS);
    stopWorker = () => {
      clearTimeout(timer);
      worker.terminate();
      URL.revokeObjectURL(address);
    };
    worker.onmessage = (message) => resolve(message.data);
    worker.onerror = () => reject(new Error("this page may not repeat with *, +, ? or {}"));
    worker.postMessage([pattern, spellings]);
  }).finally(() => stopWorker());
}

const facesOf = (answers) => new Set(searched.filter((_, i) => answers[i]));

// The text is a regular expression, unless it is a whole name or finds something only as plain text.
// A search that a later one overtakes may never end.
export async function findFaces(text, ignoresCase) {
  stopWorker();
  const flags = ignoresCase ? "i" : "", escaped = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (!text) return { faces: null };
  const plain = facesOf(testAll(new RegExp(escaped, flags), spellings));
  if (escaped === text) return { faces: plain };
  const asPlain = { faces: plain, hint: "as plain text" };
  if (spellings.some((list) => list.includes(text))) return asPlain;
  try {
    const pattern = new RegExp(text, flags);
    const found = facesOf(/[*+?{]/.test(text) ? await testInWorker(pattern) : testAll(pattern, spellings));
    return !found.size && plain.size ? asPlain : { faces: found };
  } catch (error) {
    const cause = error.message.split(": ").pop().toLowerCase();
    return plain.size ? asPlain : { faces: null, fault: `Cannot use this regular expression: ${cause}` };
  }
}

export function matchingBoxes(scene, matching) {
  const found = [];
  for (const top of scene.trees) walk(top, (box) => void (matching.has(box.face) && found.push(box)));
  return found;
}

// A stack counts once, however many of its frames match.
export function matchedShare(scene, matching) {
  let now = 0, base = 0, missed = 0;
  for (const source of scene.sources) {
    const hasMatchingCaller = scene.isFunction && ancestorsOf(source).some((box) => matching.has(box.face));
    walk(source, (box) => {
      const matches = hasMatchingCaller || matching.has(box.face);
      now += matches ? box.total : 0;
      base += matches ? box.base : 0;
      missed += matches ? 0 : box.ending;
      return !matches;
    });
  }
  // The rest lies in frames that were left out of the file, and may match too.
  const whole = scene.middle, bound = whole.total - now - missed > whole.total / 1e5 ? "at least " : "";
  return `Matched: ${bound}${percent(now, whole.total)}` +
    (data.compares ? `, in the base ${bound}${percent(base, whole.base)}` : "");
}
