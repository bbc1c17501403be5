// Compiles, warms and drops functions for some seconds, so that the JIT reuses addresses.
const end = Date.now() + 1000 * Number(process.argv[2]);
const rows = Array.from({ length: 300 }, (_, id) => ({ id, name: `row ${id}` }));
const recent = [];
for (let n = 0; Date.now() < end; n++) {
  recent[n % 50] = new Function(`return function render${n}(row) {
    return row.id % ${2 + (n % 7)} ? row.name.toUpperCase() + ${n} : JSON.stringify(row); }`)();
  for (const render of recent.slice(0, 5).concat(recent[n % 50])) {
    rows.map(render).sort().join();
  }
}
