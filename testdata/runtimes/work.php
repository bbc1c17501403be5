<?php function spin(int $count): int {
    $sum = 1;
    for ($i = 0; $i < $count; $i++) $sum = ($sum * 31 + $i) % 1000003;
    return $sum;
}

function drive(int $rounds): int {
    $total = 0;
    for ($i = 0; $i < $rounds; $i++) $total += spin(100000);
    return $total;
}

echo drive(400), "\n";
