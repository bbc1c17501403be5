(* A function of each kind of name. *)
let[@inline never] churn n = n * 31
let[@inline never] ( >>= ) a b = churn a + b
let[@inline never] next' a = churn a + 1
let[@inline never] _hidden a = churn a + 2
let () = List.iter (fun n -> print_int (next' n >>= _hidden n)) [1]
