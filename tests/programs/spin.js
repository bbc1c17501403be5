function spin(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++)
    sum = (sum + Math.imul(i, i)) % 1000003;
  return sum;
}

function drive() {
  for (const end = Date.now() + 400; Date.now() < end;)
    spin(1000000);
}

drive();
