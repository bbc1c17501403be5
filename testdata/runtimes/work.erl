-module(work).
-export([main/0]).
spin(N, Sum) when N > 0 -> spin(N - 1, (Sum * 31 + N) rem 1000003);
spin(_, Sum) -> Sum.

drive(0, Total) -> Total;
drive(Rounds, Total) ->
    Sum = spin(100000, Rounds),
    drive(Rounds - 1, Total + Sum).

main() -> io:format("~p~n", [drive(600, 0)]).
