// Functions that do equal work in turn. Each is collected before the next is compiled, so V8
// reuses their addresses. The thread's name tells a recording whose turn it was.
function make(name) {
  return new Function(`return function ${name}(rounds) {
    let sum = 0;
    for (let i = 0; i < rounds; i++)
      sum = (sum + Math.imul(i, i)) % 1000003;
    return sum;
  }`)();
}

function turn(name) {
  process.title = name;
  const work = make(name);
  for (let call = 0; call < 300; call++)
    work(20000);
}

for (let number = 0; number < 16; number++) {
  turn(`work${number}`);
  for (let round = 0; round < 3; round++)
    gc();
}
