// Templates, ranges and literals, for the variety of their mangled names.
module spin;
import std.algorithm, std.conv, std.range, std.stdio;

struct Point { int x; string label; }

T churn(T)(T n) { return n * 31; }
int fixed(values...)() { return values.length; }
int takes(T...)(T) { return 1; }
string kept(return scope string text) { return text; }

interface Shape { int area(); }
class Square : Shape { int area() { return 4; } }

void main()
{
    writeln(iota(100).map!(a => a * 2).filter!(a => a % 3).chunks(3).joiner.map!(to!string));
    churn(10UL);
    kept("text");
    fixed!(-1, 2u, 3L, true, 'a', '\n', wchar(300), dchar(70000), 1.5, -0.25, double.nan, null);
    fixed!("a\tb\x01", "w"w, [1, 2], ["k": 1], Point(1, "p"));
    takes!(int[3], int[string], shared(const(int))*, int function(ref int, ...) nothrow,
           void delegate(lazy int, out long) const @safe)([1, 2, 3], null, null, null, null);
}
