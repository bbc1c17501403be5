function spin(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++)
    sum = (sum + Math.imul(i, i)) % 1000003;
  return sum;
}

function drive() {
  // By CPU time, and for longer than Node took to start, so that spin is hot on a busy machine too.
  for (const end = 2 * process.cpuUsage().user + 400000; process.cpuUsage().user < end;)
    spin(1000000);
}

drive();
