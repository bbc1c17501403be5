function spin(count) {
    let sum = 1;
    for (let i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
}

function drive(rounds) {
    let total = 0;
    for (let i = 0; i < rounds; i++) total += spin(100000);
    return total;
}

console.log(drive(400));
