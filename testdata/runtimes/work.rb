def spin(count)
  sum = i = 1
  sum = (sum * 31 + i) % 1000003 while (i += 1) < count
  sum
end

def drive(rounds)
  total = 0
  rounds.times { total += spin(10000) }
  total
end

50.times { drive(60) }
