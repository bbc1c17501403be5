// Prints the threads and call trees that the engine of Chrome's Performance panel finds in a trace.
import { analyzeTrace } from "@paulirish/trace_engine/analyze-trace.mjs";

const { data } = (await analyzeTrace(process.argv[2])).parsedTrace;
const describe = ({ entry, children }) => [entry.name, entry.ts, entry.dur, children.map(describe)];
const threads = [...data.Renderer.processes].flatMap(([pid, { threads }]) =>
  [...threads].map(([tid, { name, tree }]) =>
    ({ pid, tid, name, process: data.Meta.processNames.get(pid)?.args.name, roots: [...tree.roots].map(describe) })));
console.log(JSON.stringify({ bounds: data.Meta.traceBounds, threads }));
