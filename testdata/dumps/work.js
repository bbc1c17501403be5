function spin(milliseconds) {
  let sum = 0;
  for (const end = Date.now() + milliseconds; Date.now() < end; ) sum += Math.sqrt(sum + 1);
  return sum;
}

function outer() {
  return spin(60) + 1;
}

outer();
