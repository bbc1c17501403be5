@noinline function spin(count)
    sum = 1
    for i in 1:count sum = (sum * 31 + i) % 1000003 end
    return sum
end

@noinline function drive(rounds)
    total = 0
    for i in 1:rounds total += spin(100000 + i) end
    return total
end

println(drive(800))
